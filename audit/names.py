"""Finds the people and tools on the trail from part of a name.

No index finds part of a value. So the few distinct names are read from the column's index, one step
each, and the search then asks for whole ones.
"""

from collections.abc import Sequence
from typing import Literal
from uuid import UUID

from django.db import connection
from django.db.models import Q, QuerySet, UUIDField

from audit.models import Record

#: Agents name their tools, so there can be any number. Past this, the records are scanned.
MOST_NAMES = 5000
#: Up to this many alternatives are each read from the index, in order.
MOST_BRANCHES = 12
Column = Literal["person", "tool"]


def named(org_id: UUID, readable: Sequence[QuerySet[Record]], column: Column, text: str) -> list[Q]:
    """Conditions of which a match meets one: the whole name if it is there, else part of any."""

    def is_there(name: str) -> bool:
        return any(records.filter(**{column: name}).exists() for records in readable)

    whole = [Q(**{column: text})]
    if is_there(text):
        return whole
    if len(names := _distinct(org_id, column)) > MOST_NAMES:
        return [Q(**{f"{column}__icontains": text})]
    holding = [name for name in names if text.casefold() in name.casefold()]
    same = [name for name in holding if len(name) == len(text) and is_there(name)]
    if len(found := same or holding) > MOST_BRANCHES:
        return [Q(**{f"{column}__in": found})]
    return [Q(**{column: name}) for name in found] or whole


def _distinct(org_id: UUID, column: Column) -> list[str]:
    after = f"SELECT {column} FROM audit_record WHERE org_id = %(org)s AND {column} >"
    first = f"ORDER BY {column} LIMIT 1"
    with connection.cursor() as cursor:
        cursor.execute(
            f"WITH RECURSIVE names(name) AS (SELECT ({after} '' {first}) UNION ALL"
            f" SELECT ({after} name {first}) FROM names WHERE name IS NOT NULL)"
            f" SELECT name FROM names WHERE name IS NOT NULL LIMIT {MOST_NAMES + 1}",
            {"org": UUIDField().get_db_prep_value(org_id, connection)},
        )
        return [name for (name,) in cursor.fetchall()]
