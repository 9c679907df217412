"""A small call under a large policy leaves the event loop, and is denied if it cannot finish."""

import asyncio
import threading
from types import SimpleNamespace

import pytest

from approvals.decision.checks import table
from approvals.gate import handler, jobs
from policies.sets import publishing
from policies.teams.switches import set_switches
from policies.tenants.enrolment import enrol
from policies.tenants.tokens import issue_token
from tests.support.hooks import FORBIDDEN, bash, decision, reason
from tests.support.policies import conditional_rules, git_adds
from tests.support.programs import eventually

pytestmark = pytest.mark.fault
HURRIED = {"Hookgate-Timeout": "1"}


@pytest.fixture
def gate(start_gate, owner):
    stored = publishing.save_draft(owner.organization, conditional_rules(300), actor=owner)
    publishing.publish_to(stored, [owner.team], actor=owner)
    return start_gate()


@pytest.fixture
def runs(gate, monkeypatch):
    """Each run of the rules. One in a thread waits while `go` is clear."""
    judge, runs = table.judge, SimpleNamespace(seen=[], go=threading.Event())

    def watched(*given):
        run = SimpleNamespace(on_loop=threading.current_thread() is gate.thread, meter=given[-1])
        run.at_first = run.meter.left
        runs.seen.append(run)
        assert run.on_loop or runs.go.wait(30)
        return judge(*given)

    monkeypatch.setattr(table, "judge", watched)
    yield runs
    runs.go.set()


def test_a_costly_call_is_judged_in_a_thread_while_others_are_answered(gate, runs):
    rival = issue_token(enrol("rival", "web", "r@example.com"), "hook", "t", actor=None)[1]
    gate.catch_up()
    costly = gate.hold(bash(git_adds(99) + "; git add secret299"))
    eventually(lambda: len(runs.seen) == 2)
    assert "git.skip-hooks" in reason(gate.post(bash(FORBIDDEN), token=rival))
    runs.go.set()
    assert "(rule r299)" in reason(costly.result(60))
    assert [run.on_loop for run in runs.seen] == [True, False, True]
    assert runs.seen[0].at_first == handler.LOOP_LIMIT
    assert decision(gate.post(bash(git_adds(100)))) == "pass"
    assert gate.app.memory.used == 0


@pytest.mark.parametrize(("dry_run", "expected"), [(False, "deny"), (True, "pass")])
def test_a_call_out_of_time_is_denied_and_its_work_stops(gate, owner, runs, dry_run, expected):
    set_switches(owner.team, {"on_error": "pass", "dry_run": dry_run}, actor=owner)
    gate.catch_up()
    late = gate.post(bash(git_adds(100)), headers=HURRIED)
    without_a_turn = gate.post(bash(git_adds(100)), headers=HURRIED)
    assert [decision(late), decision(without_a_turn)] == [expected] * 2
    assert [gate.record(one).rule for one in (late, without_a_turn)] == ["gate.size", "gate.busy"]
    runs.go.set()
    (abandoned,) = [run for run in runs.seen if not run.on_loop]
    eventually(lambda: abandoned.meter.ran_out)
    assert abandoned.at_first - abandoned.meter.left < handler.LOOP_LIMIT


def test_a_call_past_the_whole_limit_is_denied_and_recorded(gate, monkeypatch):
    meter = jobs.Meter
    monkeypatch.setattr(jobs, "Meter", lambda *_, **__: meter(handler.LOOP_LIMIT))
    denied = gate.post(bash(git_adds(100)))
    assert "takes too much work" in reason(denied)
    assert gate.record(denied).rule == "gate.cost"


def test_a_burst_of_costly_calls_does_not_each_get_its_time_on_the_loop(gate, runs, monkeypatch):
    monkeypatch.setattr("approvals.gate.limits.rates.LOOP_SHARE", 0.0001)
    read = gate.app.store.read_all
    arrived = asyncio.Barrier(5)

    async def read_together(*given):
        if not runs.seen:
            await arrived.wait()
        return await read(*given)

    monkeypatch.setattr(gate.app.store, "read_all", read_together)
    monkeypatch.setattr("approvals.gate.limits.rates.COSTLY_SECONDS", 0.002)
    runs.go.set()
    answers = gate.post_together([bash(git_adds(20), session=f"s{n}") for n in range(5)])
    assert set(map(decision, answers)) == {"pass"}
    assert sum(run.on_loop for run in runs.seen) <= 1
