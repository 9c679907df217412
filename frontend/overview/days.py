"""Makes up the days of a zone from totals, which are kept by UTC's hours and days."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from functools import reduce
from operator import or_
from uuid import UUID

from django.db.models import Min, Q, QuerySet
from django.utils import timezone

from audit.ingest.entries import first_id_at
from audit.models import Record
from audit.rollups.models import DECIDING, EVERYONE, Total, VerdictTotal

HOUR, DAY = timedelta(hours=1), timedelta(days=1)


def midnight(moment: datetime, zone: tzinfo) -> datetime:
    """The start of its day. Adding days to that follows the zone's clock as it changes."""
    return moment.astimezone(zone).replace(hour=0, minute=0, second=0, microsecond=0, fold=0)


def zone_of_days(org_id: UUID, days: int) -> tzinfo:
    """The current zone, or UTC if some days have no hours, as after an upgrade."""
    zone = timezone.get_current_timezone()
    if str(zone) == "UTC":
        return UTC
    totals = VerdictTotal.objects.filter(org_id=org_id, person_id=EVERYONE)
    first = totals.filter(span=Total.Span.HOUR).aggregate(first=Min("start"))["first"]
    since = midnight(timezone.now(), zone) - DAY * (days - 1)
    bare = totals.filter(span=Total.Span.DAY, start__gt=since.astimezone(UTC) - DAY)
    return UTC if (bare.filter(start__lte=first - DAY) if first else bare).exists() else zone


def split_hours(midnights: Sequence[datetime]) -> list[datetime]:
    """The hours that lie in two days, as they do in India. No total can be used for them."""
    in_utc = (one.astimezone(UTC) for one in midnights)
    return [one.replace(minute=0) for one in in_utc if one.minute]


def decisions_in(org_id: UUID, hours: Sequence[datetime]) -> QuerySet[Record]:
    """The records that the totals of these hours count."""
    slack = timedelta(seconds=1)  # between a record's time and that in its id
    spans = (
        Q(org_id=org_id, id__range=(first_id_at(hour - slack), first_id_at(hour + HOUR + slack)))
        & Q(at__gte=hour, at__lt=hour + HOUR)
        for hour in hours
    )
    return Record.objects.filter(reduce(or_, spans), kind=Record.Kind.HOOK, event__in=DECIDING)
