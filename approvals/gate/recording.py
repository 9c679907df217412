"""Turns a judged event into its redacted record, and the answer that goes with it."""

import time
from typing import Any

import msgspec

from approvals.clients.events import Answer, Event
from approvals.gate.answering import answer_for, shown
from approvals.gate.judging import Judged
from approvals.gate.requests import Request
from approvals.gate.snapshot import Caller
from audit.entries import Entry, column_text
from audit.redaction import Redactor
from policies.engine.rules import trace
from policies.engine.verdicts import Outcome

NAME_LENGTH, PATH_LENGTH, SUMMARY_LENGTH = 200, 1000, 2000

_SUMMARY_FIELDS = ("command", "file_path", "target_file", "path", "url", "pattern", "prompt")


def redactor_for(caller: Caller) -> Redactor:
    return Redactor(str(caller.org_id), caller.snapshot.policy.secret_patterns)


def conclude(request: Request, event: Event, judged: Judged) -> tuple[Entry, Answer]:
    redactor = redactor_for(request.caller)
    parts = {"input": event.input, "output": event.output, "details": event.details or None}
    payload = {name: redactor.part(name, part) for name, part in parts.items() if part is not None}
    names = [event.name, event.session, event.subagent, event.tool, event.call_id, request.host]
    *names, workspace, payload["cwd"] = redactor.derived([*names, judged.workspace, event.cwd])

    verdict, answer = judged.verdict, answer_for(request, judged, redactor)
    lead = verdict.lead if verdict else None
    if verdict:
        payload["trace"] = redactor.derived(trace(verdict))
    if lead:
        payload["why"] = shown(lead, redactor)
    payload |= judged.extra
    if judged.faults:
        payload["faults"] = judged.faults
    if redactor.clipped:
        payload["clipped"] = redactor.clipped

    caller, who = request.caller, request.caller.identity
    name, session, subagent, tool, call_id, host = (column_text(one, NAME_LENGTH) for one in names)
    entry = Entry(
        id=request.id,
        at=request.at,
        org_id=caller.org_id,
        kind="hook",
        event=name,
        team_id=who.team_id,
        team=caller.team,
        person_id=who.person_id,
        person=who.person,
        service=who.service,
        client=request.client.NAME,
        host=host,
        session=session,
        subagent=subagent,
        workspace=column_text(workspace, PATH_LENGTH),
        tool=tool,
        call_id=call_id,
        verdict=(lead.outcome if lead else Outcome.PASS).value,
        enforced=lead.enforced if lead else not caller.policy.settings.dry_run,
        answer=answer.outcome.value,
        rule=lead.rule if lead else "",
        policy_versions=caller.policy.versions,
        secrets=redactor.notes,
        summary=column_text(_summary(payload), SUMMARY_LENGTH),
        payload=msgspec.Raw(msgspec.json.encode(payload)),
        duration_us=(time.perf_counter_ns() - request.started) // 1000,
    )
    return entry, answer


def _summary(payload: dict[str, Any]) -> str:
    """The one line that stands for the event in a list."""
    for part in (payload.get("input", {}), payload.get("details", {})):
        for name in _SUMMARY_FIELDS if isinstance(part, dict) else ():
            if isinstance(text := part.get(name), str) and text:
                return text
    given = payload.get("input", "")
    return given if isinstance(given, str) else msgspec.json.encode(given).decode()
