"""Shares something out fairly: turns, places or bytes, among tokens, people or organizations."""

import asyncio
import math
from collections import deque
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager


class Limiter:
    """One key may hold `each` and all together `total`, but every key is sure of `assured`.

    Keys that wait are served in rotation, so that a long queue of one delays another by one turn.
    """

    def __init__(self, each: float, total: float = math.inf, assured: int = 0) -> None:
        self.each, self.total, self.assured = each, total, assured
        self.used = 0
        self._held: dict[Hashable, int] = {}
        self._waiting: dict[Hashable, deque[asyncio.Future[None]]] = {}

    def try_take(self, key: Hashable, amount: int = 1) -> bool:
        held = self._held.get(key, 0) + amount
        if held > self.each or (self.used + amount > self.total and held > self.assured):
            return False
        self._held[key] = held
        self.used += amount
        return True

    def give_back(self, key: Hashable, amount: int = 1) -> None:
        self.used -= amount
        if left := self._held.pop(key) - amount:
            self._held[key] = left
        # Without a total, what one key gives back is of no use to another.
        for waiter in [key] if self.total == math.inf else list(self._waiting):
            queue = self._waiting.get(waiter)
            while queue and queue[0].cancelled():
                queue.popleft()
            if queue and self.try_take(waiter):
                queue.popleft().set_result(None)
                self._waiting[waiter] = self._waiting.pop(waiter)
            if not queue:
                self._waiting.pop(waiter, None)

    @asynccontextmanager
    async def turn(self, key: Hashable, seconds: float | None = None) -> AsyncIterator[None]:
        """Raises `Busy` if no turn comes within that time."""
        if not self.try_take(key):
            await self._wait(key, seconds)
        try:
            yield
        finally:
            self.give_back(key)

    async def _wait(self, key: Hashable, seconds: float | None) -> None:
        granted = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(key, deque()).append(granted)
        try:
            async with asyncio.timeout(seconds):
                await granted
        except BaseException as error:
            if granted.done() and not granted.cancelled():  # it came at that very moment
                self.give_back(key)
            if isinstance(error, TimeoutError):
                raise Busy from None
            raise


class Busy(Exception):
    """No turn came in time."""
