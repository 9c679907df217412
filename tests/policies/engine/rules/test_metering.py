"""All rules together do bounded work on a call, and what they cannot finish is denied."""

import gc
import weakref

import pytest

from policies.engine.calls import Call, Exemption, SessionView
from policies.engine.rules import (
    Layer,
    Meter,
    PolicyError,
    TeamSettings,
    check_policy_set,
    checking,
    compile_policy,
    evaluate,
    load_policy_set,
)
from policies.engine.rules.metering import CALL_LIMIT, STEP

LITTLE = 3000 * STEP
CONDITION = "match: {command: git add}, when: 'command.args.exists(a, a == \"secret#\")'"


def rules(count, keys=CONDITION, more="", effect="deny"):
    rows = (f"{{id: r#, effect: {effect}, {keys}}}".replace("#", str(n)) for n in range(count))
    return load_policy_set(f"name: big\nrules: [{','.join(rows)}]\n{more}")


def script(count, line="git add f#", last="ls"):
    return "\n".join([*(line.replace("#", str(n)) for n in range(count)), last])


def judged(layers, command, meter=None, exemptions=(), **settings):
    policy = compile_policy([], layers, TeamSettings(**settings))
    call = Call("Bash", {"command": command}, "/app")
    return evaluate(policy, call, SessionView(exemptions=exemptions), meter)


@pytest.mark.fault
def test_a_hundred_commands_are_judged_under_two_thousand_conditions():
    verdict = judged([Layer(rules(2000))], script(99, last="git add secret1999"))
    assert [(hit.rule, hit.matched) for hit in verdict.hits] == [("r1999", "git add secret1999")]


def test_padding_gets_no_call_past_a_condition():
    layers = [Layer(rules(1))]
    assert judged(layers, script(3000)).outcome == "pass"
    assert judged(layers, script(3000, last="git add secret0")).binding.matched == "git add secret0"


@pytest.mark.parametrize(
    ("keys", "command"),
    [
        (CONDITION, script(100)),
        ("match: {command: git}, when: 'script.matches(\"x#\") || false'", "git " + "a" * 90_000),
        ("match: {command: git add, args: s#}", script(100)),
        ("match: {args: s#}", "echo " + "a " * 500),
        ("match: {command: git ** s#*}", "git " + "a " * 500),
        ("match: {command: git, operands: s#}", "git " + "a " * 100),
        ("match: {command: git add}, unless: [{host: h#}, {command: git}]", script(100)),
        ("match: {writes: ['**', '!f*', '!s#']}", script(100, "touch f#")),
        ("match: {script: s#}", "echo " + "a" * 200_000),
        ("match: {arguments: {command: s#}}", "echo " + "a" * 200_000),
    ],
    ids=lambda text: text[:40],
)
def test_every_kind_of_rule_pays_by_the_size_of_the_call(keys, command):
    layers = [Layer(rules(40, keys))]
    assert judged(layers, "git add f", Meter(LITTLE)).outcome == "pass"
    assert judged(layers, command).outcome == "pass"
    assert judged(layers, command, Meter(LITTLE)).binding.rule == "gate.cost"


def test_sets_share_the_meter_even_where_no_rule_comes_into_question():
    layers = [Layer(rules(1, "match: {command: other}")) for _ in range(40)]
    assert not judged(layers[:1], script(100), Meter(LITTLE)).cut_off
    assert judged(layers, script(100), Meter(LITTLE)).cut_off


def test_exceptions_that_cannot_all_be_tried_excuse_nothing():
    layers = [Layer(rules(1, "match: {command: git add}"))]
    granted = [Exemption(str(n), "r0", f"git add f{n}", "") for n in range(20)]
    assert judged(layers, script(20), exemptions=granted).outcome == "pass"
    verdict = judged(layers, script(20), Meter(LITTLE), granted)
    assert (verdict.binding.rule, verdict.exempted) == ("gate.cost", [])


def test_only_a_dry_run_without_locks_lets_an_unfinished_call_through():
    def stops(*layers, **settings):
        verdict = judged(layers, script(100), Meter(LITTLE), **settings)
        assert verdict.lead.rule == "gate.cost"
        return verdict.lead.enforced

    costly, lock = rules(40), rules(1, "match: {command: other}", "lock: [r0]")
    assert stops(Layer(costly), on_error="pass")
    assert not stops(Layer(costly), dry_run=True)
    assert not stops(Layer(costly, dry_run=True), Layer(lock))
    assert not stops(Layer(costly), Layer(lock, baseline=True), dry_run=True)
    assert stops(Layer(costly, baseline=True), Layer(lock, baseline=True), dry_run=True)


def test_what_was_found_before_the_cut_off_still_denies_but_never_allows():
    def outcomes(effect):
        layers = [Layer(rules(1, "match: {tool: bash}", effect=effect)), Layer(rules(40))]
        return [(hit.rule, hit.outcome) for hit in judged(layers, script(100), Meter(LITTLE)).hits]

    assert outcomes("deny") == [("r0", "deny"), ("gate.cost", "deny")]
    assert outcomes("allow") == [("gate.cost", "deny")]


def test_interrupted_work_stops_at_once():
    meter = Meter(interrupted=lambda: True)
    assert judged([Layer(rules(40))], script(100), meter).cut_off
    assert CALL_LIMIT - meter.left < 500 * STEP


def test_conditions_that_share_inputs_keep_their_own_settings_and_subjects():
    keys = "settings: {name: f#}, match: {command: git add}, when: 'settings.name in command.args'"
    hits = judged([Layer(rules(3, keys))], "git add f2; git add f0").hits
    assert [(hit.rule, hit.matched) for hit in hits] == [("r0", "git add f0"), ("r2", "git add f2")]
    keys = "match: {writes: '**'}, when: 'path.endsWith(\"f#\") && command.program == \"touch\"'"
    assert [hit.rule for hit in judged([Layer(rules(3, keys))], "touch f2 f0").hits] == ["r0", "r2"]


def test_shared_inputs_do_not_outlive_the_call():
    def interrupted():
        return False

    alive = weakref.ref(interrupted)
    judged([Layer(rules(2))], script(2), Meter(interrupted=interrupted))
    del interrupted
    gc.collect()
    assert alive() is None


def test_a_sets_tests_are_bounded_each_and_together(monkeypatch):
    test = f"{{expect: pass, shell: '{'; '.join(['git add f'] * 100)}'}}"
    policy_set = rules(40, f"{CONDITION}, tests: [{test}]")
    monkeypatch.setattr(checking, "TESTS_LIMIT", LITTLE)
    with pytest.raises(PolicyError, match="too much work together"):
        check_policy_set(policy_set, [])
    monkeypatch.undo()
    monkeypatch.setattr(checking, "Meter", lambda: Meter(LITTLE))
    monkeypatch.setattr(checking, "CALL_LIMIT", LITTLE)
    with pytest.raises(PolicyError, match="more work than one call may have"):
        check_policy_set(policy_set, [])


def test_a_set_for_some_workspaces_is_indexed_before_its_first_call(monkeypatch):
    policy = compile_policy([], [Layer(rules(1), workspace_glob="/app")], TeamSettings())
    monkeypatch.setattr("policies.engine.rules.index.Index", None)
    call = Call("Bash", {"command": "git add secret0"}, "/app")
    assert evaluate(policy, call, SessionView()).binding.rule == "r0"
