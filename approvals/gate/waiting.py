"""Where held calls wait. A call costs a future; one poll serves them all."""

import asyncio
import time
from collections import Counter
from enum import Enum, auto
from typing import Any
from uuid import UUID

from approvals.gate.database import Database, DatabaseAway
from approvals.gate.limits import ASSURED_BYTES
from approvals.gate.requests import Request
from approvals.gate.snapshot import Snapshots
from approvals.holds.requesting import recently_decided
from approvals.sessions.stores import Store, StoreAway

POLL_SECONDS = 0.08
QUERY_SECONDS = 3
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
        self._database = Database("polls")
        self._snapshots, self._store = snapshots, store
        self._waiting: dict[UUID, dict[asyncio.Future[Wake], Request]] = {}
        self._calls: dict[UUID, int] = {}
        self._bytes: Counter[UUID] = Counter()
        self._closed = False
        self._watcher: asyncio.Task[None] | None = None

    async def wait(self, request: Request, approval_id: UUID, hang_up: asyncio.Task[None]) -> Wake:
        org_id = request.caller.org_id
        if self._closed:
            return Wake.SHUTDOWN
        if self._snapshots.now(request.caller) is not request.caller:
            return Wake.CHANGED
        if self._is_full(org_id, request.size):
            return Wake.FULL
        woken: asyncio.Future[Wake] = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(approval_id, {})[woken] = request
        self._calls[org_id] = self._calls.get(org_id, 0) + 1
        self._bytes[org_id] += request.size
        if self._watcher is None or self._watcher.done():
            self._watcher = asyncio.create_task(self._watch())
        try:
            either: list[asyncio.Future[Any]] = [woken, hang_up]
            await asyncio.wait(
                either, timeout=request.hold_left, return_when=asyncio.FIRST_COMPLETED
            )
        finally:
            self._bytes[org_id] -= request.size
            self._calls[org_id] -= 1
            del self._waiting[approval_id][woken]
            if not self._waiting[approval_id]:
                del self._waiting[approval_id]
        if hang_up.done():
            return Wake.HUNG_UP
        return woken.result() if woken.done() else Wake.TIMEOUT

    @property
    def held(self) -> int:
        return sum(self._calls.values())

    def shut(self) -> None:
        self._closed = True
        self._wake_all(Wake.SHUTDOWN)

    async def close(self) -> None:
        self.shut()
        if self._watcher:
            self._watcher.cancel()
        await self._database.close()

    def _is_full(self, org_id: UUID, size: int) -> bool:
        mine = self._bytes[org_id] + size
        return (
            self._calls.get(org_id, 0) >= ORG_CALL_LIMIT
            or self.held >= CALL_LIMIT
            or mine > ORG_BYTE_LIMIT
            or (mine > ASSURED_BYTES and self._bytes.total() + size > BYTE_LIMIT)
        )

    async def _watch(self) -> None:
        generation, pinged = -1, time.monotonic()
        while self._waiting:
            try:
                decided = await self._database.read(QUERY_SECONDS, recently_decided)
                if time.monotonic() - pinged > PING_SECONDS:
                    await self._store.read("hookgate:ping", 1)
                    pinged = time.monotonic()
            except (DatabaseAway, StoreAway):
                self._wake_all(Wake.AWAY)
                decided = set()
            for approval_id in decided:
                for woken in self._waiting.get(approval_id, ()):
                    _wake(woken, Wake.DECIDED)
            if generation != (generation := self._snapshots.generation):
                self._wake_changed()
            await asyncio.sleep(POLL_SECONDS)

    def _wake_changed(self) -> None:
        for calls in self._waiting.values():
            for woken, request in calls.items():
                if self._snapshots.now(request.caller) is not request.caller:
                    _wake(woken, Wake.CHANGED)

    def _wake_all(self, why: Wake) -> None:
        for calls in self._waiting.values():
            for woken in calls:
                _wake(woken, why)


def _wake(woken: asyncio.Future[Wake], why: Wake) -> None:
    if not woken.done():
        woken.set_result(why)
