"""Reads a session back from the trail: its events as the gate had them, and what is missing."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from enum import IntEnum
from typing import Any
from uuid import UUID

import msgspec
from django.db.models import Min, QuerySet

from approvals.clients import CLIENTS
from approvals.clients.events import POST_TOOL, PRE_TOOL, TOOL_FAILURE, Event
from approvals.decision.inputs import Hook
from approvals.decision.machine import read_context
from approvals.sessions.state import IDLE_SECONDS
from audit.ingest.entries import first_id_at
from audit.models import Finding, Record
from audit.redaction.redactor import Redactor
from audit.redaction.secrets import SHAPES
from policies.engine.effects import ToolKind
from policies.engine.tools import kind_of
from policies.replay.calls import call_of

#: After this long without an event, the gate has forgotten a session.
IDLE = timedelta(seconds=IDLE_SECONDS)
MASK = b"[redacted:"


class Gap(IntEnum):
    """How much of a session the trail lacks."""

    NONE = 0
    #: Every step is there, but some text was clipped or redacted.
    TEXT = 1
    STEPS = 2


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
    if record.event == PRE_TOOL:
        return "input" in content
    return bool(content) and not content.get("metadata_only")


def gap_in(record: Record) -> Gap:
    """What the record lacks of all that its event may have taught the session."""
    if not has_text(record):
        return Gap.STEPS
    if record.event not in (POST_TOOL, TOOL_FAILURE):
        return Gap.NONE
    clipped = record.content.get("clipped", ())
    if "input" in clipped and kind_of(record.tool) not in (ToolKind.WRITE, ToolKind.EDIT):
        return Gap.STEPS
    return Gap.TEXT if clipped or record.secrets else Gap.NONE


def showed_a_secret(record: Record) -> bool:
    """The gate saw it in the output, where the trail has only a mask."""
    return any(note["part"] == "output" and note["kind"] in SHAPES for note in record.secrets)


def is_redacted(record: Record) -> bool:
    content = record.content
    call = [record.tool, content.get("input"), content.get("cwd"), record.workspace]
    return MASK in msgspec.json.encode(call)


def hook_of(record: Record) -> Hook:
    """The record must have its text."""
    content = record.content
    call = call_of(record.tool, record.client, record.workspace, content)
    details = content.get("details")
    event = Event(
        *(record.event, record.session, call.cwd, record.workspace, record.subagent),
        tool=record.tool or ("unknown" if record.event == PRE_TOOL else ""),
        call_id=record.call_id,
        input=content.get("input"),
        truncated=call.truncated,
        mcp=call.mcp,
        output=content.get("output"),
        failed=bool(content.get("failed")),
        details=details if isinstance(details, dict) else {},
    )
    hook = Hook(event, CLIENTS.get(record.client) or CLIENTS["generic"], record.id, record.host)
    if context := content.get("context"):
        hook.context, _ = read_context(context, Redactor(str(record.org_id)))
    return hook


def reading_in(content: Mapping[str, Any]) -> Any:
    """What a record says that its call would do, which the session's history has a part in."""
    return content.get("trace", {}).get("effects")


class Findings:
    """The findings of some sessions. Each marks its session from the record that raised it on."""

    def __init__(self, records: Sequence[Record]) -> None:
        self._first: defaultdict[tuple[UUID | None, str], dict[str, datetime]] = defaultdict(dict)
        for person_id, session, rule, at in _findings_of(records):
            self._first[person_id, session][rule] = at

    def before(self, record: Record) -> list[str]:
        raised = self._first.get((record.person_id, record.session), {})
        return [rule for rule, at in raised.items() if at < record.at]


def _findings_of(records: Sequence[Record]) -> Iterable[tuple[UUID | None, str, str, datetime]]:
    if not (sessions := {record.session for record in records} - {""}):
        return ()
    findings = Finding.objects.filter(org_id=records[0].org_id, session__in=sessions)
    standing = findings.exclude(state=Finding.State.DISMISSED)
    return standing.values_list("person_id", "session", "rule").annotate(first=Min("at")).order_by()
