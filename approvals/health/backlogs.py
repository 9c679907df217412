"""The age of the oldest piece of each kind of background work that is still to be done."""

from datetime import UTC, datetime
from typing import NamedTuple
from uuid import UUID

from django.db.models import F, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce

from approvals.holds.models import Delivery
from audit.models import Chain, Cursor, Destination, Record


class Backlog(NamedTuple):
    name: str
    #: What one piece of the work is called.
    item: str
    #: An older piece means that something is wrong.
    limit_seconds: int
    #: The age of the oldest that waits for the service, or None if none does.
    seconds: float | None
    #: The same for those whose receiver is failing, which only their organization can mend.
    failing_seconds: float | None = None


def backlogs(now: datetime, org_id: UUID | None = None) -> list[Backlog]:
    """Of one organization, or for the operator of all."""
    chains, destinations = Chain.objects.all(), Destination.objects.all()
    deliveries = Delivery.objects.all()
    if org_id:
        chains, destinations = chains.filter(org_id=org_id), destinations.filter(org_id=org_id)
        deliveries = deliveries.filter(channel__organization_id=org_id)

    def age(moments: list[datetime]) -> float | None:
        return max((now - min(moments)).total_seconds(), 0) if moments else None

    sound = {"channel__last_error": ""}
    return [
        Backlog("analysis", "unanalysed record", 120, age(_unanalysed(chains))),
        Backlog(
            *("notices", "unsent notice", 60),
            age(_queued(deliveries.filter(**sound))),
            age(_queued(deliveries.exclude(**sound))),
        ),
        Backlog(
            *("pushes", "unpushed record", 300),
            age(_unpushed(destinations.filter(error=""))),
            age(_unpushed(destinations.exclude(error=""))),
        ),
    ]


def _unanalysed(chains: QuerySet[Chain]) -> list[datetime]:
    cursor = Cursor.objects.filter(org_id=OuterRef("org_id"), reader="analysis").values("seq")
    behind = chains.annotate(reached=Coalesce(Subquery(cursor), 0)).filter(seq__gt=F("reached"))
    return _next_records(behind, "reached")


def _unpushed(destinations: QuerySet[Destination]) -> list[datetime]:
    return _next_records(destinations, "seq")


def _next_records(readers: QuerySet[Chain] | QuerySet[Destination], place: str) -> list[datetime]:
    """The time of the record that follows each reader's place in its chain."""
    later = Record.objects.filter(org_id=OuterRef("org_id"), seq__gt=OuterRef(place))
    found = readers.annotate(next_at=Subquery(later.order_by("seq").values("at")[:1]))
    return [at for at in found.values_list("next_at", flat=True) if at]


def _queued(deliveries: QuerySet[Delivery]) -> list[datetime]:
    oldest = deliveries.order_by("id").values_list("id", flat=True)[:1]
    return [datetime.fromtimestamp((id.int >> 80) / 1000, UTC) for id in oldest]
