"""Makes an event's redacted record for the trail."""

from collections.abc import Sequence
from typing import Any

import msgspec

from approvals.clients.events import Event
from approvals.decision.inputs import Caller, Hook
from approvals.decision.masking import Masking, exposure, with_notes
from approvals.decision.messages import shown
from audit.ingest.entries import Entry, column_text
from audit.redaction.redactor import PART_LIMIT, Redactor, fingerprint
from policies.engine.rules import Policy, trace
from policies.engine.verdicts import Outcome, Verdict

NAME_LENGTH, PATH_LENGTH, SUMMARY_LENGTH = 200, 1000, 2000

_SUMMARY_FIELDS = ("command", "file_path", "target_file", "path", "url", "pattern", "prompt")
_HIT_FIELDS = ("rule", "outcome", "source", "enforced", "locked")
#: Each is one of a few fixed words, and so holds none of the agent's text.
_ACTION_FIELDS = ("action", "target", "basis")
_sorted_json = msgspec.json.Encoder(order="sorted").encode


class Ruling(msgspec.Struct):
    """What the rules made of an event, before it is put into an answer and a record."""

    workspace: str = ""
    #: None for an event on which no rule had anything to say.
    verdict: Verdict | None = None
    #: Redacted text for the model that no hit carries.
    context: str = ""
    #: More fields for the record's payload. They hold none of the agent's text.
    extra: dict[str, Any] = {}
    #: The names of the event's details that must stay out of the record.
    withheld: tuple[str, ...] = ()
    #: The session's repository and branch, each empty if it is unknown.
    checkout: tuple[str, str] = ("", "")
    #: The files that a tool's result says were changed. Some edits have no request to find them by.
    changed: Sequence[str] = ()
    #: As `CheckRun` has them.
    call_keys: Sequence[str] = ()
    masking: Masking | None = None
    redactor: Redactor | None = None
    #: For the developer, with a prompt that goes ahead.
    notice: str = ""


def record_of(
    caller: Caller, hook: Hook, ruling: Ruling, now: int, redactor: Redactor, keep_text: bool
) -> Entry:
    """The redactor learns the event's secrets here, so it must be used for the answer only after.

    The record's `answer` and `duration_us` are left for whoever comes to know them.
    """
    event, verdict = hook.event, ruling.verdict
    lead = verdict.lead if verdict else None
    payload: dict[str, Any] = {} if event.input is None else {"input": event.input}
    if event.output is not None:
        payload["output"] = event.output
    details = event.details
    if ruling.withheld:
        details = {name: value for name, value in details.items() if name not in ruling.withheld}
        if verdict and verdict.effects.disclosures:  # its secrets are noted all the same
            redactor.part("details", event.details.get("prompt"))
    if details:
        payload["details"] = details
    names = [event.name, event.session, event.subagent, event.tool, event.call_id, hook.host]
    places = [ruling.workspace, event.cwd, *ruling.checkout, *ruling.changed]
    traced = verdict and trace(verdict)
    # One look at the whole clears most records.
    if hook.size > PART_LIMIT or not redactor.clears([payload, names, places, traced]):
        payload = {name: redactor.part(name, part) for name, part in payload.items()}
        # Apart from the input: `TOKEN=<session id>` must not take the record off its timeline.
        names = _each_redacted(caller.redactor(), names)
        places, traced = _each_redacted(redactor, places), redactor.derived(traced)
    workspace, payload["cwd"], repo, branch, *changed = places
    if traced:
        payload["trace"] = traced

    if lead:
        payload["why"] = shown(lead, redactor)
    if redactor.clipped:
        payload["clipped"] = redactor.clipped
    if hook.context:
        payload["context"] = hook.context.as_sent()
    if not keep_text:
        payload = _without_text(payload, caller.policy)
    if proof := caller.identity.proof:  # a job's subject can name a branch, which is free text
        payload["identity"] = proof if keep_text else msgspec.structs.replace(proof, subject="")
    if repo:
        payload["repo"] = repo
    if branch:
        payload["branch"] = branch
    effects = payload.get("trace", {}).get("effects", {})
    payload |= ruling.extra
    secrets = with_notes(redactor.notes, ruling.masking)
    if (secrets or ruling.masking) and (exposed := exposure(secrets, ruling.masking)):
        payload["masking"] = exposed
    if hook.context_faults:
        payload["faults"] = [*payload.get("faults", ()), *hook.context_faults]

    if len(together := "".join(names)) > NAME_LENGTH or "\0" in together:
        names = [column_text(one, NAME_LENGTH) for one in names]
    name, session, subagent, tool, call_id, host = names
    who = caller.identity
    return Entry(
        id=hook.id,
        at=now,
        org_id=caller.org_id,
        kind="hook",
        event=name,
        team_id=who.team_id,
        team=caller.team,
        person_id=who.person_id,
        person=who.person,
        service=who.service,
        token_id=who.token_id,
        client=hook.client.name,
        host=host,
        session=session,
        subagent=subagent,
        workspace=column_text(workspace, PATH_LENGTH),
        tool=tool,
        call_id=call_id,
        input_hash=_input_hash(redactor, event),
        verdict=str(lead.outcome if lead else Outcome.PASS),
        enforced=lead.enforced if lead else not caller.policy.settings.dry_run,
        rule=lead.rule if lead else "",
        policy_versions=caller.policy.versions,
        secrets=secrets,
        summary=column_text(_summary(payload), SUMMARY_LENGTH),
        paths=_named(effects, "paths", "path") or (tuple(changed) if keep_text else ()),
        hosts=_named(effects, "hosts", "host"),
        payload=msgspec.Raw(msgspec.json.encode(payload)),
    )


def _each_redacted(redactor: Redactor, texts: list[str]) -> list[str]:
    """One pass clears nearly all. Otherwise each goes alone, as a list can be clipped."""
    return texts if redactor.derived(texts) == texts else [redactor.derived(one) for one in texts]


def _input_hash(redactor: Redactor, event: Event) -> str:
    """Of a shell call only the command counts: its description and timeout come and go."""
    if event.input is None:
        return ""
    command = event.input.get("command") if isinstance(event.input, dict) else None
    same = command if isinstance(command, str) else [event.tool, event.input]
    return fingerprint(redactor.org_id, _sorted_json(same))


def _named(effects: dict[str, Any], kind: str, field: str) -> tuple[str, ...]:
    if kind not in effects:
        return ()
    # An item that is no mapping was clipped.
    names = {item[field]: None for item in effects[kind] if type(item) is dict and field in item}
    return tuple(names)


def _without_text(payload: dict[str, Any], policy: Policy) -> dict[str, Any]:
    """A check's reason can quote the call, so the rule's own wording stands in for it."""
    kept: dict[str, Any] = {"metadata_only": True}
    if why := payload.get("why"):
        rule = next((one.rule for one in policy.rules if one.id == why["rule"]), None)
        reason, instead = (rule.reason, rule.instead) if rule else ("", "")
        kept["why"] = why | {"reason": reason, "matched": "", "instead": instead}
    if "trace" in payload:
        hits = [hit for hit in payload["trace"].get("hits", ()) if isinstance(hit, dict)]
        kept["trace"] = {"hits": [{name: hit.get(name) for name in _HIT_FIELDS} for hit in hits]}
        actions = {
            tuple(map(item.get, _ACTION_FIELDS)): None
            for item in payload["trace"].get("effects", {}).get("actions", ())
            if isinstance(item, dict)
        }
        if actions:
            bare = [dict(zip(_ACTION_FIELDS, words, strict=True)) for words in actions]
            kept["trace"]["effects"] = {"actions": bare}
    return kept


def _summary(payload: dict[str, Any]) -> str:
    """The one line that stands for the event in a list."""
    for part in (payload.get("input", {}), payload.get("details", {})):
        for name in _SUMMARY_FIELDS if isinstance(part, dict) else ():
            if isinstance(text := part.get(name), str) and text:
                return text
    given = payload.get("input", "")
    return given if isinstance(given, str) else msgspec.json.encode(given).decode()
