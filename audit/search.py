"""Finds the newest records that match, by queries that each follow one index.

A database reads `a OR b` in order from no index. So a search is split into branches without an
OR, each gives its own newest matches, and those are merged.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from uuid import UUID

import msgspec
from django.db.models import Count, F, Q, QuerySet, TextField, Value
from django.db.models.functions import Concat, Replace, Trunc
from django.db.models.lookups import IContains

from audit import postgres
from audit.entries import first_id_at
from audit.lines import BATCH, Line, lines_of
from audit.models import Record

SECONDS = 10
#: Free text is looked for in every summary, and in the whole payload of this many newest records.
READ_WHOLE = 2000
#: An id is made within this of its record's time.
_SLACK = timedelta(seconds=1)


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

    def newest(self, limit: int, before: UUID | None = None) -> list[UUID]:
        """Raises `postgres.TooSlow`."""
        found: set[UUID] = set()
        with postgres.time_limit(SECONDS):
            for branch in self._branches():
                if before:
                    branch = branch.filter(id__lt=before)
                if len(found) >= limit:  # nothing older can make the page
                    branch = branch.filter(id__gt=sorted(found)[-limit])
                found.update(_ids(branch, limit))
        return sorted(found, reverse=True)[:limit]

    def lines(self) -> Iterator[list[Line]]:
        """Every match, newest first."""
        before = None
        while ids := self.newest(BATCH, before):
            yield lines_of(Record.objects.filter(id__in=ids).order_by("-id"))
            before = ids[-1]

    def volume(self, unit: str) -> list[tuple[datetime, str, int]]:
        """How many match in each minute, hour or day, by verdict."""
        with postgres.time_limit(SECONDS):
            matches, *others = self._branches()
            if others:
                ids = matches.values("id").union(*(branch.values("id") for branch in others))
                matches = Record.objects.filter(id__in=ids)
            groups = matches.values_list(Trunc("at", unit), "verdict")
            return list(groups.annotate(Count("id")))

    def _branches(self) -> Iterator[QuerySet[Record]]:
        records = self.records.filter(**self.exact)
        if self.since:
            records = records.filter(at__gte=self.since, id__gte=first_id_at(self.since - _SLACK))
        if self.until:
            records = records.filter(at__lt=self.until, id__lt=first_id_at(self.until + _SLACK))
        if self.path:
            records = records.filter(_touches(self.path))
        hosts = [Q(host=self.host), _reaches(self.host)] if self.host else [Q()]
        for scope, host in itertools.product(self.scopes, hosts):
            branch = records.filter(scope, host)
            if not self.text:
                yield branch
                continue
            in_json = msgspec.json.encode(self.text).decode()[1:-1]
            recent = Record.objects.filter(id__in=list(_ids(branch, READ_WHOLE)))
            yield recent.filter(payload__body__icontains=in_json)
            yield branch.filter(payload__summary__icontains=self.text)
            for name in ("session", "tool", "rule"):
                yield branch.filter(**{name: self.text})


def _ids(records: QuerySet[Record], limit: int) -> list[UUID]:
    return list(records.order_by("-id").values_list("id", flat=True)[:limit])


def _touches(path: str) -> Q:
    """Whole names only: `src/auth` finds what is in that folder, and `.env` is not `.envrc`."""
    path = path.replace("\\", "/").strip("/")
    wrapped = _wrapped("payload__paths", "/", "/")
    return postgres.holds_pieces("payload__paths", "/", path) & Q(IContains(wrapped, f"/{path}/"))


def _reaches(host: str) -> Q:
    """A domain finds the hosts under it too."""
    host = host.strip(".")
    wrapped = _wrapped("payload__hosts", ".", "\n")
    return postgres.holds_pieces("payload__hosts", ".", host) & Q(IContains(wrapped, f".{host}\n"))


def _wrapped(column: str, start: str, end: str) -> Concat:
    between = Replace(F(column), Value("\n"), Value(end + start), output_field=TextField())
    return Concat(Value(start), between, Value(end), output_field=TextField())
