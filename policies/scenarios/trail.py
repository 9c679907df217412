"""Finds a record's session in the trail, and rebuilds calls from it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db.models import Min, QuerySet

from audit.ingest.entries import first_id_at
from audit.models import Finding, Record
from audit.redaction.shapes import SHAPES
from policies.engine.calls import Call

#: After this long without an event, the gate has forgotten a session.
IDLE = timedelta(hours=8)


def call_of(tool: str, client: str, workspace: str, content: Mapping[str, Any]) -> Call:
    mcp = content.get("trace", {}).get("effects", {}).get("mcp", ())
    named = (mcp[0], mcp[1]) if len(mcp) == 2 else None
    given, cwd = content.get("input", {}), content.get("cwd", "")
    return Call(tool, given, cwd, workspace, client, named, bool(content.get("truncated")))


def events_in(records: QuerySet[Record]) -> QuerySet[Record]:
    """Those that were decided. A refused request never reached its session."""
    return records.filter(kind=Record.Kind.HOOK).exclude(event="Refused")


def session_of(records: QuerySet[Record], record: Record) -> QuerySet[Record]:
    return records.filter(
        org_id=record.org_id,
        session=record.session,
        team_id=record.team_id,
        person_id=record.person_id,
        service=record.service,
    )


def ids_before(records: QuerySet[Record], record: Record, most: int) -> tuple[list[UUID], bool]:
    """The newest of the events that the gate remembered at this one, in order; and if that is all.

    `records` are its session's. They are searched a stretch at a time, and never the whole trail.
    """
    ids: list[UUID] = []
    last_id, last_at = record.id, record.at
    while len(ids) <= most:
        stretch = records.filter(id__lt=last_id, id__gte=first_id_at(last_at - IDLE))
        rows = list(stretch.order_by("-id").values_list("id", "at")[: most + 1 - len(ids)])
        if not rows:
            return ids[::-1], True
        ids += [id for id, _ in rows]
        last_id, last_at = rows[-1]
    return ids[:most][::-1], False


def has_text(record: Record) -> bool:
    content = record.content
    if record.event == "PreToolUse":
        return "input" in content
    return bool(content) and not content.get("metadata_only")


def showed_a_secret(record: Record) -> bool:
    """The gate saw it in the output, where the trail has only a mask."""
    return any(note["part"] == "output" and note["kind"] in SHAPES for note in record.secrets)


class Findings:
    """The findings of some sessions. Each marks its session from the record that raised it on."""

    def __init__(self, records: Sequence[Record]) -> None:
        self._first: defaultdict[tuple[UUID | None, str], dict[str, datetime]] = defaultdict(dict)
        if sessions := {record.session for record in records} - {""}:
            findings = Finding.objects.filter(org_id=records[0].org_id, session__in=sessions)
            standing = findings.exclude(state=Finding.State.DISMISSED).order_by()
            firsts = standing.values_list("person_id", "session", "rule").annotate(Min("at"))
            for person_id, session, rule, at in firsts:
                self._first[person_id, session][rule] = at

    def before(self, record: Record) -> list[str]:
        raised = self._first.get((record.person_id, record.session), {})
        return [rule for rule, at in raised.items() if at < record.at]
