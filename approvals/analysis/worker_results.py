"""How the worker's results reach the gates: summaries, marks and MCP recoveries.

An embedded gate shares only the database with the worker, so they are rows, which each gate
mirrors in memory. A decision then needs no query, and a restart loses nothing.
"""

from collections.abc import Iterable
from datetime import datetime, timedelta

from django.db import transaction

from approvals.analysis.models import Edition, WorkerResultRow
from audit.ingest.entries import column_text, now_us

_TEXT_LENGTH = 32_000


def worker_result(
    key: str, at: datetime, lasts: timedelta, text: str, source: str = ""
) -> WorkerResultRow:
    text = column_text(text, _TEXT_LENGTH)
    return WorkerResultRow(key=key, at=at, expires_at=at + lasts, text=text, source=source)


@transaction.atomic
def post(results: Iterable[WorkerResultRow]) -> None:
    """Store results over older ones of the same key. Call it last: it takes a global lock."""
    latest = {one.key: one for one in sorted(results, key=lambda one: one.at)}
    if not latest:
        return
    edition, _ = Edition.objects.select_for_update().get_or_create(pk=1)
    # Editions follow the clock, so after a restore they still exceed what running gates saw.
    edition.number = max(edition.number + 1, now_us())
    edition.save()
    # Records can arrive late, from a journal that waited out an outage.
    for key, at in WorkerResultRow.objects.filter(key__in=latest).values_list("key", "at"):
        if at > latest[key].at:
            del latest[key]
    for one in latest.values():
        one.edition = edition.number
    WorkerResultRow.objects.bulk_create(
        latest.values(),
        update_conflicts=True,
        unique_fields=["key"],
        update_fields=["edition", "at", "expires_at", "source", "text"],
    )
