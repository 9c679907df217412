"""Where held calls wait. A call costs a future; one poll serves them all."""

import asyncio
import time
from collections.abc import Collection
from enum import Enum, auto
from typing import Any
from uuid import UUID

from approvals.gate.limits.limiter import Limiter
from approvals.gate.limits.memory import ASSURED_BYTES
from approvals.gate.request import Request
from approvals.gate.snapshot import Snapshots
from approvals.sessions.stores import Store, StoreAway

PING_SECONDS = 1
#: What one gate holds at once. A call past these is denied, and its request stays open.
CALL_LIMIT, ORG_CALL_LIMIT = 10_000, 2_000
BYTE_LIMIT, ORG_BYTE_LIMIT = 128 << 20, 64 << 20


class Wake(Enum):
    DECIDED = auto()
    #: The caller's token, policy, freezes or exceptions may have changed.
    CHANGED = auto()
    TIMEOUT = auto()
    HUNG_UP = auto()
    FULL = auto()
    SHUTDOWN = auto()
    AWAY = auto()


class WaitingRoom:
    def __init__(self, snapshots: Snapshots, store: Store) -> None:
        self._snapshots, self._store = snapshots, store
        self._waiting: dict[UUID, dict[asyncio.Future[Wake], Request]] = {}
        self.calls = Limiter(ORG_CALL_LIMIT, CALL_LIMIT)
        self.bytes = Limiter(ORG_BYTE_LIMIT, BYTE_LIMIT, ASSURED_BYTES)
        self._closed = False
        self._generation, self._pinged_at = -1, 0.0

    async def wait(self, request: Request, approval_id: UUID, hang_up: asyncio.Task[None]) -> Wake:
        org_id = request.caller.org_id
        if self._closed:
            return Wake.SHUTDOWN
        if self._snapshots.now(request.caller) is not request.caller:
            return Wake.CHANGED
        if not self.calls.try_take(org_id):
            return Wake.FULL
        if not self.bytes.try_take(org_id, request.size):
            self.calls.give_back(org_id)
            return Wake.FULL
        woken: asyncio.Future[Wake] = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(approval_id, {})[woken] = request
        try:
            either: list[asyncio.Future[Any]] = [woken, hang_up]
            await asyncio.wait(
                either, timeout=request.hold_left, return_when=asyncio.FIRST_COMPLETED
            )
        finally:
            self.calls.give_back(org_id)
            self.bytes.give_back(org_id, request.size)
            del self._waiting[approval_id][woken]
            if not self._waiting[approval_id]:
                del self._waiting[approval_id]
        if hang_up.done():
            return Wake.HUNG_UP
        return woken.result() if woken.done() else Wake.TIMEOUT

    @property
    def held(self) -> int:
        return self.calls.used

    def shut(self) -> None:
        self._closed = True
        self.wake_all(Wake.SHUTDOWN)

    async def follow(self, decided: Collection[UUID]) -> None:
        """Wake the calls whose request is among those decided, or whose caller has changed."""
        if time.monotonic() - self._pinged_at > PING_SECONDS:
            try:
                await self._store.read("hookgate:ping", 1)
                self._pinged_at = time.monotonic()
            except StoreAway:  # without Redis, nobody is notified
                self.wake_all(Wake.AWAY)
        for approval_id in decided:
            for woken in self._waiting.get(approval_id, ()):
                _wake(woken, Wake.DECIDED)
        if self._generation != self._snapshots.generation:
            self._generation = self._snapshots.generation
            self._wake_changed()

    def _wake_changed(self) -> None:
        for calls in self._waiting.values():
            for woken, request in calls.items():
                if self._snapshots.now(request.caller) is not request.caller:
                    _wake(woken, Wake.CHANGED)

    def wake_all(self, why: Wake) -> None:
        for calls in self._waiting.values():
            for woken in calls:
                _wake(woken, why)


def _wake(woken: asyncio.Future[Wake], why: Wake) -> None:
    if not woken.done():
        woken.set_result(why)
