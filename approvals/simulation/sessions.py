"""A made-up caller and session, for deciding a call as the gate would."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from approvals.clients import CLIENTS
from approvals.clients.events import PRE_TOOL, Event
from approvals.decision.decide import decide
from approvals.decision.inputs import Caller, Hook, Identity, State
from approvals.decision.lookups import state_keys
from approvals.decision.outcome import verdict_of
from approvals.decision.overrides import Overrides
from approvals.sessions.state import SEEN, Session, pack
from audit.ingest.entries import now_us
from policies.engine.calls import Call
from policies.engine.rules import trace
from policies.sets.compiled import PolicySource, compiled

_NOBODY = UUID(int=0)


@dataclass
class Judgement:
    verdict: str
    rule: str
    enforced: bool
    #: The rule stops the call only the first time, and the same call passes when it is sent again.
    once: bool
    trace: dict[str, Any]


def caller_under(source: PolicySource, overrides: Overrides | None = None) -> Caller:
    nobody = Identity(_NOBODY, _NOBODY, _NOBODY, "", "")
    return Caller(_NOBODY, "", "", nobody, compiled(source), source, overrides or Overrides())


def hook_for(call: Call) -> Hook:
    event = Event(
        *(PRE_TOOL, "simulated", call.cwd, call.workspace),
        tool=call.tool or "unknown",
        input={} if call.input is None else call.input,
        truncated=call.truncated,
        mcp=call.mcp,
    )
    return Hook(event, CLIENTS.get(call.client) or CLIENTS["generic"], _NOBODY)


def having_read(caller: Caller, hook: Hook, paths: Iterable[str]) -> State:
    """The state of a new session that has read these files, and done nothing else."""
    session = Session()
    for path in paths:
        session.flag(path, SEEN)
    keys = state_keys(caller, hook)
    return State(keys, {keys[0]: pack(session)})


def first_call(caller: Caller, call: Call, seen: Iterable[str] = ()) -> Judgement:
    """What the call gets as a new session's first, and whether it gets the same on a retry."""
    hook, now = hook_for(call), now_us()
    state = having_read(caller, hook, seen)
    decision = decide(caller, hook, state, now)
    verdict = decision.verdict or verdict_of()
    if (lead := verdict.lead) is None:
        return Judgement("pass", "", not caller.policy.settings.dry_run, False, trace(verdict))
    stored = {**state.stored, **{key: new for key, (_, new) in decision.changes.items()}}
    once = (
        lead.outcome.stops
        and decide(caller, hook, State(state.keys, stored), now).record.rule != lead.rule
    )
    return Judgement(lead.outcome.value, lead.rule, lead.enforced, once, trace(verdict))
