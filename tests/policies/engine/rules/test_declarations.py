import pytest

from policies.engine.calls import Call, Exemption, SessionView
from policies.engine.rules import (
    Layer,
    PolicyError,
    TeamSettings,
    check_policy_set,
    compile_policy,
    evaluate,
    load_policy_set,
)
from policies.packs import builtin_sets

PURGE = "zorp tenants purge --env prod"
HARMLESS = "tools: [{name: zorp, otherwise: read}]"
DROP = "psql -h db.example.com -c 'drop table users'"


def layer(text, **how):
    return Layer(load_policy_set(f"name: set\n{text}"), **how)


def hits(command, *layers, exemptions=(), **settings):
    policy = compile_policy(builtin_sets(), layers, TeamSettings(**settings))
    call = Call("Bash", {"command": command}, "/home/dev/project")
    verdict = evaluate(policy, call, SessionView(exemptions=exemptions))
    return [(hit.rule, hit.outcome) for hit in verdict.hits if hit.enforced]


def rule(text):
    return layer(f"rules: [{{id: own, {text}}}]")


def test_a_declaration_comes_before_the_guess():
    assert hits(PURGE) == [("guess.destroy", "ask")]
    assert hits(PURGE, layer(HARMLESS)) == []
    declared = layer("tools: [{name: zorp, destroy: ['*'], read: [tenants peep]}]")
    assert hits("zorp frob", declared) == [("action.destroy", "ask")]
    assert hits("zorp tenants peep", declared) == []


def test_environments_name_targets():
    named = layer("environments: {production: [blue-*], local: [prod-replica-*]}")
    assert hits("zorp remove a --context blue-1") == []
    assert hits("zorp remove a --context blue-1", named) == [("guess.destroy", "ask")]
    assert hits("zorp remove a --context prod-replica-1", named) == []


@pytest.mark.parametrize("loosening", [HARMLESS, "environments: {local: [prod]}"])
def test_only_a_baseline_declaration_loosens_a_locked_rule(loosening):
    lock = layer("lock: [guess.*]", baseline=True)
    assert hits(PURGE, layer(loosening)) == []
    assert hits(PURGE, lock, layer(loosening)) == [("guess.destroy", "ask")]
    assert hits(PURGE, lock, layer(loosening, baseline=True)) == []
    assert hits(PURGE, layer(loosening, workspace_glob="project")) == [("guess.destroy", "ask")]


def test_a_team_cannot_make_the_target_of_a_locked_released_rule_local():
    local = layer("environments: {local: [db.example.com]}")
    assert hits(DROP, local) == []
    assert hits(DROP, layer("lock: [database.*]", baseline=True), local) == [
        ("database.drop", "ask")
    ]


def test_a_set_in_dry_run_changes_nothing_that_is_enforced():
    assert hits(PURGE, layer(HARMLESS, dry_run=True)) == hits(PURGE)
    assert hits("zorp frob", layer("tools: [{name: zorp, otherwise: destroy}]", dry_run=True)) == []


def test_the_rules_on_actions_leave_a_call_to_the_rule_that_covers_it():
    assert hits(DROP) == [("database.drop", "ask")]
    assert hits(DROP, disabled=("database.drop",)) == []
    assert hits(DROP, trial=("database.drop",)) == []
    assert hits(DROP, exemptions=[Exemption("1", "database.drop")]) == []
    assert hits(f"{DROP}; {PURGE}", disabled=("database.drop",)) == [("guess.destroy", "ask")]


def test_a_locked_rule_on_actions_does_not_give_way_to_a_rule_that_is_off():
    lock = layer("lock: [action.*]", baseline=True)
    assert hits(DROP, lock) == [("database.drop", "ask")]
    assert hits(DROP, lock, disabled=("database.drop",)) == [("action.destroy", "ask")]


def test_rules_that_are_not_accepted_run_in_dry_run_even_if_locked():
    assert hits(PURGE, layer("lock: ['*']", baseline=True), accepted=1) == []


def test_a_guess_can_neither_deny_nor_allow():
    deny = rule("effect: deny, match: {action: destroy}")
    assert ("own", "ask") in hits(PURGE, deny)
    assert ("own", "deny") in hits(f"{PURGE}; {DROP}", deny)
    allow = rule("effect: allow, match: {command: zorp, action: read}")
    assert hits("zorp list", allow) == []
    assert hits("zorp list", allow, layer(HARMLESS)) == [("own", "allow")]


def test_an_admins_rule_sees_everyday_programs_too():
    changes = rule("effect: warn, match: {tool: shell}, unless: {action: read}")
    assert hits("ls && git status", changes) == []
    assert hits("ls && touch a", changes) == [("own", "warn")]


def test_conditions_see_actions():
    when = rule("effect: warn, match: {tool: shell}, when: 'actions.exists(a, a.sign == \"prod\")'")
    assert hits("zorp list --env prod", when) == [("own", "warn")]
    assert hits("zorp list", when) == []


def test_packages_are_matched_by_name_or_field():
    ours = rule("effect: deny, match: {package: '*'}, unless: {package: {source: npm.example.com}}")
    assert hits("npm i left-pad --registry https://npm.example.com", ours) == []
    assert hits("npm i left-pad --registry https://npm.example.net", ours) == [("own", "deny")]
    assert hits("npm i left-pad", rule("effect: deny, match: {package: right-*}")) == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("environments: {staging: [a]}", "Unknown key `staging`"),
        ("tools: [{name: bin/zorp}]", "not a tool's name"),
        ("tools: [{name: zorp, destroy: ['a && b']}]", "names one command"),
        ("wrappers: [z*]", "whole names"),
        (f"wrappers: [{', '.join(f'w{n}' for n in range(101))}]", "100 entries at most"),
        ("rules: [{id: a, effect: ask, since: 2, match: {action: read}}]", "Only built-in"),
        ("rules: [{id: a, effect: ask, match: {target: prod}}]", "cannot be `prod`"),
        ("tools: [{name: zorp, tests: {destroy: [zorp frob]}}]", "expected destroy, got change"),
    ],
)
def test_a_bad_declaration_is_refused(text, message):
    with pytest.raises(PolicyError, match=message):
        check_policy_set(layer(text).policy_set, builtin_sets())


@pytest.fixture
def unreadable_actions(monkeypatch):
    monkeypatch.setattr("policies.engine.rules.readings.read_actions", lambda *_: 1 / 0)


@pytest.mark.usefixtures("unreadable_actions")
def test_a_fault_in_reading_actions_follows_on_error_and_locks():
    assert hits(PURGE) == []
    assert hits(DROP) == [("database.drop", "ask")]
    assert ("guess.destroy", "deny") in hits(PURGE, on_error="deny")
    assert hits(PURGE, on_error="deny", dry_run=True) == []
    assert hits(PURGE, on_error="deny", accepted=1) == []
    locking = layer("lock: [action.destroy]", baseline=True)
    assert hits(PURGE, locking) == [("action.destroy", "deny")]


@pytest.mark.usefixtures("unreadable_actions")
def test_a_fault_in_reading_actions_reaches_an_admins_rules():
    asking = rule("effect: ask, reason: r, match: {command: zorp}, when: 'size(actions) > 0'")
    assert ("own", "deny") in hits(PURGE, asking, on_error="deny")
    assert ("own", "deny") not in hits("ls", asking, on_error="deny")
    allowing = rule("effect: allow, reason: r, match: {command: zorp}, unless: {action: destroy}")
    assert hits(PURGE, allowing) == []
