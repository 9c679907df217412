"""The gate, `explain`, the playground and replay all give a call the same verdict."""

import copy
import io
import json
from pathlib import Path

import pytest
from django.core.management import call_command

from approvals.decision.checks.run import CheckRun
from approvals.decision.decide import decide
from approvals.decision.inputs import State
from approvals.decision.lookups import result_keys
from approvals.decision.parsing import read_event
from approvals.simulation import playground, replay, typed
from approvals.simulation.sessions import caller_under, hook_for
from policies.engine.calls import Call
from policies.engine.rules import TeamSettings
from policies.packs import builtin_sets
from policies.packs.checks import CHECKS
from policies.replay import runs
from policies.scenarios.scenario import Scenario
from policies.sets import publishing
from policies.sets.compiled import LayerData, PolicySource
from tests.support.hooks import PAYLOADS, PROJECT, bash, decision, post, pre
from tests.support.score import load

DATA = Path(__file__).parents[2] / "data"
#: Under it every call is denied, so a replay of it lists each other verdict as one that changes.
DENY_ALL = 'name: all\nrules:\n- {id: all, effect: deny, match: {tool: "*"}}\n'


def explained(case, *more):
    is_shell = case["tool"].lower() in ("bash", "powershell")
    text = case["input"]["command"] if is_shell else json.dumps(case["input"])
    options = [f"--tool={case['tool']}", f"--cwd={case['cwd']}", *more]
    options += [f"--seen={path}" for path in case.get("seen", ())]
    call_command("explain", *options, "--", text, stdout=(printed := io.StringIO()))
    return printed.getvalue()


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(DATA.glob("cases/*.jsonl")), ids=lambda path: path.stem)
def test_all_four_agree_on_every_case(path, gate, owner, monkeypatch):
    cases, answers = load(path), []
    for number, case in enumerate(cases):
        where = {"session": f"s{number}", "cwd": case["cwd"]}
        for seen in case.get("seen", ()):
            gate.post(post("Read", {"file_path": seen}, **where))
        case["body"] = pre(case["tool"], case["input"], **where)
        answers.append(gate.post(case["body"]))
    records = [gate.record(answer) for answer in answers]

    monkeypatch.setattr(runs, "queue", lambda id: None)
    draft = publishing.save_draft(owner.organization, DENY_ALL, actor=None)
    run = runs.start(draft, [owner.team], actor=owner)
    while replay.advance(run.id):
        pass
    replayed = {result.record_id: result for result in run.results.all()}

    compared = 0
    for case, record in zip(cases, records, strict=True):
        shown = json.loads(explained(case, "--json"))
        assert (shown["verdict"], shown["rule"]) == (record.verdict, record.rule), case
        if not case.get("seen"):
            call = Scenario(typed.call_in(json.dumps(case["body"])))
            tried = playground.try_call(call, owner.team, actor=owner).published
            assert (tried.verdict, tried.rule, tried.once) == (
                record.verdict,
                record.rule,
                shown["once"],
            ), case
        # Replay says so where a call's verdict rests on its session, or its text was redacted.
        result = replayed.get(record.id)
        if result is None or result.published:
            assert (result.published if result else "deny") == record.verdict, case
            compared += 1
    assert compared > len(cases) * 0.6


def test_a_rule_that_stops_a_call_only_once_is_said_to(gate, owner, api_as):
    for command, once in (("rm -rf src/old", True), ("git push -f", False)):
        answers = [decision(gate.post(bash(command))) for _ in "ab"]
        assert answers == ["deny", "pass" if once else "deny"]
        text = explained({"tool": "Bash", "input": {"command": command}, "cwd": PROJECT})
        assert ("Verdict: deny" in text, "only once" in text) == (True, once)
        tried = api_as(owner).post("/api/v1/orgs/acme/playground", {"text": command}, "json").json()
        assert (tried["published"]["verdict"], tried["published"]["once"]) == ("deny", once)


@pytest.mark.parametrize("path", sorted(PAYLOADS.glob("claude/*.json")), ids=lambda path: path.stem)
def test_it_changes_nothing_that_it_is_given_and_names_all_that_it_reads(path, monkeypatch):
    private = "name: p\ntune: {memory.save: {settings: {store_prompts: false}}}"
    caller = caller_under(PolicySource(TeamSettings(), ((LayerData("p"), 1, private),)))
    hook, state, asked = (
        hook_for(Call("Bash", {}, client="claude")),
        State(("session", "health")),
        [],
    )
    hook.event, _ = read_event(hook.client, path.read_bytes())
    monkeypatch.setattr(CheckRun, "result", lambda run, key: asked.append(key))
    before = copy.deepcopy((hook.event, state))
    first, second = (decide(caller, hook, state, 10**15) for _ in "ab")
    assert (hook.event, state) == before
    assert not first.errors
    assert (first.answer, first.record, first.changes) == (
        second.answer,
        second.record,
        second.changes,
    )
    assert set(asked) <= set(result_keys(caller, hook, state))


def test_the_registry_holds_exactly_the_rules_that_the_packs_leave_to_code():
    assert {rule.id for pack in builtin_sets() for rule in pack.rules if rule.check} == CHECKS
