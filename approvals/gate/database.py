"""The gate's few queries, kept off the event loop."""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar
from uuid import UUID

from django.db import Error, connection, transaction

from approvals.gate.limits.rates import RateLimit
from approvals.health.database import AWAY, describe, diagnose

log = logging.getLogger(__name__)
T = TypeVar("T")

#: Allowed for a commit that began in time.
COMMIT_SECONDS = 0.2
#: An outage fails every poll, so each cause is logged once a minute.
_logged = RateLimit(1 / 60)


class DatabaseAway(Exception):
    """It failed, or did not answer in time. The message says which, and can be shown to anyone."""


class Database:
    """A few threads, each with a connection once it is needed.

    An organization keeps to one, so its flood or its locks hold up few of the others.
    """

    def __init__(self, name: str, lanes: int = 1) -> None:
        self._lanes = [ThreadPoolExecutor(1, name) for _ in range(lanes)]

    async def read(
        self, seconds: float | None, work: Callable[[], T], org_id: UUID | None = None
    ) -> T:
        return await _within(
            seconds, self._lanes[(org_id.int if org_id else 0) % len(self._lanes)], work
        )

    async def change(self, org_id: UUID, seconds: float, work: Callable[..., T], *given: Any) -> T:
        """Work that ends too late is rolled back, or a denied call could spend an approval."""
        deadline = time.monotonic() + seconds

        @transaction.atomic
        def in_time() -> T:
            result = work(*given)
            if time.monotonic() > deadline:
                raise TimeoutError
            return result

        return await self.read(seconds + COMMIT_SECONDS, in_time, org_id)

    async def close(self) -> None:
        closing = [lane.submit(lambda: connection.close()) for lane in self._lanes]
        await asyncio.wait([asyncio.wrap_future(one) for one in closing], timeout=1)
        for lane in self._lanes:
            lane.shutdown(wait=False, cancel_futures=True)


async def _within(seconds: float | None, lane: ThreadPoolExecutor, work: Callable[[], T]) -> T:
    try:
        # Python 3.11's `wait_for` loses a cancellation that comes just as the work ends.
        async with asyncio.timeout(seconds):
            return await asyncio.wrap_future(lane.submit(_reconnecting, work))
    except TimeoutError as error:
        _log_once(AWAY, AWAY)
        raise DatabaseAway(AWAY) from error
    except Error as error:
        if not (diagnosis := diagnose(error)):
            raise
        _log_once(diagnosis, describe(error))
        raise DatabaseAway(diagnosis) from error


def _log_once(diagnosis: str, text: str) -> None:
    if _logged.allows(diagnosis):
        log.error(text)


def _reconnecting(work: Callable[[], T]) -> T:
    try:
        return work()
    except Error as error:
        if not diagnose(error):
            raise
        # The connection may have died while it was idle, or lead to a server that was demoted.
        connection.close()
    try:
        return work()
    except Error:
        connection.close()
        raise
