"""Plays a session's recorded events under the published policy and under the draft.

The recorded verdict is not what the draft is compared with: it may come from an older policy, and
the difference would then be blamed on the draft. Which calls ran is taken from the trail, for both.
"""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple
from uuid import UUID

import msgspec
from msgspec.structs import replace

from approvals.clients.events import POST_TOOL, PRE_TOOL, PROMPT, TOOL_FAILURE
from approvals.decision.decide import decide
from approvals.decision.inputs import Caller, Hook, State, WorkerResult
from approvals.decision.lookups import state_keys
from approvals.decision.outcome import Decision, verdict_of
from approvals.sessions.keys import marks_key
from approvals.sessions.state import SEEN, Session, pack, put, unpack
from approvals.simulation import recorded
from approvals.simulation.recorded import Gap, read_alike
from approvals.simulation.sessions import caller_under
from audit.ingest.entries import to_microseconds
from audit.models import Record
from policies.engine.effects import Access
from policies.engine.history import Context
from policies.engine.rules import PolicySet
from policies.engine.rules.dependencies import SECRET_READ
from policies.engine.verdicts import NoteKind, Outcome, Verdict
from policies.packs.checks import CHECKS, Check, is_transient
from policies.replay.models import Result
from policies.scenarios.trail import has_text, showed_a_secret
from policies.sets.compiled import PolicySource

Kind = Result.Kind
#: The checks that answer before a tool runs, from nothing but what the trail keeps of one session.
_REPLAYED = {Check.FIRST_EDIT, Check.DESTRUCTIVE, Check.COMPACT}
_RESULTS = (POST_TOOL, TOOL_FAILURE)
_MCP_LIMIT = 50


class Difference(NamedTuple):
    kind: Kind
    rule: str = ""
    published: str = ""
    draft: str = ""


class Played(msgspec.Struct):
    """A session, as far as it has been played."""

    #: Its packed state under the published policy, and under the draft.
    states: list[bytes] = msgspec.field(default_factory=lambda: [b"", b""])
    gap: Gap = Gap.NONE
    #: The server and the name of each MCP tool. A result's record does not repeat them.
    mcp: dict[str, tuple[str, str]] = {}
    #: While its events from before the replay's days are played: the id of the next of them.
    lead_in: UUID | None = None


class Comparison:
    """One team's two policies. `sets` are the published and the draft form of the set."""

    def __init__(self, published: PolicySource, draft: PolicySource, sets: list[PolicySet]) -> None:
        self.callers = caller_under(published), caller_under(draft)
        policies = [caller.policy for caller in self.callers]
        rules = [active.rule for policy in policies for active in policy.rules]
        named = [lock.pattern for one in sets for lock in one.locks]
        named += [tuning.target.pattern for one in sets for tuning in one.tunings]
        #: The rules that the set holds, tunes or locks.
        self.touched = {rule.id for one in sets for rule in one.rules}
        self.touched |= {rule.id for rule in rules if any(map(rule.is_named_by, named))}
        #: The rules that go by what the trail's marks stand for, and so can judge redacted text.
        self._on_marks = {
            rule.id for rule in rules if any(one.sought for one in (*rule.match, *rule.unless))
        }
        on_prompts = {rule.id for rule in rules if any(one.on_prompts for one in rule.match)}
        #: The events whose verdicts are compared.
        self.judged = (PRE_TOOL, PROMPT) if on_prompts & self.touched else (PRE_TOOL,)
        self._share_readings = not any(one.wrappers for one in sets)
        before, after = (
            {one.id: (one.on, one.effect, one.settings) for one in policy.rules if one.rule.check}
            for policy in policies
        )
        changed = {rule for rule in before if before[rule] != after[rule]}
        #: The checks that the draft changes, but whose effect cannot be shown.
        self.unseen = changed - _REPLAYED
        # The other checks give way to any rule, so a new `ask` would look looser than their denial.
        self._left_out = CHECKS - (changed & _REPLAYED)
        #: A tool's result then changes a state in the same way under both.
        self._learn_alike = not changed and not any(
            one.wrappers or one.tools or one.environments or one.marks for one in sets
        )

    def play(
        self, session: Played, record: Record, findings: Sequence[str], groups: tuple[str, ...]
    ) -> Difference | None:
        """Takes the session past this event. None unless it is a call whose verdict may change."""
        if (gap := recorded.gap_in(record)) > session.gap:
            session.gap = gap
        if not has_text(record):
            return Difference(Kind.NO_TEXT) if record.event in self.judged else None
        step = _Step(self.callers, record, findings, groups, session.mcp)
        before = session.states
        if record.event in _RESULTS and self._learn_alike and before[0] == before[1]:
            session.states = [step.state_after(before[0])] * 2
            return None
        decisions = step.decide(before, self._share_readings)
        branch = record.branch if session.gap and record.event == PRE_TOOL else ""
        if branch and branch != _content(decisions[0]).get("branch"):
            # The step that switched is missing, but each record names its branch.
            step.hook.context = Context(branch=branch)
            decisions = step.decide(before, self._share_readings)
        session.states = step.states_after(before, decisions)
        if record.event not in self.judged:
            return None
        is_prompt = record.event == PROMPT
        if is_prompt and "prompt" not in step.hook.event.details:
            return Difference(Kind.NO_TEXT)
        if ("details" if is_prompt else "input") in record.content.get("clipped", ()):
            return Difference(Kind.CLIPPED)
        found = self._between(decisions)
        if recorded.is_redacted(record):
            return found if found and found.rule in self._on_marks else Difference(Kind.REDACTED)
        if is_prompt and session.gap is not Gap.STEPS:
            return found
        # The gate had the whole session. If it read the call the same, the gap had no part.
        if session.gap and not read_alike(record.content, _content(decisions[0]), session.gap):
            return Difference(Kind.STATEFUL, found.rule if found else "")
        if session.gap is Gap.STEPS and (rule := self._in_doubt(step, before, decisions)):
            return Difference(Kind.STATEFUL, rule)
        return found

    def _in_doubt(self, step: "_Step", states: list[bytes], decisions: list[Decision]) -> str:
        """A rule by which steps that are missing could have made this call's outcome another."""
        found = self._between(decisions)
        if found and found.rule in CHECKS:
            return found.rule
        verdicts = map(_verdict, step.decide([b"", b""], away=True))
        notes = (note for verdict in verdicts for note in verdict.notes)
        aside = {note.rule for note in notes if note.kind is NoteKind.STEPPED_ASIDE}
        if unknown := aside & {step.record.rule, *self.touched} - self._left_out:
            return min(unknown)
        # Whether a written file existed is known from what the session had read.
        paths = _verdict(decisions[1]).effects.paths
        if written := [one.path for one in paths if one.access is Access.WRITE]:
            otherwise = self._between(step.decide([_having_read(one, written) for one in states]))
            if otherwise != found and (either := found or otherwise):
                return either.rule
        return ""

    def _between(self, decisions: list[Decision]) -> Difference | None:
        (before, old_rule), (after, new_rule) = (
            _strictest(_verdict(one), self._left_out) for one in decisions
        )
        if before is after:
            return None
        # `allow` ranks above `pass` when rules compete, but it is the one that lets more happen.
        looser = after is Outcome.ALLOW or (
            before is not Outcome.ALLOW and after.rank > before.rank
        )
        rule = new_rule if after.rank < before.rank else old_rule
        return Difference(Kind.LOOSER if looser else Kind.STRICTER, rule, before.value, after.value)


class _Step:
    """One recorded event, with the asker and the time that it had."""

    def __init__(
        self,
        callers: Sequence[Caller],
        record: Record,
        findings: Sequence[str],
        groups: tuple[str, ...],
        mcp: dict[str, tuple[str, str]],
    ) -> None:
        self.record, self.now = record, to_microseconds(record.at)
        self.hook = hook = recorded.hook_of(record)
        if hook.event.mcp:
            put(mcp, record.tool, hook.event.mcp, _MCP_LIMIT)
        hook.event.mcp = mcp.get(record.tool)
        who = replace(
            callers[0].identity, person=record.person, service=record.service, groups=groups
        )
        self.callers = [replace(caller, team=record.team, identity=who) for caller in callers]
        # An MCP server's health is shared between sessions, and is left out.
        self.keys = state_keys(self.callers[0], hook)[0], ""
        key = marks_key(callers[0].org_id, who.person_id, record.session)
        marks = WorkerResult(0, float("inf"), "", " ".join(findings))
        self.results = {key: marks} if findings else {}

    def decide(
        self, states: list[bytes], alike: bool = False, away: bool = False
    ) -> list[Decision]:
        """With `alike`, one reading of the call serves both policies if their histories agree."""
        (published, draft), hook = self.callers, self.hook
        first = self._decide(published, hook, states[0], away)
        if alike and first.verdict and not first.errors and _same_history(*states):
            hook = replace(hook, effects=first.verdict.effects)
        return [first, self._decide(draft, hook, states[1], away)]

    def states_after(self, states: list[bytes], decisions: list[Decision]) -> list[bytes]:
        return list(map(self._after, self.callers, states, decisions))

    def state_after(self, state: bytes) -> bytes:
        """Under the published policy alone."""
        caller = self.callers[0]
        return self._after(caller, state, self._decide(caller, self.hook, state))

    def _after(self, caller: Caller, state: bytes, decision: Decision) -> bytes:
        state, answer = self._changed(state, decision), decision.answer.outcome
        # The agent would have sent it again, where in fact it had no need to.
        if answer.stops and is_transient(decision.record.rule) and self.record.answer != answer:
            state = self._changed(state, self._decide(caller, self.hook, state))
        if showed_a_secret(self.record):
            session = unpack(Session, state)
            session.mark(SECRET_READ)
            state = pack(session)
        return state

    def _decide(self, caller: Caller, hook: Hook, state: bytes, away: bool = False) -> Decision:
        stored = {self.keys[0]: state} if self.keys[0] else {}
        return decide(caller, hook, State(self.keys, stored, self.results, away), self.now)

    def _changed(self, state: bytes, decision: Decision) -> bytes:
        return decision.changes.get(self.keys[0], (state, state))[1]


def _same_history(one: bytes, other: bytes) -> bool:
    return one == other or unpack(Session, one).history == unpack(Session, other).history


def _having_read(state: bytes, paths: list[str]) -> bytes:
    session = unpack(Session, state)
    for path in paths:
        session.flag(path, SEEN)
    return pack(session)


def _content(decision: Decision) -> dict[str, Any]:
    return msgspec.json.decode(decision.record.payload, type=dict[str, Any])


def _verdict(decision: Decision) -> Verdict:
    return decision.verdict or verdict_of()


def _strictest(verdict: Verdict, left_out: Collection[str]) -> tuple[Outcome, str]:
    """Rules in dry run count, as they do once it ends."""
    hit = min(
        (hit for hit in verdict.hits if hit.rule not in left_out),
        key=lambda hit: hit.outcome.rank,
        default=None,
    )
    return (hit.outcome, hit.rule) if hit else (Outcome.PASS, "")
