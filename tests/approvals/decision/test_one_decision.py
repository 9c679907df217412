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
from audit.models import Record
from policies.engine.calls import Call
from policies.engine.rules import TeamSettings
from policies.packs import builtin_sets
from policies.packs.checks import CHECKS
from policies.replay import runs
from policies.sets import attaching, publishing
from policies.sets.compiled import LayerData, PolicySource
from tests.support.hooks import PAYLOADS, PROJECT, bash, decision, post, pre
from tests.support.score import load, result_of

DATA = Path(__file__).parents[2] / "data"
#: Under it every call is denied, so a replay of it lists each other verdict as one that changes.
DENY_ALL = 'name: all\nrules:\n- {id: all, effect: deny, match: {tool: "*"}}\n'
LIVE_RULES = """\
- {id: no-main, effect: deny, match: {command: git push, branch: main}}
- {id: busy, effect: warn, match: {tool: Bash, recent: {shell: {at_least: 1, within: 3600}}}}
"""


def explained(case, *more):
    is_shell = case["tool"].lower() in ("bash", "powershell")
    text = case["input"]["command"] if is_shell else json.dumps(case["input"])
    options = [f"--tool={case['tool']}", f"--cwd={case['cwd']}", *more]
    options += [f"--seen={path}" for path in case.get("seen", ())]
    call_command("explain", *options, "--", text, stdout=(printed := io.StringIO()))
    return printed.getvalue()


def steps_of(case):
    """Those that ran, in the form that tests and the playground take."""
    ran = (step for step in case.get("before", ()) if step.get("ran", True))
    return [{key: step[key] for key in ("tool", "input", "output") if key in step} for step in ran]


def send_session(gate, case, session):
    """As an agent would, which sends a call again when the fact gate denies it."""
    where = {"session": session, "cwd": case["cwd"]}
    for seen in case.get("seen", ()):
        gate.post(post("Read", {"file_path": seen}, **where))
    for step in case.get("before", ()):
        asked = pre(step["tool"], step["input"], **where)
        if step.get("ran", True):
            if decision(gate.post(asked)) == "deny":
                gate.post(asked)
            gate.post(post(step["tool"], step["input"], result_of(step), **where))
        else:
            gate.post(asked)
    case["body"] = pre(case["tool"], case["input"], **where)
    return gate.post(case["body"])


def replayed(owner, source, monkeypatch):
    monkeypatch.setattr(runs, "queue", lambda id: None)
    draft = publishing.save_draft(owner.organization, source, actor=None)
    run = runs.start(draft, [owner.team], actor=owner)
    while replay.advance(run.id):
        pass
    return {result.record_id: result for result in run.results.all()}


@pytest.mark.slow
@pytest.mark.parametrize(
    "path",
    sorted(DATA.glob("cases/*.jsonl")),
    ids=lambda path: path.stem,
)
def test_all_four_agree_on_every_case(path, gate, owner, monkeypatch, tmp_path):
    cases = load(path)
    answers = [send_session(gate, case, f"s{number}") for number, case in enumerate(cases)]
    records = [gate.record(answer) for answer in answers]
    results = replayed(owner, DENY_ALL, monkeypatch)

    compared, steps = 0, tmp_path / "steps.json"
    for case, record in zip(cases, records, strict=True):
        steps.write_text(json.dumps(before := steps_of(case), ensure_ascii=False))
        shown = json.loads(explained(case, "--json", f"--steps={steps}"))
        assert (shown["verdict"], shown["rule"]) == (record.verdict, record.rule), case
        if not case.get("seen"):
            scenario = typed.scenario_in({"text": json.dumps(case["body"]), "before": before})
            tried = playground.try_call(scenario, owner.team, actor=owner).published
            assert (tried.verdict, tried.rule, tried.once) == (
                record.verdict,
                record.rule,
                shown["once"],
            ), case
        if before and not record.secrets:
            opened = attaching.recalled(record).scenario
            again = playground.try_call(opened, owner.team, actor=owner).published
            assert (again.verdict, again.rule) == (record.verdict, record.rule), case
        # Replay says so where a call's text was redacted, and leaves the fact gate out.
        result = results.get(record.id)
        if record.rule not in CHECKS and (result is None or result.published):
            assert (result.published if result else "deny") == record.verdict, case
            compared += 1
    assert compared > len(cases) * 0.6


def test_the_live_policy_changes_nothing_in_its_own_trail_of_sessions(gate, owner, monkeypatch):
    source = f"name: live\nrules:\n{LIVE_RULES}"
    stored = publishing.save_draft(owner.organization, source, actor=None)
    publishing.publish_to(stored, [owner.team], actor=None)
    gate.catch_up()
    for number, case in enumerate(load(DATA / "cases/sessions.jsonl")):
        send_session(gate, case, f"s{number}")
    gate.ship()
    calls = Record.objects.filter(event="PreToolUse")
    assert {result.kind for result in replayed(owner, source, monkeypatch).values()} <= {"redacted"}

    # And not because both sides are wrong alike: each call gets the verdict that it got then.
    results = replayed(owner, DENY_ALL, monkeypatch)
    assert {result.kind for result in results.values()} <= {"stricter", "redacted"}
    for record in calls.exclude(rule__in=CHECKS):
        if (result := results.get(record.id)) is None or result.published:
            assert (result.published if result else "deny") == record.verdict, record.summary
    assert calls.filter(rule="busy").exists()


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
