"""Turns a judged event into its redacted record and the words that the agent is told."""

import time
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

import msgspec
from django.conf import settings

from approvals.clients import Client
from approvals.clients.events import Answer, Event
from approvals.gate.judging import Judged
from approvals.gate.snapshot import Caller
from audit.entries import Entry, column_text, new_id, now_us
from audit.redaction import Redactor
from policies.engine.rules import trace
from policies.engine.verdicts import Hit, Outcome

NAME_LENGTH, PATH_LENGTH, SUMMARY_LENGTH, MATCH_LENGTH = 200, 1000, 2000, 300

_SUMMARY_FIELDS = ("command", "file_path", "target_file", "path", "url", "pattern", "prompt")
_OPENINGS = {
    Outcome.DENY: "Hookgate blocked this call",
    Outcome.REVIEW: "Hookgate blocked this call, which needs a second person's approval",
    Outcome.ASK: "Hookgate blocked this call, which the developer must confirm or run themselves",
    Outcome.ALLOW: "Hookgate allowed this call",
}


@dataclass(slots=True)
class Request:
    """Who is calling, and when the call arrived."""

    client: Client
    caller: Caller
    host: str = ""
    id: UUID = field(default_factory=new_id)
    at: int = field(default_factory=now_us)
    started: int = field(default_factory=time.perf_counter_ns)

    @property
    def link(self) -> str:
        return f"{settings.HOOKGATE_URL}/orgs/{self.caller.org}/decisions/{self.id}"


def conclude(request: Request, event: Event, judged: Judged) -> tuple[Entry, Answer]:
    redactor = Redactor(str(request.caller.org_id))
    parts = {"input": event.input, "output": event.output, "details": event.details or None}
    payload = {name: redactor.part(name, part) for name, part in parts.items() if part is not None}
    names = [event.name, event.session, event.subagent, event.tool, event.call_id, request.host]
    *names, workspace, payload["cwd"] = redactor.derived([*names, judged.workspace, event.cwd])

    verdict, answer = judged.verdict, Answer()
    lead = verdict and verdict.lead
    if verdict:
        payload["trace"] = redactor.derived(trace(verdict))
    if verdict and lead:
        payload["why"] = _shown(lead, redactor)
        answer = answer_for(request, verdict.binding, verdict.hits, redactor)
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


def answer_for(
    request: Request, binding: Hit | None, hits: list[Hit], redactor: Redactor
) -> Answer:
    if binding is None:
        return Answer()
    if binding.outcome == Outcome.WARN:
        warnings = {hit.rule: hit for hit in hits if hit.outcome == Outcome.WARN and hit.enforced}
        notes = [_words("A note from Hookgate", _shown(hit, redactor)) for hit in warnings.values()]
        return Answer(context="\n\n".join(notes))
    if binding.outcome == Outcome.ASK and request.client.ENFORCES_ASK:
        outcome, opening = Outcome.ASK, "Hookgate asks you to confirm this call"
    else:
        outcome = Outcome.DENY if binding.outcome.stops else binding.outcome
        opening = _OPENINGS[binding.outcome]
    return Answer(outcome, f"{_words(opening, _shown(binding, redactor))}\nRecord: {request.link}")


def _shown(hit: Hit, redactor: Redactor) -> dict[str, str]:
    reason, matched, instead = redactor.derived([hit.reason, hit.matched, hit.instead])
    return {
        "rule": hit.rule,
        "source": hit.source,
        "reason": reason,
        "matched": column_text(matched, MATCH_LENGTH),
        "instead": instead,
    }


def _words(opening: str, shown: dict[str, str]) -> str:
    lines = [f"{opening} (rule {shown['rule']}). {shown['reason']}"]
    lines += [f"{key.title()}: {shown[key]}" for key in ("matched", "instead") if shown[key]]
    return "\n".join(lines)


def _summary(payload: dict[str, Any]) -> str:
    """The one line that stands for the event in a list."""
    for part in (payload.get("input"), payload.get("details")):
        for name in _SUMMARY_FIELDS if isinstance(part, dict) else ():
            if isinstance(text := part.get(name), str) and text:
                return text
    given = payload.get("input", "")
    return given if isinstance(given, str) else msgspec.json.encode(given).decode()
