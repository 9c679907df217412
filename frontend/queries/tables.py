"""The columns of the lists that are exported as CSV."""

from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import Any

import msgspec
from django.db.models import QuerySet

from audit.export.lines import BATCH
from audit.export.spreadsheets import as_csv

Columns = dict[str, Callable[[Any], object]]


def _fields(*names: str, **paths: str) -> Columns:
    return {name: attrgetter(paths.get(name, name)) for name in (*names, *paths)}


TABLES: dict[str, Columns] = {
    "approvals": {
        **_fields("id", "created_at", "state", "rule", "person", team="team.slug"),
        **_fields("service", "client", "host", "session", "workspace", "tool", "summary"),
        **_fields("decided_at", "expires_at", "uses", "standing"),
        "approved_by": lambda one: [vote.voter.email for vote in one.votes.all() if vote.approves],
        "rejected_by": lambda one: [
            vote.voter.email for vote in one.votes.all() if not vote.approves
        ],
        "notes": lambda one: [vote.note for vote in one.votes.all() if vote.note],
    },
    "findings": {
        **_fields("id", "at", "state", "severity", "rule", "title", "person", "team", "session"),
        **_fields(decision="record_id"),
        "details": lambda one: msgspec.json.encode(one.details).decode(),
    },
    "people": {
        **_fields("id", "email", "role", "joined_by", team="team.slug"),
        "team_roles": lambda one: [f"{held.team}: {held.role}" for held in one.team_roles.all()],
        "groups": lambda one: [group.name for group in one.groups.all()],
    },
}


def csv_of(name: str, rows: QuerySet[Any]) -> Iterator[str]:
    columns = TABLES[name]
    cells = ([[read(row) for read in columns.values()] for row in some] for some in _batches(rows))
    return as_csv(columns, cells)


def _batches(rows: QuerySet[Any]) -> Iterator[list[Any]]:
    """Newest first, each by a query of its own, so that a slow reader holds no cursor open."""
    rows = rest = rows.order_by("-pk")
    while some := list(rest[:BATCH]):
        yield some
        rest = rows.filter(pk__lt=some[-1].pk)
