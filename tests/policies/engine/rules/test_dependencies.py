"""A lock holds all that its rule depends on."""

import pytest

from policies.engine.calls import Call, SessionView
from policies.engine.rules import (
    Layer,
    Profile,
    TeamSettings,
    compile_policy,
    evaluate,
    load_policy_set,
)
from policies.packs import builtin_sets

ALL_OFF = TeamSettings(Profile.MINIMAL, disabled=("*",), trial=("*",), dry_run=True)
MARKERS = """
  - {id: first, mark: one, match: {command: first}}
  - {id: second, mark: two, match: {command: second, marks: one}}
  - {id: other, mark: three, match: {command: other}}
"""


def policy(fields, team="", more=""):
    base = f"name: base\n{more}\nrules:{MARKERS}  - {{id: r, effect: deny, locked: true, {fields}}}"
    layers = [
        Layer(load_policy_set(base), baseline=True),
        Layer(load_policy_set(f"name: t\n{team}")),
    ]
    return compile_policy(builtin_sets(), layers, ALL_OFF)


def denied(policy, command, **session):
    verdict = evaluate(
        policy, Call("Bash", {"command": command}, "/r", "/r"), SessionView(**session)
    )
    return bool(verdict.binding) and verdict.binding.outcome == "deny"


@pytest.mark.parametrize(
    ("fields", "held"),
    [
        ("match: {command: x}", ""),
        ("match: {marks: two}", "first second"),
        ("match: {marks: ONE|thr*}", "first other"),
        ("match: {marks: analysis.injection}", "analysis.injection"),
        ("match: {marks: secret-read}", "analysis.secret"),
        ("match: {command: x}, unless: {marks: three}", "other"),
        ("""match: {command: x}, when: '"one" in session.marks'""", "first"),
        ("""match: {command: x}, when: 'session.marks.exists(m, m == "three")'""", "other"),
        ("match: {command: x}, when: session.usage.total_tokens > 1", ""),
    ],
)
def test_what_a_locked_rule_goes_by_is_enforced_and_nothing_else(fields, held):
    enforced = {one.id: one.needed_by for one in policy(fields).rules if one.enforced}
    assert enforced == {"r": ""} | dict.fromkeys([*held.split(), "shell.over-limit"], "r")


def test_a_condition_that_may_read_any_mark_holds_every_rule_that_sets_one():
    rules = policy("match: {command: x}, when: size(session.marks) > 1").rules
    assert {"first", "other", "analysis.probing"} <= {one.id for one in rules if one.enforced}


def test_a_check_holds_the_one_that_it_is_built_on():
    assert policy("match: {command: x}", more="lock: [memory.restore]").active("memory.save").locked


def test_a_team_cannot_tune_away_the_rule_that_sets_the_mark():
    tuned = policy("match: {command: x, marks: two}", "tune: {first: {unless: {command: first}}}")
    assert denied(tuned, "first; second; x") and not denied(tuned, "second; x")


@pytest.mark.parametrize(
    ("excuse", "more"),
    [
        ("unless: {marks: fine}", ""),
        ("""when: '!("fine" in session.marks)'""", ""),
        ("", "tune: {r: {unless: {marks: fine}}}"),
    ],
)
def test_a_team_cannot_set_a_mark_that_excuses_a_locked_rule(excuse, more):
    team = "rules: [{id: mine, mark: fine, match: {command: y}}]"
    layers = policy(f"match: {{command: x}}, {excuse}", team, more).scope("").indexes[1:]
    enforcing = compile_policy(builtin_sets(), [layer for layer, _ in layers], TeamSettings())
    assert denied(enforcing, "y; x") and not denied(enforcing, "x", marks=["fine"])


def test_a_team_cannot_hide_a_program_by_calling_it_a_wrapper():
    fields, call = (
        "match: {action: change, target: production}",
        "kustomize build overlays/production",
    )
    assert denied(policy(fields), call) and denied(policy(fields, "wrappers: [kustomize]"), call)


def test_a_call_that_is_too_deep_to_read_gets_past_no_lock():
    assert denied(policy("match: {command: x}"), "echo " + "$(" * 40 + "x" + ")" * 40)


def test_a_findings_mark_counts_while_session_state_is_away():
    locked = policy("match: {marks: analysis.injection}")
    assert denied(locked, "ls", marks=["analysis.injection"], available=False)
    assert not denied(locked, "ls", available=False)
