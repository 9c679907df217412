"""Limits over time: on calls a second, and on the event loop's time. Each process counts alone."""

import time
from collections.abc import Hashable

#: A call is costly if it takes more than this much CPU time on the event loop.
COSTLY_SECONDS = 0.005
#: The part of the event loop's time that one organization's costly calls may have.
LOOP_SHARE = 0.1
#: A debt of loop time is ignored while it is below the first, and never grows past the second.
FORGIVEN_SECONDS, LONGEST_DEBT_SECONDS = 2, 20


class RateLimit:
    """A bucket for each key that holds one second's calls."""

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


class LoopTime:
    """A short script can loop for long, and nothing says so until it has been read.

    So time is charged afterwards, and a key that has had more than its share is in debt.
    """

    def __init__(self) -> None:
        self._paid_off_at: dict[Hashable, float] = {}

    def charge(self, key: Hashable, seconds: float) -> None:
        if seconds > COSTLY_SECONDS:
            now = time.monotonic()
            owed = max(self._paid_off_at.get(key, now) - now, 0) + seconds / LOOP_SHARE
            self._paid_off_at[key] = now + min(owed, LONGEST_DEBT_SECONDS)

    def in_debt(self, key: Hashable) -> bool:
        debts = self._paid_off_at
        return bool(debts) and debts.get(key, 0) > time.monotonic() + FORGIVEN_SECONDS
