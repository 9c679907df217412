"""What must hold before a set is published: its references resolve, and its tests pass."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from policies.engine.calls import Call, SessionView
from policies.engine.effects import Action, Target
from policies.engine.paths import Place
from policies.engine.rules.evaluation import evaluate
from policies.engine.rules.index import Index
from policies.engine.rules.metering import CALL_LIMIT, Meter, OutOfWork
from policies.engine.rules.model import (
    RULES_VERSION,
    Example,
    Layer,
    PolicySet,
    Profile,
    Rule,
    TeamSettings,
    Tuning,
    same_type,
)
from policies.engine.rules.playing import play
from policies.engine.rules.policy import Policy, compile_policy
from policies.engine.rules.problems import PolicyError, Problem, suggestion
from policies.engine.rules.tracing import shorten
from policies.engine.verdicts import NoteKind, Outcome, Verdict

#: What all the tests of one set may spend together.
TESTS_LIMIT = 10 * CALL_LIMIT


def unknown_rule_ids(patterns: Iterable[str], sets: Iterable[PolicySet]) -> list[str]:
    """One message for each id, alias or glob that names no rule."""
    rules = [rule for policy_set in sets for rule in policy_set.rules]
    names = [name for rule in rules for name in (rule.id, *rule.aliases)]
    names += [f"{rule.id.partition('.')[0]}.*" for rule in rules if "." in rule.id]
    return [
        f"No rule has the id `{pattern}`.{suggestion(pattern, names)}"
        for pattern in patterns
        if not any(rule.is_named_by(pattern) for rule in rules)
    ]


def check_policy_set(
    policy_set: PolicySet,
    known: Iterable[PolicySet],
    accepted: int = RULES_VERSION,
    secret_patterns: Sequence[str] = (),
) -> None:
    """Built-in rules newer than `accepted` stop nothing in the set's tests, as at the gate."""
    others = [other for other in known if other is not policy_set]
    sets = [policy_set, *others]
    problems = [
        Problem(reference.line, message)
        for reference in (*policy_set.locks, *(tuning.target for tuning in policy_set.tunings))
        for message in unknown_rule_ids([reference.pattern], sets)
    ]
    for tuning in policy_set.tunings:
        problems += [Problem(tuning.target.line, text) for text in _tuning_faults(tuning, sets)]
    builtin = [other for other in others if other.builtin]
    runner = _Runner([each for each in sets if each.builtin], tuple(secret_patterns))
    problems += _rule_test_faults(policy_set, others, runner)
    problems += _tool_test_faults(policy_set, builtin, runner)
    unaccepted = {rule.id for each in builtin for rule in each.rules if rule.since > accepted}
    for test in policy_set.tests:
        settings = TeamSettings(test.profile or Profile.STANDARD, accepted=accepted)
        verdict = runner.run(compile_policy(builtin, [Layer(policy_set)], settings), test)
        verdict = replace(verdict, hits=[hit for hit in verdict.hits if hit.rule not in unaccepted])
        problems += _mismatch(test, "the set", verdict.outcome, verdict)
    if problems:
        raise PolicyError(problems)


def _tuning_faults(tuning: Tuning, sets: Sequence[PolicySet]) -> Iterator[str]:
    target = tuning.target.pattern
    rules = [rule for each in sets for rule in each.rules if rule.is_named_by(target)]
    if not rules:
        return
    if all(rule.effect is Outcome.ALLOW for rule in rules):
        yield f"`{target}` is an allow rule, which cannot be tuned."
    if tuning.unless and all(rule.check for rule in rules):
        yield f"`{target}` is decided in code and takes no `unless`. Change its settings."
    defaults = {name: values for rule in rules for name, values in rule.settings.items()}
    for name, values in tuning.settings.items():
        if name not in defaults:
            yield f"`{target}` has no setting `{name}`.{suggestion(name, defaults)}"
            continue
        default = next(iter(defaults[name].values()))
        if not all(same_type(value, default) for value in values.values()):
            shown = list(default) if isinstance(default, tuple) else default
            yield f"The setting `{name}` takes a value like `{shown}`."


def _tool_test_faults(
    policy_set: PolicySet, builtin: Sequence[PolicySet], runner: "_Runner"
) -> Iterator[Problem]:
    tests = [test for tool in policy_set.tools for test in tool.tests]
    if not tests:
        return
    if policy_set.builtin:
        policy = compile_policy([*builtin, policy_set], [], TeamSettings())
    else:
        policy = compile_policy(builtin, [Layer(policy_set)], TeamSettings())
    for test in tests:
        verdict = runner.run(policy, Example(test.line, test.call, test.expect))
        got = [
            each.target if isinstance(test.expect, Target) else each.action
            for each in verdict.actions
        ]
        harmless = test.expect in (Action.READ, Action.CHANGE)
        if (
            any(each.action.harmful for each in verdict.actions)
            if harmless
            else test.expect not in got
        ):
            call = shorten(verdict.effects.script or test.call.tool, 120)
            found = ", ".join(dict.fromkeys(got)) or "no action"
            text = (
                f"A test under `tools` does not hold: `{call}` expected {test.expect}, got {found}."
            )
            yield Problem(test.line, text)


def _rule_test_faults(
    policy_set: PolicySet, others: Sequence[PolicySet], runner: "_Runner"
) -> Iterator[Problem]:
    """Run each rule's tests against that rule alone. Another rule's hit does not count."""
    if not any(rule.tests for rule in policy_set.rules):
        return
    # The rules see the catalogue and the set's own declarations, but no other rule and no tuning.
    catalogues = [
        replace(each, rules=()) for each in others if each.builtin and (each.tools or each.detector)
    ]
    declared = Layer(replace(policy_set, rules=(), locks=(), tunings=()), baseline=True)
    index = Index((*catalogues, policy_set))
    layers = [] if policy_set.builtin else [declared]
    policies = {profile: Policy(index, layers, TeamSettings(profile)) for profile in Profile}
    for rule in policy_set.rules:
        for test in rule.tests:
            verdict = runner.run(policies[test.profile or _usual_profile(rule)], test)
            own = replace(
                verdict,
                hits=[hit for hit in verdict.hits if hit.rule == rule.id],
                notes=[note for note in verdict.notes if note.rule == rule.id],
                marks=[mark for mark in verdict.marks if mark.rule == rule.id],
            )
            got = "mark" if own.marks and not own.hits else own.outcome
            yield from _mismatch(test, f"`{rule.id}`", got, own)


def _usual_profile(rule: Rule) -> Profile:
    order = (Profile.STANDARD, Profile.STRICT, Profile.MINIMAL)
    return next(profile for profile in order if profile in rule.profiles)


class _Runner:
    """Runs each test as the gate would judge it, and bounds their work together too."""

    def __init__(self, builtin: Sequence[PolicySet], patterns: tuple[str, ...]) -> None:
        self._left, self._builtin, self._patterns = TESTS_LIMIT, builtin, patterns

    def run(self, policy: Policy, test: Example) -> Verdict:
        if self._left < 0:
            text = "The set's tests take too much work together. Split it into several sets."
            raise PolicyError([Problem(test.line, text)])
        place = Place.of(test.call.cwd, test.call.workspace)
        seen, meter = {place.resolve(path) for path in test.seen}, Meter()
        call, session = test.call, SessionView(seen, test.marks, test.recent, usage=test.usage)
        if test.before or test.context:
            call, session = self._play(policy, test, session)
        call = replace(call, secret_patterns=self._patterns, redacted=True)
        verdict = evaluate(policy, call, session, meter)
        self._left -= CALL_LIMIT - max(meter.left, 0)
        return verdict

    def _play(self, policy: Policy, test: Example, start: SessionView) -> tuple[Call, SessionView]:
        meter = Meter()
        try:
            played = play(
                policy, test.call, test.before, test.context, start, self._builtin, meter=meter
            )
        except OutOfWork:
            text = "The steps under `before` take too much work. Give the test fewer."
            raise PolicyError([Problem(test.line, text)]) from None
        self._left -= CALL_LIMIT - meter.left
        return played


def _mismatch(test: Example, owner: str, got: str, verdict: Verdict) -> list[Problem]:
    failed = verdict.cut_off or any(note.kind is NoteKind.FAILED for note in verdict.notes)
    in_general = {"stop": verdict.outcome.stops, "mark": verdict.marks}
    if not failed and in_general.get(test.expect, got == test.expect):
        return []
    call = shorten(verdict.effects.script or test.call.tool, 120)
    why = "".join(f" {note.text.rstrip('.')}." for note in verdict.notes[:3])
    if verdict.cut_off:
        why = " Checking it takes more work than one call may have."
    message = f"A test of {owner} does not hold: `{call}` expected {test.expect}, got {got}.{why}"
    return [Problem(test.line, message)]
