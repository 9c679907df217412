"""Deletes expired analysis data. Tallies and summaries quote payloads, so they must expire too."""

from datetime import timedelta

from django.db.models import F
from django.utils import timezone

from approvals.analysis.models import SessionLog, WorkerResultRow

CLOSED_AFTER = timedelta(hours=8)
TALLY_LASTS = timedelta(days=7)
REVIEW_LASTS = timedelta(days=90)


def expire() -> None:
    now, logs = timezone.now(), SessionLog.objects
    WorkerResultRow.objects.filter(expires_at__lt=now).delete()
    # Not every client says that a session has ended, and none does when it is killed.
    logs.filter(last_at__lt=now - CLOSED_AFTER, closed_at=None).update(closed_at=F("last_at"))
    logs.filter(last_at__lt=now - TALLY_LASTS, totals__isnull=True).delete()
    logs.filter(last_at__lt=now - TALLY_LASTS).exclude(tally=b"").update(tally=b"")
    logs.filter(last_at__lt=now - REVIEW_LASTS).delete()
