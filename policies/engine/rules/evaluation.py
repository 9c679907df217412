"""A policy and a call in, a verdict out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from policies.engine.calls import Call, Exemption, SessionView
from policies.engine.effects import Effects
from policies.engine.reading import read_effects
from policies.engine.rules.allowing import uncovered
from policies.engine.rules.exemptions import granted_for, with_exemptions
from policies.engine.rules.matching import Clause, Scene, SessionAway, Subject, unexcused
from policies.engine.rules.policy import ActiveRule, Policy
from policies.engine.rules.tracing import describe
from policies.engine.verdicts import Note, Outcome, Verdict

_Candidates = Sequence[tuple[Clause, Sequence[Subject]]]
_Allowed = list[tuple[ActiveRule, list[tuple[Clause, Subject]]]]


def evaluate(policy: Policy, call: Call, session: SessionView) -> Verdict:
    return judge(policy, call, read_effects(call), session)


def judge(policy: Policy, call: Call, effects: Effects, session: SessionView) -> Verdict:
    verdict = Verdict(effects)
    scope = policy.scope(effects.place.workspace)
    allowed: _Allowed = []
    in_doubt = False
    for layer, index in scope.indexes:
        scene = Scene(call, effects, session, index.names, scope.guards)
        for rule, candidates in index.candidates(scene).items():
            active = scope.resolve(rule, layer)
            if not active.on:
                continue
            finding = _Finding(active, scene)
            try:
                matches = finding.matches(candidates)
                if active.effect is Outcome.ALLOW:
                    if subjects := list(matches):
                        allowed.append((active, subjects))
                elif first := next(matches, None):
                    _record_match(verdict, active, scene, candidates, first[1])
                    continue
            except Exception as error:  # One rule's fault must not cancel another's denial.
                _record_fault(verdict, active, error, policy.settings.on_error)
                finding.undecided = True
            if finding.note:
                verdict.notes.append(Note(rule.id, finding.note))
            in_doubt |= finding.undecided and active.effect.stops and active.enforced
    if allowed and not in_doubt:
        _record_allowed(verdict, allowed)
    return verdict


class _Finding:
    """One rule tried on one call."""

    def __init__(self, active: ActiveRule, scene: Scene) -> None:
        self.active, self.scene = active, scene
        #: Why something that matched was let go.
        self.note = ""
        self.undecided = False

    def matches(self, candidates: _Candidates) -> Iterator[tuple[Clause, Subject]]:
        for clause, likely in candidates:
            try:
                for subject in self._subjects(clause, likely):
                    yield clause, subject
            except SessionAway:
                self.note = "Stepped aside: the session's state is not available."
                self.undecided = True

    def _subjects(self, clause: Clause, likely: Sequence[Subject]) -> Iterator[Subject]:
        active, scene = self.active, self.scene
        groups = clause.subjects(scene, likely)
        if groups and active.unless:
            matched = groups[0][0]
            groups = [list(unexcused(group, active.unless, scene)) for group in groups]
            if not all(groups):
                self.note = f"`unless` holds for {describe(matched)}"
                return
        if not groups:
            return
        holds = active.rule.when.bind(scene, active.settings) if active.rule.when else None
        for subject in (subject for group in groups for subject in group):
            if holds is None or holds(subject):
                yield subject
            elif not self.note:
                self.note = f"`when` is false for {describe(subject)}"


def _record_match(
    verdict: Verdict, active: ActiveRule, scene: Scene, candidates: _Candidates, first: Subject
) -> None:
    def left_by(exemptions: Sequence[Exemption]) -> Subject | None:
        finding = _Finding(with_exemptions(active, exemptions), scene)
        return next((subject for _, subject in finding.matches(candidates)), None)

    granted = granted_for(active, scene.session.exemptions)
    try:
        left = left_by(granted) if granted else first
        if left is None:
            # Uses are counted, so keep only those that the call cannot do without.
            for spare in granted[::-1]:
                if left_by(others := [each for each in granted if each is not spare]) is None:
                    granted = others
    except Exception as error:  # A faulty exemption excuses nothing.
        verdict.notes.append(Note(active.id, _failure(error)))
        left = first
    if left is not None:
        _record_hit(verdict, active, describe(left))
        return
    verdict.notes.append(Note(active.id, f"An exception covers {describe(first)}"))
    verdict.exempted += [each.id for each in granted if each.id not in verdict.exempted]


def _record_hit(verdict: Verdict, active: ActiveRule, matched: str) -> None:
    hit = active.hit(matched)
    verdict.hits.append(hit)
    if active.trial_effect:
        verdict.hits.append(replace(hit, outcome=active.trial_effect, enforced=False))


def _failure(error: Exception) -> str:
    cause = str(error).partition("\n")[0]
    return f"Failed with {type(error).__name__}" + (f": {cause}" if len(cause) < 200 else "")


def _record_fault(verdict: Verdict, active: ActiveRule, error: Exception, on_error: str) -> None:
    verdict.notes.append(Note(active.id, _failure(error)))
    if active.effect.stops and (active.locked or on_error == "deny"):
        verdict.hits.append(
            active.hit(
                reason="This rule could not be checked, and the policy then stops the call.",
                instead="Try a smaller or simpler call, or tell the user that the rule failed.",
                outcome=Outcome.DENY,
            )
        )


def _record_allowed(verdict: Verdict, allowed: _Allowed) -> None:
    """A rule in dry run may show what it would allow, but never completes another's cover."""
    left_out = None
    for rules in ([entry for entry in allowed if entry[0].enforced], allowed):
        if not rules:
            continue
        left_out = uncovered(verdict.effects, [pair for _, pairs in rules for pair in pairs])
        if left_out is None:
            enforced = all(active.enforced for active, _ in rules)
            verdict.hits += [
                replace(active.hit(describe(pairs[0][1])), enforced=enforced)
                for active, pairs in rules
            ]
            return
    if left_out is not None:
        text = f"Allows only part of the call, and not {describe(left_out)}"
        verdict.notes += [Note(active.id, text) for active, _ in allowed]
