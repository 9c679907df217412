"""A hook request from a known caller, and how much time is left to answer it."""

import time
from uuid import UUID

import msgspec
from django.conf import settings

from approvals.clients import Client
from approvals.decision.inputs import Caller
from audit.ingest.entries import new_id, now_us


class Request(msgspec.Struct):
    caller: Caller
    #: The client of its route. Its body can show it to come from another.
    client: Client
    #: The developer's machine and the project's root, if the request names them.
    host: str = ""
    workspace: str = ""
    #: The hook's timeout in seconds, if the request names it.
    told_timeout: float | None = None
    #: The header `Hookgate-Context`, as it came.
    context: bytes = b""
    #: In the pieces that it came in, since joining a large one would hold up the event loop.
    body: list[bytes] = []
    size: int = 0
    #: The bytes that it counts for against its organization's limit.
    reserved: int = 0
    id: UUID = msgspec.field(default_factory=new_id)
    at: int = msgspec.field(default_factory=now_us)
    started: float = msgspec.field(default_factory=time.monotonic)
    #: The header `Hookgate-Setup`, as it came.
    setup: bytes = b""

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.started

    @property
    def timeout(self) -> float:
        """Seconds after which the agent gives up, and runs the tool."""
        return self.told_timeout or self.client.timeout_seconds

    @property
    def time_left(self) -> float:
        """Seconds until the answer has to be on its way."""
        return max(self.timeout - self._margin / 2 - self.elapsed, 0)

    @property
    def hold_left(self) -> float:
        """Seconds for which the call may still wait for a person."""
        longest: float = min(self.timeout - self._margin, settings.HOOKGATE_HOLD_SECONDS)
        return max(longest - self.elapsed, 0)

    @property
    def _margin(self) -> float:
        return min(max(self.timeout / 10, 1), 10)
