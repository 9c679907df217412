"""A made-up caller and session, for deciding a call as the gate would."""

from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from django.core.exceptions import ValidationError
from msgspec.structs import replace

from approvals.clients import CLIENTS
from approvals.clients.events import POST_TOOL, PRE_TOOL, PROMPT, SESSION_START, Event
from approvals.decision.decide import decide
from approvals.decision.inputs import Caller, Hook, Identity, State
from approvals.decision.lookups import state_keys
from approvals.decision.outcome import Decision, verdict_of
from approvals.decision.overrides import Overrides
from approvals.sessions.state import SEEN, Session, pack
from audit.ingest.entries import now_us
from policies.engine.calls import Call, Step
from policies.engine.paths import Place
from policies.engine.rules import Meter, trace
from policies.engine.rules.playing import result_of
from policies.packs.checks import is_transient
from policies.scenarios.scenario import Scenario
from policies.sets.compiled import PolicySource, compiled

_NOBODY = UUID(int=0)
_SESSION = "simulated"


@dataclass
class StoppedStep:
    #: Counted from 1.
    step: int
    verdict: str
    rule: str


@dataclass
class Judgement:
    verdict: str
    rule: str
    enforced: bool
    #: The rule stops the call only the first time, and the same call passes when it is sent again.
    once: bool
    trace: dict[str, Any]
    #: The earlier steps that a rule would stop. They count as having run all the same.
    stopped_steps: list[StoppedStep] = field(default_factory=list)


def caller_under(
    source: PolicySource, overrides: Overrides | None = None, patterns: tuple[str, ...] = ()
) -> Caller:
    """`patterns` are the organization's own secret patterns."""
    nobody = Identity(_NOBODY, _NOBODY, _NOBODY, "", "")
    return Caller(
        _NOBODY,
        "",
        "",
        nobody,
        compiled(source),
        source,
        overrides or Overrides(),
        patterns,
        simulated=True,
    )


def hook_for(call: Call, name: str = PRE_TOOL, **fields: Any) -> Hook:
    event = Event(
        *(name, _SESSION, call.cwd, call.workspace),
        tool=call.tool or "unknown",
        input={} if call.input is None else call.input,
        truncated=call.truncated,
        mcp=call.mcp,
        **fields,
    )
    if call.prompt:
        event = Event(PROMPT, _SESSION, call.cwd, call.workspace, details=dict(call.input))
    return Hook(event, CLIENTS.get(call.client) or CLIENTS["generic"], _NOBODY)


def judge_in(caller: Caller, scenario: Scenario) -> Judgement:
    """What the call gets after the scenario's steps, and whether it gets the same on a retry."""
    session = _Session(caller, scenario)
    stopped = [
        StoppedStep(number, decision.record.verdict, decision.record.rule)
        for number, decision in enumerate(map(session.play, scenario.before), 1)
        if decision.verdict and decision.verdict.outcome.stops
    ]
    hook = hook_for(scenario.call)
    verdict = session.send(hook).verdict or verdict_of()
    if (lead := verdict.lead) is None:
        enforced = not caller.policy.settings.dry_run
        return Judgement("pass", "", enforced, False, trace(verdict), stopped)
    once = lead.outcome.stops and session.send(hook).record.rule != lead.rule
    return Judgement(lead.outcome.value, lead.rule, lead.enforced, once, trace(verdict), stopped)


class _Session:
    """Sends events to `decide`, and keeps their state as the gate does."""

    def __init__(self, caller: Caller, scenario: Scenario) -> None:
        self._call = call = scenario.call
        asker, place = call.asker, Place.of(call.cwd, call.workspace)
        who = replace(caller.identity, person=asker.email, groups=asker.groups)
        self._caller = replace(caller, team=asker.team, identity=who)
        self._now = int(asker.now * 1e6) or now_us()
        #: The steps together get the work of one call.
        self._meter = Meter()
        start = Session(model=asker.model, permission_mode=asker.permission_mode)
        start.marks, start.usage = list(scenario.marks), dict(scenario.usage)
        for path in scenario.seen:
            start.flag(place.resolve(path), SEEN)
        self._stored = {state_keys(self._caller, hook_for(call))[0]: pack(start)}
        if scenario.context:
            event = Event(SESSION_START, _SESSION, call.cwd, call.workspace)
            self.send(replace(hook_for(call), event=event, context=scenario.context))

    def send(self, hook: Hook, meter: Meter | None = None) -> Decision:
        state = State(state_keys(self._caller, hook), self._stored)
        decision = decide(self._caller, hook, state, self._now, meter)
        self._stored |= {key: new for key, (_, new) in decision.changes.items()}
        return decision

    def play(self, step: Step) -> Decision:
        """Asks, as often as the fact gate wants, and reports the result. Gives the last answer."""
        project = self._call.workspace or self._call.cwd
        call = Call(step.tool, step.input, step.cwd or project, project, self._call.client)
        decision = self.send(hook_for(call), self._meter)
        if is_transient(decision.record.rule):
            decision = self.send(hook_for(call), self._meter)
        if self._meter.ran_out:
            raise ValidationError("The earlier steps take too much work to judge. Give fewer.")
        self.send(hook_for(call, POST_TOOL, output=result_of(step), failed=step.failed))
        return decision
