"""A record's event as the gate had it, and what the trail lacks of it."""

from collections.abc import Mapping
from enum import IntEnum
from typing import Any

import msgspec

from approvals.clients import CLIENTS
from approvals.clients.events import POST_TOOL, PRE_TOOL, TOOL_FAILURE, Event
from approvals.decision.inputs import Hook
from approvals.decision.machine import read_context
from audit.models import Record
from audit.redaction.redactor import Redactor
from policies.engine.effects import ToolKind
from policies.engine.tools import kind_of
from policies.scenarios.trail import call_of, has_text

_MASK = b"[redacted:"


class Gap(IntEnum):
    """How much of a session the trail lacks."""

    NONE = 0
    #: Every step is there, but some text was clipped or redacted.
    TEXT = 1
    STEPS = 2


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


def is_redacted(record: Record) -> bool:
    content = record.content
    call = [record.tool, content.get("input"), content.get("cwd"), record.workspace]
    return _MASK in msgspec.json.encode(call)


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
    """What a record says that its call would do, and where. The history bears on both."""
    return content.get("trace", {}).get("effects"), content.get("repo"), content.get("branch")
