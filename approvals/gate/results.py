"""The gate's copy of what the worker has posted: summaries, marks and MCP recoveries."""

import threading
import time
from collections import OrderedDict

from django.db import connection
from django.db.models.functions import Now

from approvals.analysis.models import WorkerResultRow
from approvals.decision.inputs import WorkerResult

FORGET_SECONDS = 600
#: How many results are kept; older ones are dropped.
LIMIT = 50_000


class WorkerResults:
    def __init__(self) -> None:
        self.by_key: OrderedDict[str, WorkerResult] = OrderedDict()
        self._edition, self._forgotten_at = 0, time.time()
        self._polling = threading.Lock()

    def poll(self) -> None:
        with self._polling:
            if (now := time.time()) > self._forgotten_at + FORGET_SECONDS:
                self.forget_expired(now)
            if not _any_after(self._edition):
                return
            new = WorkerResultRow.objects.filter(edition__gt=self._edition, expires_at__gt=Now())
            for row in reversed(list(new.order_by("-edition")[:LIMIT])):
                times = row.at.timestamp(), row.expires_at.timestamp()
                # Never removed to be replaced: the event loop reads while this thread writes.
                self.by_key[row.key] = WorkerResult(*times, row.source, row.text)
                self.by_key.move_to_end(row.key)
                if len(self.by_key) > LIMIT:
                    self.by_key.popitem(last=False)
                self._edition = row.edition

    def forget_expired(self, now: float) -> None:
        self._forgotten_at = now
        for key in [key for key, one in self.by_key.items() if one.expires_at <= now]:
            del self.by_key[key]


def _any_after(edition: int) -> bool:
    """Plain SQL, since calls wait while the ORM builds a query."""
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT max(edition) FROM {WorkerResultRow._meta.db_table}")
        return (cursor.fetchone()[0] or 0) > edition
