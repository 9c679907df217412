"""A `Decision`, and how a ruling is written up as one."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from approvals.clients.events import PRE_TOOL, PROMPT, Answer
from approvals.decision.call_keys import call_key, keyed
from approvals.decision.demands import Demand, demands_of
from approvals.decision.inputs import Caller, Hook
from approvals.decision.masking import Masking
from approvals.decision.messages import Wording, answer_for, answer_to_prompt, wording_of
from approvals.decision.record import Ruling, record_of
from approvals.sessions.state import Changes
from audit.ingest.entries import Entry
from policies.engine.effects import Effects, ToolKind
from policies.engine.paths import Place
from policies.engine.verdicts import Hit, Outcome, Verdict

#: How a hold ended if an allowance for its session released the call.
ALLOWED = "allowed"
_NOTHING_TO_SAY, _NO_OPINION = Wording(), Answer()


class Hold(NamedTuple):
    """What is needed to ask people for an approval."""

    demands: list[Demand]
    #: Equal only for calls that run the same, by the same person, under the same demands. A new
    #: request takes the first, and an earlier one may have any.
    keys: list[str]
    #: The record with its text, which reviewers see even if the team stores metadata only.
    record: Entry


class Decision(msgspec.Struct):
    #: None for an event on which no rule had anything to say.
    verdict: Verdict | None
    #: For a call with a `hold`, this is the denial that stands unless people approve.
    answer: Answer
    record: Entry
    wording: Wording
    #: To be stored by compare-and-swap. If that fails, the event is decided again.
    changes: Changes = {}
    hold: Hold | None = None
    was_held: bool = False
    #: The ids of the granted exceptions that the call uses up, since it goes on to run by them.
    exceptions: Sequence[str] = ()
    #: Tracebacks of the service's own faults, for the log. They quote none of the agent's text.
    errors: Sequence[str] = ()
    #: Set if the answer replaces a result, which it must do even if the record cannot be written.
    masking: Masking | None = None


def write_up(caller: Caller, hook: Hook, ruling: Ruling, now: int) -> Decision:
    verdict, redactor = ruling.verdict, ruling.redactor or caller.redactor()
    exceptions = (
        verdict.exempted if verdict and verdict.exempted and not _blocks(verdict, hook) else ()
    )
    if exceptions:
        ruling.extra["exceptions"] = exceptions
    record = record_of(caller, hook, ruling, now, redactor, keep_text=not caller.metadata_only)
    if verdict and verdict.hits:
        redactor.personal = ()  # a rule's words may name someone to write to
        wording, link = wording_of(verdict, ruling.context, redactor), link_to(caller, hook)
        if hook.event.name == PROMPT:
            answer = answer_to_prompt(wording, link, hook.event.unstoppable)
        else:
            answer = answer_for(hook.client, wording, link)
        decision = Decision(verdict, answer, record, wording, hold=_hold(caller, hook, ruling, now))
    elif ruling.context:
        wording = Wording(context=ruling.context)
        decision = Decision(verdict, Answer(context=ruling.context), record, wording)
    else:
        decision = Decision(verdict, _NO_OPINION, record, _NOTHING_TO_SAY)
    if ruling.masking and ruling.masking.output is not None:
        decision.answer = dataclasses.replace(decision.answer, output=ruling.masking.output)
        decision.masking = ruling.masking
    if ruling.notice:
        notice = "\n\n".join(filter(None, [decision.answer.notice, ruling.notice]))
        decision.answer = dataclasses.replace(decision.answer, notice=notice)
    record.answer, decision.exceptions = str(decision.answer.outcome), exceptions
    return decision


def _blocks(verdict: Verdict, hook: Hook) -> bool:
    """An agent that asks the developer itself goes on to run the call, as far as we know."""
    outcome = verdict.binding.outcome if verdict.binding else Outcome.PASS
    return outcome.stops and not (outcome == Outcome.ASK and hook.client.enforces_ask)


def _hold(caller: Caller, hook: Hook, ruling: Ruling, now: int) -> Hold | None:
    event, who, verdict = hook.event, caller.identity, ruling.verdict
    demands = demands_of(verdict, hook.client.enforces_ask)
    if not (verdict and demands) or event.name != PRE_TOOL:
        return None
    calls: list[object] = [*ruling.call_keys] or [
        call_key(caller.org_id, event, verdict) or hook.id
    ]
    if not (event.truncated or verdict.effects.recalled):
        calls.append([event.tool, event.mcp, event.input, None])  # as the first release bound it
    bound = who.person_id, who.team_id, ruling.workspace, event.cwd
    keys = [keyed(caller.org_id, *bound, call, demands) for call in calls]
    return Hold(demands, keys, record_of(caller, hook, ruling, now, caller.redactor(), True))


def link_to(caller: Caller, hook: Hook) -> str:
    return f"{caller.url}/orgs/{caller.org}/decisions/{hook.id}"


def deny_unjudged(
    caller: Caller, hook: Hook, now: int, denial: Hit, checkout: tuple[str, str] = ("", "")
) -> Decision:
    """For a call that is stopped for a reason of the gate's own, without a look at the rules."""
    ruling = Ruling(hook.event.workspace or hook.event.cwd, verdict_of(denial), checkout=checkout)
    return write_up(caller, hook, ruling, now)


def after_hold(
    caller: Caller,
    hook: Hook,
    held: Decision,
    remarks: Sequence[str],
    approval: dict[str, str] | None,
) -> Decision:
    """A held call's last decision. If it is approved, `remarks` go to the model as a note."""
    wording, extra = held.wording, dict[str, Any](approval=approval) if approval else {}
    if approval and approval["state"] in ("approved", ALLOWED):
        context = "\n\n".join(filter(None, [wording.context, *remarks]))
        wording = wording._replace(outcome=Outcome.PASS, context=context)
        if held.verdict and held.verdict.exempted:
            extra["exceptions"] = held.verdict.exempted
    answer = answer_for(hook.client, wording, link_to(caller, hook), remarks)
    payload = msgspec.Raw(msgspec.json.encode(msgspec.json.decode(held.record.payload) | extra))
    record = replace(held.record, answer=str(answer.outcome), payload=payload)
    used = extra.get("exceptions", ())
    return Decision(held.verdict, answer, record, wording, was_held=bool(approval), exceptions=used)


def verdict_of(*hits: Hit) -> Verdict:
    """A verdict with no effects, for a call that the engine did not read."""
    return Verdict(Effects(ToolKind.OTHER, Place.of("")), list(hits))
