"""Finds the newest records that match, by queries that each follow one index.

A database reads `a OR b` in order from no index. So a search is split into branches without an
OR, each gives its own newest matches, and those are merged.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import reduce
from operator import or_
from typing import NamedTuple, TypeAlias
from uuid import UUID

import msgspec
from django.db.models import (
    Case,
    Count,
    DateTimeField,
    Exists,
    F,
    OuterRef,
    Q,
    QuerySet,
    TextField,
    Value,
    When,
)
from django.db.models.functions import Coalesce, Concat, Replace, Trunc
from django.db.models.lookups import IContains, IsNull

from audit import postgres
from audit.export.lines import BATCH, Line, lines_of
from audit.ingest.entries import first_id_at
from audit.models import Payload, Record, RecordAction

SECONDS = 10
#: How many of the newest records are searched in full. Of older ones, only the summary is.
READ_WHOLE = 2000
#: The most that the time in a record's id differs from the record's own time.
_SLACK = timedelta(seconds=1)
#: This period is searched first. It often fills the page, so older partitions stay unread.
RECENT = timedelta(days=14)
_LAST_ID = UUID(int=2**128 - 1)
_BOTH = ("id", "payload__pk")
_BY_ACTION = "action_record_id"
#: These report some edits only afterwards. The first release kept the file just as the summary.
_LATE_CLIENTS = ("cursor", "generic")
Ids: TypeAlias = "QuerySet[Record, UUID]"


class Test(NamedTuple):
    """A condition on a record's payload."""

    whole: Q
    #: The most selective part of the condition, on `Payload`. It is used to estimate the matches,
    #: since the planner's estimate for correlated parts is far too low.
    rarest: Q


class Branch(NamedTuple):
    records: QuerySet[Record]
    #: The id column of each table that is read. A bound on one does not carry over a join.
    keys: tuple[str, ...] = ("id",)

    def ids(self, limit: int, **bounds: UUID) -> Ids:
        within = {f"{key}__{test}": id for key in self.keys for test, id in bounds.items()}
        return self.records.filter(**within).values_list("id", flat=True)[:limit]


@dataclass
class Search:
    #: One organization's records, already narrowed to what the reader may see.
    records: QuerySet[Record]
    scopes: Sequence[Q] = (Q(),)
    exact: dict[str, object] = field(default_factory=dict)
    since: datetime | None = None
    until: datetime | None = None
    text: str = ""
    path: str = ""
    host: str = ""
    #: Pairs of an action and its target, of which a record must have one.
    actions: Sequence[tuple[str, str]] = ()
    #: As `host/owner/name`, or the end of that.
    repo: str = ""
    branch: str = ""
    #: Columns in which `text` is looked for too. No index helps, so it suits only few records.
    columns: Sequence[str] = ()

    def newest(self, limit: int, before: UUID | None = None) -> list[UUID]:
        """The ids of the newest matches. Raises `postgres.TooSlow` if the search takes too long."""
        with postgres.time_limit(SECONDS):
            return self._merged(list(self._branches()), limit, before)

    def _merged(self, branches: list[Branch], limit: int, before: UUID | None) -> list[UUID]:
        before = before or _LAST_ID
        if not postgres.in_use():
            found = {id for branch in branches for id in branch.ids(limit, lt=before)}
            return sorted(found, reverse=True)[:limit]

        def within(**bounds: UUID) -> Ids:
            first, *others = (branch.ids(limit, **bounds) for branch in branches)
            return first.union(*others).order_by("-id")[:limit] if others else first

        now = datetime.now(UTC)
        cut = min(first_id_at(min(self.until or now, now) - RECENT), before)
        # The second half is run only if the first leaves the page short.
        return list(within(gte=cut, lt=before).union(within(lt=cut), all=True)[:limit])

    def lines(self) -> Iterator[list[Line]]:
        """Every match, newest first."""
        before = None
        while ids := self.newest(BATCH, before):
            yield lines_of(Record.objects.filter(id__in=ids).order_by("-id"))
            before = ids[-1]

    def volume(self, unit: str, shift: timedelta = timedelta()) -> list[tuple[datetime, str, int]]:
        """How many match in each minute or hour of a clock `shift` ahead of UTC, by verdict."""
        with postgres.time_limit(SECONDS):
            matches, *others = (branch.records.order_by() for branch in self._branches())
            if others:
                ids = matches.values("id").union(*(branch.values("id") for branch in others))
                matches = Record.objects.filter(id__in=ids)
            start = Trunc(F("at") + shift if shift else "at", unit, DateTimeField(), tzinfo=UTC)
            groups = matches.values_list(start, "verdict").annotate(Count("id"))
            return [(moment - shift, verdict, count) for moment, verdict, count in groups]

    def _branches(self) -> Iterator[Branch]:
        records = self.records.filter(**self.exact)
        if self.repo:
            records = records.filter(_in_repo(self.repo), checkout__org_id=F("org_id"))
        if self.branch:
            records = records.filter(checkout__branch=self.branch, checkout__org_id=F("org_id"))
        if self.since:
            records = records.filter(at__gte=self.since, id__gte=first_id_at(self.since - _SLACK))
        if self.until:
            records = records.filter(at__lt=self.until, id__lt=first_id_at(self.until + _SLACK))
        for place, tests in self._places(records):
            if not self.text:
                yield from self._scoped(place, tests)
                continue
            yield from self._scoped(place, [*tests, _says(self.text)])
            recent = self._merged(self._scoped(place, tests), READ_WHOLE, None)
            in_json = msgspec.json.encode(self.text).decode()[1:-1]
            whole = Record.objects.filter(id__in=recent, payload__body__icontains=in_json)
            yield Branch(whole.order_by("-id"), _BOTH)
            if self.columns:
                said = (Q(**{f"{name}__icontains": self.text}) for name in self.columns)
                yield from self._scoped(place.filter(reduce(or_, said)), tests)
            for name in ("session", "tool", "rule", "person"):
                named = place.filter(**{name: self.text})
                if named.exists():
                    yield from self._scoped(named, tests)

    def _places(self, records: QuerySet[Record]) -> Iterator[tuple[QuerySet[Record], list[Test]]]:
        """Each way in which a record can have the path and the host."""
        path = [_touches(self.path)] if self.path else []
        if self.host:
            yield records, [*path, _reaches(self.host)]
            records = records.filter(host=self.host)
        yield records, path
        for client in _LATE_CLIENTS if self.path else ():
            if self.records.filter(client=client).exists():
                late = records.filter(client=client, tool="Edit", event="PostToolUse")
                yield late, [_is_about(self.path)]

    def _scoped(self, records: QuerySet[Record], tests: list[Test]) -> list[Branch]:
        if tests:
            records = records.filter(*(test.whole for test in tests), payload__seq__gt=0)
            if postgres.expects_few(Payload.objects.filter(*(test.rarest for test in tests))):
                # In an order that no index gives, the few are fetched by the text index and
                # sorted. Else the planner reads payloads by time, hoping to fill the page soon.
                readable = records.filter(reduce(or_, self.scopes))
                if self.actions:
                    pairs = (Q(action=action, target=target) for action, target in self.actions)
                    own = RecordAction.objects.filter(reduce(or_, pairs), record_id=OuterRef("id"))
                    readable = readable.filter(Exists(own))
                return [Branch(readable.order_by(Coalesce("id", "id").desc()), _BOTH)]
        keys: tuple[str, ...] = _BOTH if tests else ("id",)
        if self.repo or self.branch:
            keys += ("checkout__pk",)
        if self.actions:
            return [
                Branch(_doing(records.filter(scope), *pair), (*keys, _BY_ACTION))
                for scope in self.scopes
                for pair in self.actions
            ]
        return [Branch(records.filter(scope).order_by("-id"), keys) for scope in self.scopes]


def _doing(records: QuerySet[Record], action: str, target: str) -> QuerySet[Record]:
    found = records.filter(
        actions__org_id=F("org_id"), actions__action=action, actions__target=target
    )
    # The column gets a name, or each later filter on it would join the table again.
    return found.alias(**{_BY_ACTION: F("actions__record_id")}).order_by(f"-{_BY_ACTION}")


def _in_repo(name: str) -> Q:
    """Only a name that starts with its host can be read from the index."""
    host, _, rest = name.partition("/")
    whole = Q(checkout__repo=name)
    return whole if "." in host and rest else whole | Q(checkout__repo__endswith=f"/{name}")


def _says(text: str) -> Test:
    return Test(Q(payload__summary__icontains=text), Q(summary__icontains=text))


def _touches(path: str) -> Test:
    """Match whole names: `src/auth` finds what is in that folder, and `.env` is not `.envrc`."""
    path, column = path.replace("\\", "/").strip("/"), "payload__paths"
    together = _confirmed(_wrapped(column, "/", "/"), f"/{path}/")
    last = postgres.holds_pieces("paths", "/", path.rpartition("/")[2])
    return Test(postgres.holds_pieces(column, "/", path) & together, last)


def _is_about(path: str) -> Test:
    """Match a summary that is a path, as `_touches` would."""
    name = _says(path.rpartition("/")[2])
    summary = Replace(F("payload__summary"), Value("\\"), Value("/"), output_field=TextField())
    wrapped = Concat(Value("/"), summary, Value("/"), output_field=TextField())
    return Test(name.whole & _confirmed(wrapped, f"/{path.strip('/')}/"), name.rarest)


def _reaches(host: str) -> Test:
    """Match a host. A domain also finds the hosts under it."""
    host, column = host.strip("."), "payload__hosts"
    together = _confirmed(_wrapped(column, ".", "\n"), f".{host}\n")
    first = postgres.holds_pieces("hosts", ".", host.partition(".")[0])
    return Test(postgres.holds_pieces(column, ".", host) & together, first)


def _confirmed(text: Concat, part: str) -> Q:
    """Test that `text` contains `part`, in a form that the planner expects to be true.

    It takes a bare LIKE for rare, and would then fetch and sort every match of a common path.
    """
    return Q(IsNull(Case(When(IContains(text, part), then=1)), False))


def _wrapped(column: str, start: str, end: str) -> Concat:
    between = Replace(F(column), Value("\n"), Value(end + start), output_field=TextField())
    return Concat(Value(start), between, Value(end), output_field=TextField())
