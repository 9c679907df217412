"""How often a token may call."""

import time
from collections.abc import Hashable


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
