"""Runs the rules on the event loop while that is cheap, and in a thread when it is not."""

import asyncio
import time
from collections.abc import Callable
from typing import Any, TypeVar

from approvals.gate.refusals import TOO_BUSY, TOO_SLOW, Refusal
from approvals.gate.requests import INLINE_BYTES, Request
from policies.engine.rules.metering import STEP, Meter

T = TypeVar("T")

#: What the rules may spend on the event loop: about 10 ms.
LOOP_LIMIT = 10_000 * STEP
#: CPU time after which they leave it anyway, since a pattern can be slower than its price.
LOOP_SECONDS = 0.02
#: A thread stops this long before the call's time is up, so that its own verdict is the answer.
WIND_UP_SECONDS = 0.1


class Unfinished(Exception):
    """The call got no verdict in time, and has to be denied."""

    def __init__(self, why: Refusal) -> None:
        self.why = why


async def metered(request: Request, work: Callable[..., T], *arguments: Any) -> T:
    """`work` takes a meter as its last argument. It may be run twice, so it must change nothing."""
    share = request.share
    if not share.has_turn:
        # Debt is looked at again here, because a burst is admitted before any of it is judged.
        if request.size <= INLINE_BYTES and not (share.is_heavy or share.in_debt):
            meter = Meter(LOOP_LIMIT, _Stopwatch().is_up)
            result = share.charged(work, *arguments, meter)
            if not meter.ran_out:
                return result
        token_id = request.caller.identity.token_id
        if not await share.take_turn(token_id, request.size, request.time_left / 2):
            raise Unfinished(TOO_BUSY)
    meter = Meter(interrupted=lambda: request.time_left < WIND_UP_SECONDS)
    try:
        return await asyncio.wait_for(request.compute(work, *arguments, meter), request.time_left)
    except TimeoutError:
        raise Unfinished(TOO_SLOW) from None


class _Stopwatch:
    """It starts when it is first asked, which for an ordinary call is never."""

    _until = 0.0

    def is_up(self) -> bool:
        now = time.thread_time()
        self._until = self._until or now + LOOP_SECONDS
        return now > self._until
