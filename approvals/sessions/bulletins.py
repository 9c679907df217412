"""The gate's copy of what the worker has posted: summaries, marks and MCP recoveries."""

import asyncio
import logging
import threading
import time
from collections import OrderedDict
from typing import NamedTuple, Protocol

from django.db import Error, connection
from django.db.models.functions import Now

from policies.analysis.models import Bulletin

log = logging.getLogger(__name__)

POLL_SECONDS = 0.25
FORGET_SECONDS = 600
#: The newest this many are held.
LIMIT = 50_000


class Posted(NamedTuple):
    at: float
    expires_at: float
    source: str
    text: str


class Board(Protocol):
    def get(self, key: str, now: float) -> Posted | None: ...


class Bulletins:
    def __init__(self) -> None:
        self._posted: OrderedDict[str, Posted] = OrderedDict()
        self._edition = 0
        self._polling = threading.Lock()
        self._polled, self._stopping = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._follow, name="bulletins", daemon=True)

    def get(self, key: str, now: float) -> Posted | None:
        posted = self._posted.get(key)
        return posted if posted and posted.expires_at > now else None

    async def start(self) -> None:
        self._thread.start()
        await asyncio.to_thread(self._polled.wait, 0.5)

    async def stop(self) -> None:
        self._stopping.set()
        await asyncio.to_thread(self._thread.join, 1)

    def poll(self) -> None:
        with self._polling:
            if not _any_after(self._edition):
                return
            new = Bulletin.objects.filter(edition__gt=self._edition, expires_at__gt=Now())
            for row in reversed(list(new.order_by("-edition")[:LIMIT])):
                posted = Posted(
                    row.at.timestamp(), row.expires_at.timestamp(), row.source, row.text
                )
                # Never removed to be replaced: the event loop reads while this thread writes.
                self._posted[row.key] = posted
                self._posted.move_to_end(row.key)
                if len(self._posted) > LIMIT:
                    self._posted.popitem(last=False)
                self._edition = row.edition

    def forget_expired(self, now: float) -> None:
        with self._polling:
            for key in [key for key, one in self._posted.items() if one.expires_at <= now]:
                del self._posted[key]

    def _follow(self) -> None:
        failing, forgotten = False, time.time()
        while not self._stopping.is_set():
            if time.time() > forgotten + FORGET_SECONDS:
                self.forget_expired(forgotten := time.time())
            try:
                self.poll()
                failing = False
            except Error as error:
                if not failing:
                    log.error("Summaries, marks and MCP recoveries cannot be read: %s", error)
                failing = True
                connection.close()
            self._polled.set()
            self._stopping.wait(POLL_SECONDS)
        connection.close()


def _any_after(edition: int) -> bool:
    """Plain SQL, since calls wait while the ORM builds a query."""
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT max(edition) FROM {Bulletin._meta.db_table}")
        return (cursor.fetchone()[0] or 0) > edition
