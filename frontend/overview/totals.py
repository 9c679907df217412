"""Reads the roll-ups for a stretch of time, as far as a member may see."""

from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cached_property, reduce
from itertools import accumulate
from operator import or_
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django.db.models import Count, Q, Sum
from django.db.models.functions import Trunc
from django.urls import reverse
from django.utils import timezone

from audit.models import Cursor, Record
from audit.rollups.folding import READER
from audit.rollups.models import BANDS, EVERYONE, WAITING, TimeTotal, Total, VerdictTotal
from frontend.overview import days
from frontend.queries.filters import STOPPING
from frontend.queries.parameters import in_url
from policies.tenants.access import scopes_of
from policies.tenants.models import Member, Role, Team

ROWS = 6
#: The totals are behind once a record has waited this long to be counted.
LAG = timedelta(minutes=1)


class Period(NamedTuple):
    label: str
    span: Total.Span
    length: int


PERIODS = {
    "day": Period("24 hours", Total.Span.HOUR, 24),
    "week": Period("7 days", Total.Span.DAY, 7),
    "month": Period("30 days", Total.Span.DAY, 30),
    "quarter": Period("90 days", Total.Span.DAY, 90),
}


@dataclass(frozen=True)
class Counts:
    decisions: int
    #: How many calls were denied, held or put to the developer.
    stopped: int
    would_have_stopped: int


@dataclass(frozen=True)
class Stretch:
    start: datetime
    verdicts: Counter[str]


@dataclass(frozen=True)
class RuleCount:
    rule: str
    #: The verdict that the rule gave most often.
    verdict: str
    count: int


@dataclass(frozen=True)
class Band:
    from_us: int
    #: The band's upper limit. The slowest band has none.
    under_us: int | None
    count: int


@dataclass(frozen=True)
class Latency:
    bands: list[Band]
    #: The bands that hold the median and the 99th percentile.
    p50: Band | None
    p99: Band | None


class Window:
    """Whole hours or days up to now, so that each figure equals what its link finds."""

    def __init__(self, member: Member, period: str, team: Team | None = None) -> None:
        self.member, self.team, self.period = member, team, PERIODS[period]
        now, length = timezone.now(), self.period.length
        #: The zone that the chart is drawn in.
        self.zone: tzinfo = timezone.get_current_timezone()
        if self.period.span == Total.Span.HOUR:
            self.step, last = days.HOUR, now.replace(minute=0, second=0, microsecond=0)
        else:
            self.zone = days.zone_of_days(member.organization_id, length)
            self.step, last = days.DAY, days.midnight(now, self.zone)
        self.since, self.until = last - self.step * (length - 1), last + self.step
        self._edges = [(self.since + self.step * n).astimezone(UTC) for n in range(length + 1)]
        self._split = days.split_hours(self._edges)

    @property
    def in_team(self) -> Q:
        return Q(team_id=self.team.id) if self.team else Q()

    @cached_property
    def records(self) -> str:
        """The URL of the window's decisions, to which more filters can be added."""
        return self.records_in(self.since, self.until)

    def records_in(self, since: datetime, until: datetime) -> str:
        query = {"since": in_url(since), "until": in_url(until)}
        query |= {"team": self.team.slug} if self.team else {}
        return f"{reverse('decisions', args=[self.member.organization.slug])}?{urlencode(query)}"

    def counts(self) -> Counts:
        stopped: Counter[bool] = Counter()
        for _, verdict, enforced, count in self._verdicts:
            stopped[enforced] += count if verdict in STOPPING else 0
        return Counts(sum(row[-1] for row in self._verdicts), stopped[True], stopped[False])

    def over_time(self) -> list[Stretch]:
        stretches = [Stretch(start, Counter()) for start in self._edges[:-1]]
        for start, verdict, _, count in self._verdicts:
            stretches[bisect_right(self._edges, start) - 1].verdicts[verdict] += count
        return stretches

    def top_rules(self) -> list[RuleCount]:
        return _ranked([(rule, verdict, count) for rule, verdict, _, count in self._rules])

    def dry_run_rules(self) -> list[RuleCount]:
        return _ranked(
            [
                (rule, verdict, count)
                for rule, verdict, enforced, count in self._rules
                if verdict in STOPPING and not enforced
            ]
        )

    def latency(self) -> Latency:
        totals = TimeTotal.objects.filter(self._readable).values_list("band")
        counts = Counter(dict(totals.annotate(Sum("count"))))
        for verdict, enforced, took, count in self._in_split_hours(
            "verdict", "enforced", "duration_us"
        ):
            if not (enforced and verdict in WAITING):
                counts[BANDS[max(bisect_right(BANDS, took) - 1, 0)]] += count
        ends = (*BANDS[1:], None)
        bands = [Band(at, end, counts.get(at, 0)) for at, end in zip(BANDS, ends, strict=True)]
        return Latency(bands, _percentile(bands, 50), _percentile(bands, 99))

    def is_behind(self) -> bool:
        org_id = self.member.organization_id
        cursor = Cursor.objects.filter(org_id=org_id, reader=READER).first()
        uncounted = Record.objects.filter(org_id=org_id, seq__gt=cursor.seq if cursor else 0)
        oldest = uncounted.order_by("seq").values_list("at", flat=True).first()
        return oldest is not None and oldest < timezone.now() - LAG

    @cached_property
    def _readable(self) -> Q:
        """Teams' rows where the member reads the whole team, and their own rows elsewhere."""
        whose = Q(person_id=EVERYONE)
        if not self.member.holds(Role.AUDITOR):
            reviewed = Q(team_id__in=self.member.teams_as(Role.AUDITOR))
            whose = whose & reviewed | Q(person_id=self.member.user_id) & ~reviewed
        span = self.period.span if self.zone is UTC else Total.Span.HOUR
        when = Q(span=span, start__gte=self.since, start__lt=self.until) & ~Q(start__in=self._split)
        return Q(org_id=self.member.organization_id) & whose & when & self.in_team

    def _in_split_hours(self, *columns: str | Trunc) -> list[Any]:
        """Counts by the columns, read from the records."""
        if not self._split:
            return []
        records = days.decisions_in(self.member.organization_id, self._split).filter(
            reduce(or_, scopes_of(self.member)), self.in_team, at__gte=self.since, at__lt=self.until
        )
        return list(records.values_list(*columns).annotate(Count("id")))

    @cached_property
    def _verdicts(self) -> list[tuple[datetime, str, bool, int]]:
        totals = VerdictTotal.objects.filter(self._readable)
        rows = totals.values_list("start", "verdict", "enforced").annotate(Sum("count"))
        minute = Trunc("at", "minute", tzinfo=UTC)
        return [*rows, *self._in_split_hours(minute, "verdict", "enforced")]

    @cached_property
    def _rules(self) -> list[tuple[str, str, bool, int]]:
        totals = VerdictTotal.objects.filter(self._readable).exclude(rule="")
        columns = ("rule", "verdict", "enforced")
        split = (row for row in self._in_split_hours(*columns) if row[0])
        return [*totals.values_list(*columns).annotate(Sum("count")), *split]


def _ranked(rows: list[tuple[str, str, int]]) -> list[RuleCount]:
    verdicts: dict[str, Counter[str]] = {}
    for rule, verdict, count in rows:
        verdicts.setdefault(rule, Counter())[verdict] += count
    rules = [RuleCount(id, one.most_common(1)[0][0], one.total()) for id, one in verdicts.items()]
    return sorted(rules, key=lambda one: (-one.count, one.rule))[:ROWS]


def _percentile(bands: list[Band], percent: int) -> Band | None:
    running = list(accumulate(band.count for band in bands))
    reached = zip(bands, running, strict=True)
    return next((band for band, n in reached if n and n * 100 >= running[-1] * percent), None)
