"""Judges one recorded call under the published policy and under the draft.

The recorded verdict is not what the draft is compared with: it may come from an older policy, and
the difference would then be blamed on the draft.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec

from approvals.decision.decide import decide
from approvals.decision.inputs import Hook, State
from approvals.decision.outcome import verdict_of
from approvals.simulation.sessions import caller_under, having_read, hook_for
from audit.ingest.entries import now_us
from policies.engine.effects import Access
from policies.engine.rules import PolicySet, effects_under
from policies.engine.verdicts import NoteKind, Outcome, Verdict
from policies.packs.checks import CHECKS
from policies.replay.calls import call_of
from policies.replay.models import Result
from policies.sets.compiled import PolicySource

Kind = Result.Kind
_MASK = b"[redacted:"


class Difference(NamedTuple):
    kind: Kind
    rule: str = ""
    published: str = ""
    draft: str = ""


class Comparison:
    """One team's two policies. `sets` are the published and the draft form of the set."""

    def __init__(self, published: PolicySource, draft: PolicySource, sets: list[PolicySet]) -> None:
        self.callers = caller_under(published), caller_under(draft)
        self.policies = [caller.policy for caller in self.callers]
        rules = [active.rule for policy in self.policies for active in policy.rules]
        named = [lock.pattern for one in sets for lock in one.locks]
        named += [tuning.target.pattern for one in sets for tuning in one.tunings]
        #: The rules that the set holds, tunes or locks.
        self.touched = {rule.id for one in sets for rule in one.rules}
        self.touched |= {rule.id for rule in rules if any(map(rule.is_named_by, named))}

    def changed_checks(self) -> set[str]:
        before, after = (
            {one.id: (one.on, one.effect, one.settings) for one in policy.rules if one.rule.check}
            for policy in self.policies
        )
        return {rule for rule in before if before[rule] != after[rule]}

    def difference(
        self, tool: str, client: str, workspace: str, rule: str, content: Mapping[str, Any]
    ) -> Difference | None:
        """None if the verdict stays. `rule` is the one that decided the call at the time."""
        if "input" not in content:
            return Difference(Kind.NO_TEXT)
        if "input" in content.get("clipped", ()):
            return Difference(Kind.CLIPPED)
        call = call_of(tool, client, workspace, content)
        if _MASK in msgspec.json.encode([tool, call.input, call.cwd, workspace]):
            return Difference(Kind.REDACTED)
        if rule in CHECKS:
            return Difference(Kind.STATEFUL, rule)

        hook = hook_for(call)
        published, draft = self.policies
        effects = effects_under(draft, call)
        # One reading serves both policies, unless they declare different wrappers.
        if published.wrappers(call) == draft.wrappers(call):
            hook.effects = effects
        fresh = having_read(self.callers[0], hook, ())
        verdicts = self._verdicts(hook, State(fresh.keys, away=True))
        notes = (note for verdict in verdicts for note in verdict.notes)
        if aside := {note.rule for note in notes if note.kind is NoteKind.STEPPED_ASIDE} - CHECKS:
            if unknown := aside & {rule, *self.touched}:
                return Difference(Kind.STATEFUL, min(unknown))
            # The draft leaves these rules alone, and they did not decide the call at the time.
            verdicts = self._verdicts(hook, fresh)
        found = _between(*verdicts)
        # Whether a written file existed is known from what the session had read.
        if written := [one.path for one in effects.paths if one.access is Access.WRITE]:
            state = having_read(self.callers[0], hook, written)
            otherwise = _between(*self._verdicts(hook, state))
            if otherwise != found and (either := found or otherwise):
                return Difference(Kind.STATEFUL, either.rule)
        return found

    def _verdicts(self, hook: Hook, state: State) -> list[Verdict]:
        now = now_us()
        return [decide(caller, hook, state, now).verdict or verdict_of() for caller in self.callers]


def _between(published: Verdict, draft: Verdict) -> Difference | None:
    if not (published.hits or draft.hits):
        return None
    (before, old_rule), (after, new_rule) = _strictest(published), _strictest(draft)
    if before is after:
        return None
    # `allow` ranks above `pass` when rules compete, but it is the one that lets more happen.
    looser = after is Outcome.ALLOW or (before is not Outcome.ALLOW and after.rank > before.rank)
    rule = new_rule if after.rank < before.rank else old_rule
    return Difference(Kind.LOOSER if looser else Kind.STRICTER, rule, before.value, after.value)


def _strictest(verdict: Verdict) -> tuple[Outcome, str]:
    """Rules in dry run count, as they do once it ends. Checks on the session cannot be replayed."""
    hit = min(
        (hit for hit in verdict.hits if hit.rule not in CHECKS),
        key=lambda hit: hit.outcome.rank,
        default=None,
    )
    return (hit.outcome, hit.rule) if hit else (Outcome.PASS, "")
