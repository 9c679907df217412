"""What the readers that follow each chain with a cursor have in common: analysis and totals."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

from django.db import connection, transaction
from django.db.models import F, OuterRef, Subquery
from django.db.models.functions import Coalesce

from audit.models import Chain, Cursor
from audit.support.lanes import Lane

_ONE_WRITER = connection.vendor == "sqlite"
#: A writer that waits for SQLite's lock looks again every 100 ms, and has no place in a line.
_GAP_SECONDS = 0.12

lane = Lane("readers", threads=1 if _ONE_WRITER else 3)


@contextmanager
def claimed(org_id: UUID, reader: str) -> Iterator[Cursor | None]:
    """A transaction that holds the reader's cursor, or None at once if another worker has it."""
    row = Cursor.objects.filter(org_id=org_id, reader=reader)
    row.get_or_create(org_id=org_id, reader=reader)
    with transaction.atomic():
        yield row.select_for_update(skip_locked=True).first()


def make_way(more: bool) -> bool:
    """Call it between batches, or a backlog would keep every other writer out of SQLite."""
    if more and _ONE_WRITER:
        time.sleep(_GAP_SECONDS)
    return more


def organizations_behind(reader: str) -> list[UUID]:
    reached = Cursor.objects.filter(org_id=OuterRef("org_id"), reader=reader).values("seq")
    chains = Chain.objects.alias(reached=Coalesce(Subquery(reached), 0))
    return list(chains.filter(seq__gt=F("reached")).values_list("org_id", flat=True))
