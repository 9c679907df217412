"""The few queries that held calls and exceptions need, kept off the event loop."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from django.db import InterfaceError, OperationalError, connection

log = logging.getLogger(__name__)
T = TypeVar("T")


class DatabaseAway(Exception):
    """It failed, or did not answer in time."""


class Database:
    """One thread and its connection, which calls take turns on."""

    def __init__(self, name: str) -> None:
        self._thread = ThreadPoolExecutor(1, name)

    async def run(self, seconds: float, work: Callable[..., T], *arguments: Any) -> T:
        done = asyncio.wrap_future(self._thread.submit(_reconnecting, work, *arguments))
        try:
            return await asyncio.wait_for(done, seconds)
        except (TimeoutError, InterfaceError, OperationalError) as error:
            log.error("The database is away: %s", str(error) or "it did not answer in time")
            raise DatabaseAway from error

    async def close(self) -> None:
        closed = asyncio.wrap_future(self._thread.submit(lambda: connection.close()))
        await asyncio.wait([closed], timeout=1)
        self._thread.shutdown(wait=False, cancel_futures=True)


def _reconnecting(work: Callable[..., T], *arguments: Any) -> T:
    try:
        return work(*arguments)
    except (InterfaceError, OperationalError):  # the connection may have died while it was idle
        connection.close()
        return work(*arguments)
