"""Parts a batch into the records that analysis reads, and the calls that it only counts.

Half of all records are requests that no rule had a word on, and loading one as a model costs half
as much as deciding it did. So the database counts them for each session.
"""

from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.db.models import Case, Count, Max, Min, Q, QuerySet, When

from approvals.analysis.tally import END, PRE_TOOL, STOP
from audit.models import Finding, Record
from policies.packs.checks import Check

_PLAIN = Q(kind=Record.Kind.HOOK, event=PRE_TOOL, rule="") & ~Q(answer="deny")


class Calls(NamedTuple):
    """One session's plain requests in a batch."""

    service: str
    session: str
    person_id: UUID | None
    team_id: UUID | None
    org_id: UUID
    number: int
    first_seq: int
    last_seq: int
    last_at: datetime


def _where(batch: QuerySet[Record], condition: Q) -> QuerySet[Record]:
    """Hidden from the planner, which could otherwise take an index of all history for it."""
    return batch.alias(fits=Case(When(condition, then=1), default=0)).filter(fits=1)


def notable(batch: QuerySet[Record]) -> list[Record]:
    return list(_where(batch, ~_PLAIN))


def plain_calls(batch: QuerySet[Record]) -> list[Calls]:
    groups = _where(batch, _PLAIN).order_by().values_list(*Calls._fields[:5])
    return list(map(Calls._make, groups.annotate(Count("seq"), Min("seq"), Max("seq"), Max("at"))))


def plain_records(batch: QuerySet[Record], places: set[int], sessions: set[str]) -> list[Record]:
    if not (places or sessions):
        return []
    return list(_where(batch, _PLAIN & (Q(seq__in=places) | Q(session__in=sessions))))


def needing_each_call(records: list[Record], calls: list[Calls]) -> set[str]:
    """Sessions that are summed up in mid-batch, or in which a late request may clear a finding."""
    if not calls:
        return set()
    accused = Finding.objects.filter(
        org_id=calls[0].org_id,
        session__in={one.session for one in calls},
        rule__in=(Check.DENIED_BUT_RAN, Check.RAN_UNASKED),
        state=Finding.State.OPEN,
    )
    summed_up = {record.session for record in records if record.event in (STOP, END)}
    return summed_up.union(accused.values_list("session", flat=True))
