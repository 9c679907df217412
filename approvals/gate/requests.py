"""A hook request from a known caller."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar
from uuid import UUID

from django.conf import settings

from approvals.clients import Client
from approvals.gate.snapshot import Caller
from audit.entries import new_id, now_us

T = TypeVar("T")


@dataclass(slots=True)
class Request:
    client: Client
    caller: Caller
    #: The developer's machine, if the hook names it.
    host: str = ""
    #: A large body, whose handling must not hold up the event loop.
    heavy: bool = False
    id: UUID = field(default_factory=new_id)
    at: int = field(default_factory=now_us)
    started: int = field(default_factory=time.perf_counter_ns)

    @property
    def link(self) -> str:
        return f"{settings.HOOKGATE_URL}/orgs/{self.caller.org}/decisions/{self.id}"

    async def compute(self, work: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.to_thread(work, *arguments) if self.heavy else work(*arguments)
