"""A hook request from a known caller."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar
from uuid import UUID

from django.conf import settings

from approvals.clients import Client
from approvals.gate.limits import Share
from approvals.gate.snapshot import Caller
from audit.entries import new_id, now_us
from policies.engine.calls import Exemption

T = TypeVar("T")

#: Work on a larger body leaves the event loop, so that small calls do not queue behind it.
INLINE_BYTES = 8 * 1024


@dataclass(slots=True)
class Request:
    client: Client
    caller: Caller
    share: Share
    #: The developer's machine, if the hook names it.
    host: str = ""
    #: The hook's timeout in seconds, if it tells us.
    told_timeout: float | None = None
    #: Of the body, in bytes.
    size: int = 0
    #: The granted exceptions that the call is judged with.
    exemptions: tuple[Exemption, ...] = ()
    id: UUID = field(default_factory=new_id)
    at: int = field(default_factory=now_us)
    started: int = field(default_factory=time.perf_counter_ns)

    @property
    def link(self) -> str:
        return f"{settings.HOOKGATE_URL}/orgs/{self.caller.org}/decisions/{self.id}"

    @property
    def timeout(self) -> float:
        """Seconds after which the agent gives up, and runs the tool."""
        return self.told_timeout or self.client.TIMEOUT_SECONDS

    @property
    def time_left(self) -> float:
        """Seconds until the answer has to be on its way."""
        return max(self.timeout - self._margin / 2 - self._elapsed, 0)

    @property
    def hold_left(self) -> float:
        """Seconds for which the call may still wait for a person."""
        longest: float = min(self.timeout - self._margin, settings.HOOKGATE_HOLD_SECONDS)
        return max(longest - self._elapsed, 0)

    @property
    def _margin(self) -> float:
        return min(max(self.timeout / 10, 1), 10)

    @property
    def _elapsed(self) -> float:
        return (time.perf_counter_ns() - self.started) / 1e9

    async def compute(self, work: Callable[..., T], *arguments: Any) -> T:
        if self.size > INLINE_BYTES:
            return await self.share.in_thread(work, *arguments)
        if self.share.is_heavy:
            return await self.share.in_thread(self.share.charged, work, *arguments)
        return self.share.charged(work, *arguments)
