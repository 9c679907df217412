"""A policy and a call in, a verdict out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from policies.engine.calls import Call, Exemption, SessionView
from policies.engine.effects import ActionEffect, Basis, Effects
from policies.engine.outbound import disclosures_of
from policies.engine.reading import read_effects
from policies.engine.rules.allowing import uncovered
from policies.engine.rules.conditions import Overrun
from policies.engine.rules.exemptions import granted_for, with_exemptions
from policies.engine.rules.fallback import left_to_fallback
from policies.engine.rules.marking import follow_marks
from policies.engine.rules.matching import (
    Clause,
    Scene,
    SessionAway,
    Subject,
    command_of,
    unexcused,
)
from policies.engine.rules.metering import STEP, Meter, OutOfWork
from policies.engine.rules.model import Layer
from policies.engine.rules.policy import ActiveRule, Policy, Scope
from policies.engine.rules.readings import Readings
from policies.engine.rules.repo_globs import UNSURE, is_unknown
from policies.engine.rules.tracing import describe
from policies.engine.verdicts import Hit, Mark, Note, NoteKind, Outcome, Verdict

_Candidates = Sequence[tuple[Clause, Sequence[Subject]]]
_Allowed = list[tuple[ActiveRule, list[tuple[Clause, Subject]]]]

#: The rule id under which a call is denied when its meter runs out.
CUT_OFF_RULE = "gate.cost"
#: Each hit is later redacted, recorded and put into words, which costs more than finding it.
_COST_OF_A_HIT = 40 * STEP


def evaluate(
    policy: Policy, call: Call, session: SessionView, meter: Meter | None = None
) -> Verdict:
    return judge(policy, call, effects_under(policy, call), session, meter)


def effects_under(policy: Policy, call: Call) -> Effects:
    """What the call would do, seen through the wrappers that the policy declares."""
    return read_effects(call, policy.wrappers(call))


def judge(
    policy: Policy, call: Call, effects: Effects, session: SessionView, meter: Meter | None = None
) -> Verdict:
    """Judge a call. One that uses up the meter is denied, so padding cannot get past a rule."""
    meter = meter or Meter()
    verdict = _judge_reading(policy, call, effects, session, meter)
    doubted = policy.doubted_wrappers
    if doubted and not verdict.cut_off and any(one.program in doubted for one in effects.commands):
        # A wrapper is not judged by its own words, so calling a program one could hide it.
        plain = read_effects(call, policy.baseline_wrappers)
        _add_locked(verdict, _judge_reading(policy, call, plain, session, meter), policy)
    return verdict


def _add_locked(verdict: Verdict, other: Verdict, policy: Policy) -> None:
    """Adds what the locked rules found in another reading of the call."""
    known = {(hit.source, hit.rule, hit.outcome) for hit in verdict.hits}
    verdict.hits += [
        hit
        for hit in other.hits
        if (hit.locked and hit.outcome is not Outcome.ALLOW) or hit.rule == CUT_OFF_RULE
        if (hit.source, hit.rule, hit.outcome) not in known
    ]
    verdict.cut_off = other.cut_off
    verdict.exempted += [one for one in other.exempted if one not in verdict.exempted]
    locked = {rule.id for rule in policy.locks.rules} if other.marks else set()
    locked -= {mark.rule for mark in verdict.marks}
    marks = [mark for mark in other.marks if mark.rule in locked]
    verdict.marks += marks
    verdict.notes += [mark.note for mark in marks]


def _judge_reading(
    policy: Policy, call: Call, effects: Effects, session: SessionView, meter: Meter
) -> Verdict:
    verdict = _try_rules(policy, call, effects, session, meter)
    if verdict.marks:
        if not verdict.cut_off:
            follow_marks(verdict, session, partial(_try_rules, policy, call, meter=meter))
        verdict.notes += [mark.note for mark in verdict.marks]
    return verdict


def _try_rules(
    policy: Policy, call: Call, effects: Effects, session: SessionView, meter: Meter
) -> Verdict:
    verdict = Verdict(effects)
    scope = policy.scope(effects.place.workspace, call.history.repos)
    allowed: _Allowed = []
    in_doubt = _find_disclosures(verdict, scope, call, meter)
    effects = verdict.effects
    readings = Readings(verdict, scope, meter)
    for at, (layer, index) in enumerate(scope.indexes):
        scene = Scene(call, effects, session, index.names, scope.guards, meter)
        try:
            scene.actions = actions = readings.of_layer(layer, index)
            found = index.candidates(scene)
            for rule, candidates in found.items():
                active = scope.resolve(rule, layer, meter)
                if not active.on:
                    continue
                own = scene
                if actions:
                    seen = readings.of_rule(active, layer, index)
                    if rule.fallback:
                        seen = left_to_fallback(active, seen, found, scene, verdict)
                    if len(seen) < len(actions):
                        own, candidates = _narrowed(scene, candidates, seen)
                if session.trial_marks and not active.enforced:
                    own = _on_trial(own)
                in_doubt |= _try_rule(verdict, allowed, active, own, candidates, scope, layer)
            if readings.faults:
                in_doubt |= not (layer and layer.dry_run)
                asking = [rule for rule in found if rule.when and rule.when.sees_actions]
                for rule in dict.fromkeys([*index.rules_on_actions, *asking]):
                    active = scope.resolve(rule, layer, meter)
                    if active.on and (error := readings.fault_of(active, layer, index)):
                        meter.spend(_COST_OF_A_HIT)
                        _stop_unchecked(verdict, active, error, scope.settings.on_error)
        except OutOfWork:
            enforced = any(scope.enforces(*untried) for untried in scope.indexes[at:])
            _record_cut_off(verdict, enforced)
            in_doubt |= enforced
            break
    if allowed and not in_doubt:
        _record_allowed(verdict, allowed)
    if policy.by_repo and verdict.hits and is_unknown(call.history.repos):
        limited = {layer.label for layer, _ in scope.indexes if layer and layer.repo_glob}
        verdict.notes += [Note(hit.rule, UNSURE) for hit in verdict.hits if hit.source in limited]
    return verdict


def _find_disclosures(verdict: Verdict, scope: Scope, call: Call, meter: Meter) -> bool:
    """Puts them into the verdict's own copy of the effects. True if the search failed."""
    effects = verdict.effects
    if not (scope.detector and scope.sought):
        return False
    try:
        found = disclosures_of(call, effects, scope.sought, scope.detector, meter.spend)
    except OutOfWork:
        return True  # The meter raises again at the first rule.
    except Exception as error:  # A fault here must not cancel another rule's denial.
        for layer, index in scope.indexes:
            for rule in index.rules:
                clauses = (one for one in rule.match if one.sought)
                tried = any(one.on_prompts if call.prompt else one.on_tools for one in clauses)
                if tried and (active := scope.resolve(rule, layer)).on:
                    failure = f"Failed with {type(error).__name__}"
                    verdict.notes.append(Note(rule.id, failure, NoteKind.FAILED))
                    _stop_unchecked(verdict, active, error, scope.settings.on_error)
        return True
    if found or effects.disclosures:
        verdict.effects = replace(effects, disclosures=found)
    return False


def _narrowed(
    scene: Scene, candidates: _Candidates, actions: list[ActionEffect]
) -> tuple[Scene, list[tuple[Clause, list[Subject]]]]:
    """The scene and the candidates without the other actions."""
    scene.meter.spend(STEP * (5 + len(actions)))
    own = Scene(
        scene.call, scene.effects, scene.session, scene.names, scene.guards, scene.meter, actions
    )
    return own, [
        (clause, [] if isinstance(next(iter(likely), None), ActionEffect) else list(likely))
        for clause, likely in candidates
    ]


def _on_trial(scene: Scene) -> Scene:
    """The scene with the marks that were set in dry run."""
    session = scene.session
    scene.meter.spend(STEP * (10 + len(session.marks) + len(session.trial_marks)))
    marks = [*session.marks, *session.trial_marks]
    return replace(scene, session=replace(session, marks=marks), memo={})


def _try_rule(
    verdict: Verdict,
    allowed: _Allowed,
    active: ActiveRule,
    scene: Scene,
    candidates: _Candidates,
    scope: Scope,
    layer: Layer | None,
) -> bool:
    """Records what the rule says. True if it might have stopped the call, but could not tell."""
    attempt = _Attempt(active, scene)
    try:
        matches = attempt.matches(candidates)
        if active.rule.mark:
            matches = iter(every := list(matches))
            if every:
                _record_mark(verdict, active, scene, every, scope.may_mark(active.rule.mark, layer))
        if active.effect is Outcome.ALLOW:
            if subjects := list(matches):
                scene.meter.spend(_COST_OF_A_HIT + STEP * len(subjects))
                allowed.append((active, subjects))
        elif first := next(matches, None):
            surest = _surest(active, first[1], matches)
            if active.effect is Outcome.PASS:  # no exception excuses a mark
                _record_hit(verdict, active, surest)
            else:
                _record_match(verdict, active, scene, candidates, surest)
            return False
    except Exception as error:  # One rule's fault must not cancel another's denial.
        scene.meter.spend(_COST_OF_A_HIT)  # This raises again if the fault was `OutOfWork`.
        _record_fault(verdict, active, error, scope.settings.on_error)
        attempt.undecided = True
    if attempt.note:
        verdict.notes.append(attempt.note)
    return attempt.undecided and active.effect.stops and active.enforced


def _is_guess(subject: Subject) -> bool:
    return isinstance(subject, ActionEffect) and subject.basis is Basis.GUESS


def _surest(active: ActiveRule, first: Subject, rest: Iterator[tuple[Clause, Subject]]) -> Subject:
    """A guess cannot deny, so it must not stand in front of a match that can."""
    if not _is_guess(first) or Outcome.DENY not in (active.effect, active.trial_effect):
        return first
    return next((subject for _, subject in rest if not _is_guess(subject)), first)


class _Attempt:
    """One rule tried on one call."""

    def __init__(self, active: ActiveRule, scene: Scene) -> None:
        self.active, self.scene = active, scene
        #: Why something that matched was let go.
        self.note: Note | None = None
        self.undecided = False

    def matches(self, candidates: _Candidates) -> Iterator[tuple[Clause, Subject]]:
        for clause, likely in candidates:
            try:
                for subject in self._subjects(clause, likely):
                    yield clause, subject
            except SessionAway:
                self.note = Note.stepped_aside(self.active.id)
                self.undecided = True

    def _subjects(self, clause: Clause, likely: Sequence[Subject]) -> Iterator[Subject]:
        active, scene = self.active, self.scene
        groups = clause.subjects(scene, likely)
        if groups and active.unless:
            matched = groups[0][0]
            groups = [list(unexcused(group, active.unless, scene)) for group in groups]
            if not all(groups):
                self.note = Note(active.id, f"`unless` holds for {describe(matched)}")
                return
        if not groups:
            return
        holds = active.rule.when.bind(scene, active.settings) if active.rule.when else None
        for subject in (subject for group in groups for subject in group):
            if holds is None or holds(subject):
                yield subject
            elif not self.note:
                self.note = Note(active.id, f"`when` is false for {describe(subject)}")


def _record_match(
    verdict: Verdict, active: ActiveRule, scene: Scene, candidates: _Candidates, first: Subject
) -> None:
    def left_by(exemptions: Sequence[Exemption]) -> Subject | None:
        attempt = _Attempt(with_exemptions(active, exemptions, scene.meter), scene)
        matches = attempt.matches(candidates)
        found = next(matches, None)
        return _surest(active, found[1], matches) if found else None

    scene.meter.spend(_COST_OF_A_HIT + 10 * len(scene.session.exemptions))
    granted = granted_for(active, scene.session.exemptions)
    try:
        left = left_by(granted) if granted else first
        if left is None:
            # Uses are counted, so keep only those that the call cannot do without.
            for spare in granted[::-1]:
                if left_by(others := [each for each in granted if each is not spare]) is None:
                    granted = others
    except Exception as error:  # A faulty exemption excuses nothing.
        scene.meter.spend(STEP)  # This raises again if the fault was `OutOfWork`.
        verdict.notes.append(Note(active.id, _failure(error), NoteKind.FAILED))
        left = first
    if left is not None:
        _record_hit(verdict, active, left)
        return
    verdict.notes.append(Note(active.id, f"An exception covers {describe(first)}"))
    verdict.exempted += [each.id for each in granted if each.id not in verdict.exempted]


def _record_mark(
    verdict: Verdict,
    active: ActiveRule,
    scene: Scene,
    matches: Sequence[tuple[Clause, Subject]],
    may: bool,
) -> None:
    commands, name = verdict.effects.commands, active.rule.mark
    scene.meter.spend(_COST_OF_A_HIT + STEP * (len(matches) + len(commands)))
    if not may:
        text = f"Cannot mark the session `{name}`: a more trusted set sets that mark."
        verdict.notes.append(Note(active.id, text))
        return
    matched = {command_of(subject) for _, subject in matches}
    place = next((at for at, one in enumerate(commands) if one in matched), len(commands))
    verdict.marks.append(Mark(name, active.id, active.enforced, place))


def _record_hit(verdict: Verdict, active: ActiveRule, subject: Subject) -> None:
    def capped(outcome: Outcome) -> Outcome:
        return Outcome.ASK if outcome is Outcome.DENY and _is_guess(subject) else outcome

    hit = active.hit(describe(subject), outcome=capped(active.effect))
    if hit.outcome is not Outcome.PASS:
        verdict.hits.append(hit)
    if active.trial_effect:
        verdict.hits.append(replace(hit, outcome=capped(active.trial_effect), enforced=False))


def _failure(error: Exception) -> str:
    cause = str(error).partition("\n")[0]
    return f"Failed with {type(error).__name__}" + (f": {cause}" if len(cause) < 200 else "")


def _record_fault(verdict: Verdict, active: ActiveRule, error: Exception, on_error: str) -> None:
    verdict.notes.append(Note(active.id, _failure(error), NoteKind.FAILED))
    _stop_unchecked(verdict, active, error, on_error)


def _stop_unchecked(verdict: Verdict, active: ActiveRule, error: Exception, on_error: str) -> None:
    # An agent can make a call too large at will, so that is never a way past the rule.
    matters = active.effect.stops or active.rule.mark
    if matters and (active.locked or on_error == "deny" or isinstance(error, Overrun)):
        verdict.hits.append(
            active.hit(
                reason="This rule could not be checked, and the policy then stops the call.",
                instead="Try a smaller or simpler call, or tell the user that the rule failed.",
                outcome=Outcome.DENY,
            )
        )


def _record_cut_off(verdict: Verdict, enforced: bool) -> None:
    verdict.cut_off = True
    verdict.hits.append(
        Hit(
            CUT_OFF_RULE,
            Outcome.DENY,
            "Checking this call against all of the team's rules takes too much work.",
            instead="Split it into smaller calls. If a small one is denied too, tell the user.",
            enforced=enforced,
        )
    )


def _record_allowed(verdict: Verdict, allowed: _Allowed) -> None:
    """Record `allow` hits if they cover the whole call. Dry-run rules never help enforced ones."""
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
