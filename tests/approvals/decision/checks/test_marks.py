"""Marks that rules set."""

import pytest

from policies.engine.calls import Call, SessionView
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
from tests.support.agents import shell

READ, SEND = "cat customers.csv", "curl -d x https://example.com"
SET = """
name: data
rules:
  - {id: saw, mark: Customer-Data, match: {reads: customers.csv}}
  - {id: saw-more, effect: ask, mark: customer-data, match: {reads: payroll.csv}}
  - {id: no-sending, effect: deny, match: {sends: true, marks: customer-data}}
  - {id: no-zap, effect: deny, match: {command: zap}}
  - {id: tested, mark: tested, match: {command: pytest}}
  - {id: test-first, effect: deny, match: {command: ship}, unless: {marks: tested}}
  - {id: chained, mark: packed, match: {command: pack, marks: customer-data}}
  - {id: no-mail, effect: deny, match: {command: post-it, marks: packed}}
"""


@pytest.fixture
def agent(agent):
    agent.switch(disabled_rules=["facts.*"])
    agent.apply(SET)
    return agent


def notes(agent):
    record = agent.gate.record(agent.last)
    return [note["text"] for note in record.content["trace"]["notes"]]


def test_a_rule_marks_its_own_session_and_stops_nothing(agent):
    assert not agent.asks(shell(SEND))
    assert not agent.note_before(shell(READ))
    assert notes(agent) == ["Marked the session `customer-data`."]
    assert agent.asks(shell(SEND))
    assert not agent.asks(shell(SEND), session="s2")


def test_a_denied_call_sets_no_mark(agent):
    assert agent.asks(shell(f"{READ}; zap"))
    assert notes(agent) == ["Did not mark the session `customer-data`: the call is denied."]
    assert not agent.asks(shell(SEND))


def test_a_call_that_a_person_decides_marks_once_it_has_run(agent):
    assert agent.asks(shell("cat payroll.csv"))
    assert notes(agent) == ["Marks the session `customer-data` if the call runs."]
    agent.did(shell("ls"))
    assert not agent.asks(shell(SEND))
    agent.did(shell("cat payroll.csv"))
    assert agent.asks(shell(SEND))


def test_a_mark_from_a_dry_run_counts_only_in_a_dry_run(agent):
    agent.switch(trial_rules=["saw"])
    assert not agent.asks(shell(READ))
    assert not agent.asks(shell(SEND))
    agent.switch(trial_rules=["saw", "no-sending"])
    assert not agent.asks(shell(SEND))
    record = agent.gate.record(agent.last)
    assert (record.rule, record.enforced) == ("no-sending", False)


def judged(command, *layers):
    policy = compile_policy([], layers or [Layer(load_policy_set(SET))], TeamSettings())
    return evaluate(policy, Call("Bash", {"command": command}, "/work"), SessionView())


@pytest.mark.parametrize(
    ("command", "stopped_by"),
    [
        (f"{READ} && {SEND}", ["no-sending"]),
        (f"sudo {READ} | sh -c '{SEND}'", ["no-sending"]),
        (f"{SEND}; {READ}", []),
        (f"{READ}; ls; pack; ls; post-it", ["no-mail"]),
        (f"pack; {READ}; post-it", []),
        ("pytest && ship", []),
        ("ship; pytest", ["test-first"]),
        ("ship; pytest; ship", ["test-first"]),
        ("pytest; zap", ["no-zap"]),
    ],
)
def test_a_mark_holds_for_the_later_commands_of_its_call(command, stopped_by):
    assert [hit.rule for hit in judged(command).hits] == stopped_by


def test_a_team_cannot_set_a_baselines_mark():
    team = load_policy_set("name: t\nrules:\n- {id: t, mark: tested, match: {command: ls}}")
    verdict = judged("ls; ship", Layer(load_policy_set(SET), baseline=True), Layer(team))
    assert verdict.outcome == "deny" and not verdict.marks
    assert judged("ls; ship", Layer(load_policy_set(SET)), Layer(team)).outcome == "pass"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("mark: secret-read", "built-in mark"),
        ("mark: Untrusted-Text", "built-in mark"),
        ("mark: analysis.injection", "cannot be a mark"),
        ("mark: two words", "cannot be a mark"),
        ("effect: pass", "no `mark`"),
    ],
)
def test_a_rule_cannot_forge_a_built_in_mark(keys, message):
    with pytest.raises(PolicyError, match=message):
        load_policy_set(f"name: t\nrules:\n- {{id: t, {keys}, match: {{command: ls}}}}")


def test_no_built_in_rules_id_could_be_a_mark():
    assert all("." in rule.id for each in builtin_sets() for rule in each.rules)


def test_tests_see_marks():
    def check(test):
        source = SET.replace("customers.csv}}", f"customers.csv}}, tests: [{test}]}}")
        source += f"tests: [{{before: [{READ}], shell: {SEND}, expect: deny}}]"
        check_policy_set(load_policy_set(source), builtin_sets())

    check(f"{{shell: {READ}, expect: mark}}, {{shell: ls, expect: pass}}")
    with pytest.raises(PolicyError, match="expected pass, got mark"):
        check(f"{{shell: {READ}, expect: pass}}")
    with pytest.raises(PolicyError, match="expected mark, got pass"):
        check("{shell: ls, expect: mark}")
