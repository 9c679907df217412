"""A record's event as the gate had it, and what the trail lacks of it."""

from collections.abc import Mapping
from enum import IntEnum
from typing import Any

import msgspec

from approvals.clients import CLIENTS
from approvals.clients.events import POST_TOOL, PRE_TOOL, PROMPT, TOOL_FAILURE, Event
from approvals.decision.inputs import Hook
from approvals.decision.machine import read_context
from audit.models import Record
from audit.redaction.redactor import Redactor
from policies.engine.effects import ToolKind
from policies.engine.tools import kind_of
from policies.scenarios.trail import call_of, has_text

_READ = ("commands", "paths", "hosts", "statements")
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
    if record.event == PROMPT:
        call.append(content.get("details"))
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


def read_alike(then: Mapping[str, Any], again: Mapping[str, Any], gap: Gap) -> bool:
    """Whether two records of a call agree on all that its session's history bears on.

    What an action is called is left out: that also goes by the catalogue and the policy of the day.
    """
    for name in ("repo", "branch"):
        if (then.get(name) or gap is Gap.STEPS) and then.get(name) != again.get(name):
            return False
    old, new = (one.get("trace", {}).get("effects", {}) for one in (then, again))
    if any(old.get(kind) != new.get(kind) for kind in _READ):
        return False
    before, after = _targets(old), _targets(new)
    return all(before[text] == after[text] for text in before.keys() & after.keys())


def _targets(effects: Mapping[str, Any]) -> dict[str, str]:
    actions = (one for one in effects.get("actions", ()) if isinstance(one, dict))
    return {one.get("text", ""): one.get("target", "") for one in actions}
