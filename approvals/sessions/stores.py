"""Small values that expire, changed only by compare-and-swap.

Every stateful rule is a pure function of such a value, so one atomic step serves them all.
"""

import logging
import time
from collections import OrderedDict
from collections.abc import Sequence
from typing import Any, Protocol

from approvals.sessions.pipelining import Pipeline
from approvals.sessions.state import Changes

log = logging.getLogger(__name__)


class StoreAway(Exception):
    """The state cannot be reached just now."""


class Store(Protocol):
    async def read(self, key: str, seconds: int) -> bytes:
        """The value, or nothing. It then lasts another `seconds`."""

    async def read_all(self, keys: Sequence[str], seconds: int) -> list[bytes]:
        """The same for several, in one round trip."""

    async def swap(self, changes: Changes, seconds: int) -> bool:
        """Store every new value, but only if each key still has its old one."""

    async def close(self) -> None: ...


class LocalStore:
    """For a single gate process. When it is full, the values idle longest go first."""

    def __init__(self, capacity: int = 32 * 1024 * 1024) -> None:
        self._values: OrderedDict[str, tuple[bytes, float]] = OrderedDict()
        self._free = capacity

    async def read(self, key: str, seconds: int) -> bytes:
        return (await self.read_all([key], seconds))[0]

    async def read_all(self, keys: Sequence[str], seconds: int) -> list[bytes]:
        values = []
        for key in keys:
            if value := self._live(key):
                self._values[key] = (value, time.monotonic() + seconds)
                self._values.move_to_end(key)
            values.append(value)
        return values

    async def swap(self, changes: Changes, seconds: int) -> bool:
        if any(self._live(key) != old for key, (old, _) in changes.items()):
            return False
        for key, (_, new) in changes.items():
            self._drop(key)
            self._values[key] = (new, time.monotonic() + seconds)
            self._free -= _cost(key, new)
        while self._free < 0:
            self._drop(next(iter(self._values)))
        return True

    async def close(self) -> None:
        self._values.clear()

    def _live(self, key: str) -> bytes:
        value, until = self._values.get(key, (b"", 0.0))
        return value if until > time.monotonic() else b""

    def _drop(self, key: str) -> None:
        if held := self._values.pop(key, None):
            self._free += _cost(key, held[0])


def _cost(key: str, value: bytes) -> int:
    return len(key) + len(value) + 256  # with what Python spends on holding them


class RedisStore:
    """For any number of gates. After a failure Redis is left alone for a moment."""

    TIMEOUT_SECONDS = 0.5
    REST_SECONDS = 1.0
    _SWAP = """
        for n, key in ipairs(KEYS) do
            if (redis.call('GET', key) or '') ~= ARGV[2 * n] then return 0 end
        end
        for n, key in ipairs(KEYS) do redis.call('SET', key, ARGV[2 * n + 1], 'EX', ARGV[1]) end
        return 1
    """

    def __init__(self, url: str) -> None:
        self._redis = Pipeline(url, self.TIMEOUT_SECONDS)
        self._resting_until = 0.0

    async def read(self, key: str, seconds: int) -> bytes:
        return (await self.read_all([key], seconds))[0]

    async def read_all(self, keys: Sequence[str], seconds: int) -> list[bytes]:
        values = []
        if self._resting_until and keys:
            self._try_again()
        for reply in [self._redis.ask("GETEX", key, "EX", seconds) for key in keys]:
            values.append(self._checked(await reply) or b"")
        return values

    async def swap(self, changes: Changes, seconds: int) -> bool:
        values = [value for pair in changes.values() for value in pair]
        if self._resting_until:
            self._try_again()
        reply = self._redis.ask("EVAL", self._SWAP, len(changes), *changes, seconds, *values)
        return bool(self._checked(await reply))

    async def close(self) -> None:
        await self._redis.close()

    def _try_again(self) -> None:
        """After a rest one call finds out whether Redis is back. The others do not wait for it."""
        if time.monotonic() < self._resting_until:
            raise StoreAway
        self._resting_until = time.monotonic() + self.REST_SECONDS

    def _checked(self, reply: Any) -> Any:
        if isinstance(reply, Exception):
            if not self._resting_until:
                log.error("Deciding without session state, as Redis is away: %r", reply)
            self._resting_until = time.monotonic() + self.REST_SECONDS
            raise StoreAway from reply
        self._resting_until = 0.0
        return reply
