"""Bounds the work that all rules together may do on one call.

Work is counted rather than timed, so that a verdict does not depend on the machine or its load.
Whatever loops over rules, or over what a call holds, pays before it starts.
"""

from collections.abc import Callable

#: The price of one simple test on one subject, which takes about a microsecond.
STEP = 50
#: What one call may spend, unless its caller sets another limit.
CALL_LIMIT = 5_000_000 * STEP
#: How much is spent between two looks at whether the caller still wants the answer.
_SLICE = 200 * STEP


class OutOfWork(Exception):
    """The meter has run out. `judge` turns this into a denial, so its callers never see it."""


class Meter:
    """Counts a call's work. `interrupted` is polled, so a caller with a deadline can end it."""

    __slots__ = ("_interrupted", "_reserve", "_slice", "ran_out")

    def __init__(
        self, limit: int = CALL_LIMIT, interrupted: Callable[[], bool] | None = None
    ) -> None:
        self._slice = _SLICE if limit > _SLICE else limit
        self._reserve = limit - self._slice
        self._interrupted = interrupted
        self.ran_out = False

    @property
    def left(self) -> int:
        return self._reserve + self._slice

    def spend(self, work: int) -> None:
        """Spend work. Once this raises it always does, so swallowing the error gains nothing."""
        self._slice -= work
        if self._slice < 0:
            self._next_slice()

    def _next_slice(self) -> None:
        left = self.left
        if self.ran_out or left < 0 or (self._interrupted and self._interrupted()):
            self.ran_out = True
            raise OutOfWork
        self._slice = min(left, _SLICE)
        self._reserve = left - self._slice
