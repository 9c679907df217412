"""What one token or organization may take of a gate process, so that the others are answered."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any, TypeVar
from uuid import UUID
from weakref import WeakValueDictionary

T = TypeVar("T")

#: Of large bodies in hand at once. The last is open to each organization, whatever others hold.
GATE_BYTES, ORG_BYTES, ASSURED_BYTES = 256 << 20, 128 << 20, 1 << 20
#: The least that a waiting call counts as, which bounds their number too.
WAITER_BYTES = 64 << 10
#: Large or costly calls that are worked on at once. A token has one turn.
ORG_TURNS = 2
WAIT_SECONDS = 30
#: A small call is costly past this much CPU time.
COSTLY_SECONDS = 0.005
#: The part of the event loop's time that an organization's costly calls may have.
LOOP_SHARE = 0.1
FORGIVEN_SECONDS, LONGEST_DEBT_SECONDS = 2, 20


class RateLimit:
    """A bucket for each key that holds one second's calls. Counted in this process alone."""

    def __init__(self, per_second: float) -> None:
        self.per_second = per_second
        self._size = max(per_second, 1)
        self._buckets: dict[Hashable, tuple[float, float]] = {}

    def allows(self, key: Hashable) -> bool:
        if not self.per_second:
            return True
        now = time.monotonic()
        left, then = self._buckets.get(key, (self._size, now))
        left = min(self._size, left + (now - then) * self.per_second)
        self._buckets[key] = (left - 1 if left >= 1 else left, now)
        return left >= 1


class Usage:
    """What one organization's large and costly calls take of this process just now."""

    def __init__(self) -> None:
        self.bytes = 0
        self.turns = asyncio.Semaphore(ORG_TURNS)
        self.token_turns: WeakValueDictionary[UUID, asyncio.Lock] = WeakValueDictionary()
        #: When its costly small calls will have been paid for.
        self.in_debt_until = 0.0


class Shares:
    def __init__(self) -> None:
        self.bytes = 0
        self.by_org: defaultdict[UUID, Usage] = defaultdict(Usage)


class Share:
    """One call's part of the memory and the threads. An ordinary call takes none of either."""

    __slots__ = ("_bytes", "_org", "_running", "_shares", "_turns", "is_heavy", "was_refused")

    def __init__(self, shares: Shares, org_id: UUID) -> None:
        self._shares, self._org = shares, shares.by_org[org_id]
        self._bytes = 0
        self._turns: tuple[asyncio.Lock | asyncio.Semaphore, ...] = ()
        self._running: tuple[asyncio.Future[Any], ...] = ()
        #: It has had a turn, so the rest of its work stays off the event loop too.
        self.is_heavy = False
        self.was_refused = False

    @property
    def has_turn(self) -> bool:
        return bool(self._turns)

    @property
    def in_debt(self) -> bool:
        """A short script can loop for long, and nothing says so until it has been read."""
        return self._org.in_debt_until > time.monotonic() + FORGIVEN_SECONDS

    def grow_to(self, size: int) -> bool:
        """Make room for a body of this size, if there is any."""
        more = max(size - self._bytes, 0)
        mine, everyones = self._org.bytes + more, self._shares.bytes + more
        if mine > ORG_BYTES or (everyones > GATE_BYTES and mine > ASSURED_BYTES):
            self.was_refused = True
            return False
        self._bytes, self._org.bytes, self._shares.bytes = self._bytes + more, mine, everyones
        return True

    async def take_turn(self, token_id: UUID, size: int, seconds: float) -> bool:
        if not self.grow_to(max(size, WAITER_BYTES)):
            return False
        turns = (self._org.token_turns.setdefault(token_id, asyncio.Lock()), self._org.turns)
        with suppress(TimeoutError):
            async with asyncio.timeout(min(seconds, WAIT_SECONDS)):
                for turn in turns:
                    await turn.acquire()
                    self._turns += (turn,)
                self.is_heavy = True
                return True
        self.end_turn()
        return False

    def charged(self, work: Callable[..., T], *arguments: Any) -> T:
        started = time.thread_time()
        result = work(*arguments)
        if (spent := time.thread_time() - started) > COSTLY_SECONDS:
            now = time.monotonic()
            owed = max(self._org.in_debt_until - now, 0) + spent / LOOP_SHARE
            self._org.in_debt_until = now + min(owed, LONGEST_DEBT_SECONDS)
        return result

    async def in_thread(self, work: Callable[..., T], *arguments: Any) -> T:
        running = asyncio.get_running_loop().run_in_executor(None, work, *arguments)
        self._running = (*(one for one in self._running if not one.done()), running)
        return await asyncio.shield(running)

    def end_turn(self) -> None:
        for turn in self._turns:
            turn.release()
        self._turns = ()

    def release(self, *_: object) -> None:
        """A thread cannot be stopped, so work that nobody waits for any more keeps its turn."""
        if not self._bytes:
            return
        for running in self._running:
            if not running.done():
                running.add_done_callback(self.release)
                return
        self.end_turn()
        self._org.bytes -= self._bytes
        self._shares.bytes -= self._bytes
        self._bytes, self._running = 0, ()
