"""Counts refused requests by the hour, so that no number of them can fill the disk."""

import logging
import threading
from collections import Counter
from datetime import datetime, timedelta
from uuid import UUID

from django.db import Error, connection
from django.db.models import F, Sum
from django.utils import timezone

from audit.models import RefusalCount

log = logging.getLogger(__name__)

ANONYMOUS = UUID(int=0)
FLUSH_SECONDS = 5
KEPT = timedelta(days=90)


def add_refusals(reason: str, org_id: UUID | None, count: int = 1) -> None:
    hour = timezone.now().replace(minute=0, second=0, microsecond=0)
    row, _ = RefusalCount.objects.get_or_create(
        org_id=org_id or ANONYMOUS, hour=hour, reason=reason
    )
    RefusalCount.objects.filter(pk=row.pk).update(count=F("count") + count)


def refusals_since(org_id: UUID | None, since: datetime) -> dict[str, int]:
    rows = RefusalCount.objects.filter(org_id=org_id or ANONYMOUS, hour__gte=since)
    return dict(rows.values_list("reason").annotate(Sum("count")))


def forget_refusals(now: datetime) -> None:
    RefusalCount.objects.filter(hour__lt=now - KEPT).delete()


class RefusalCounter:
    """Counts in memory, and stores the totals from a thread."""

    def __init__(self) -> None:
        self._counts: Counter[tuple[str, UUID | None]] = Counter()
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._keep_stored, name="refusals", daemon=True)
        self._thread.start()

    def count(self, reason: str, org_id: UUID | None) -> None:
        """Called on the gate's event loop. An anonymous request has no organization."""
        with self._lock:
            self._counts[reason, org_id] += 1

    def close(self) -> None:
        self._closing.set()
        self._thread.join(2)

    def _keep_stored(self) -> None:
        while not self._closing.wait(FLUSH_SECONDS):
            self._store()
        self._store()

    def _store(self) -> None:
        with self._lock:
            counts = self._counts.copy()
        try:
            for key, count in counts.items():
                add_refusals(*key, count)
                with self._lock:
                    self._counts -= Counter({key: count})
        except Error as error:
            log.warning("Counts of refused requests wait for the database: %s", error)
        finally:
            connection.close()
