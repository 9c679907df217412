"""What holds when a call gets no verdict, for lack of time or for a fault of the gate's own."""

import threading
import time
from pathlib import Path

import pytest
from django.db import OperationalError

from approvals.gate import handler, jobs, results
from approvals.gate.hold import holder
from approvals.holds import freezes
from policies.sets import publishing
from policies.teams.switches import set_switches
from tests.support.hooks import AWS_KEY, bash, decision, post, pre, reason

LONG = "# filler\n" * 1200
HURRIED = {"Hookgate-Timeout": "1"}


def crash(*_):
    raise RuntimeError


def freeze(gate, owner):
    freezes.freeze("team", owner.team.slug, "An incident.", actor=owner)
    gate.catch_up()


@pytest.fixture
def slow_pool(monkeypatch):
    decide = jobs.decide
    monkeypatch.setattr(jobs, "decide", lambda *given: time.sleep(1.2) or decide(*given))


def test_a_freeze_holds_in_dry_run_for_a_call_without_time_or_a_turn(gate, owner, slow_pool):
    set_switches(owner.team, {"dry_run": True}, actor=owner)
    freeze(gate, owner)
    for _ in range(2):
        assert decision(gate.post(bash(LONG + "ls"), headers=HURRIED)) == "deny"


def test_a_fault_keeps_the_calls_text_and_lets_nothing_past_a_freeze(gate, owner, monkeypatch):
    monkeypatch.setattr(gate.app.store, "read_all", crash)
    passed = gate.post(bash("ls"))
    assert (decision(passed), gate.record(passed).summary) == ("pass", "ls")
    freeze(gate, owner)
    assert "An incident." in reason(gate.post(bash("ls")))


@pytest.mark.parametrize("step", ["_approval_for", "after_hold"])
def test_a_fault_in_holding_a_call_leaves_it_denied(gate, owner, monkeypatch, step):
    text = Path("tests/data/review.yaml").read_text()
    stored = publishing.save_draft(owner.organization, text, actor=owner)
    publishing.publish_to(stored, [owner.team], actor=owner)
    gate.catch_up()
    monkeypatch.setattr(holder, step, crash)
    assert decision(gate.post(bash("touch x"), headers=HURRIED)) == "deny"


def test_a_result_that_is_read_too_late_is_recorded_all_the_same(gate, slow_pool):
    late = gate.post(post("Read", {"file_path": "a"}, f"{AWS_KEY}\n{LONG * 8}"), headers=HURRIED)
    record = gate.record(late)
    assert record.event == "PostToolUse"
    assert record.secrets


def test_the_record_of_a_large_call_out_of_time_says_that_its_input_is_left_out(gate, slow_pool):
    late = gate.record(gate.post(bash(LONG * 8 + "ls"), headers=HURRIED))
    assert (late.rule, late.content["input"]) == ("gate.size", jobs.LEFT_OUT)


def test_a_freeze_arrives_while_the_workers_results_cannot_be_read(gate, owner, monkeypatch):
    def fail(_):
        raise OperationalError("no such table")

    monkeypatch.setattr(results, "_any_after", fail)
    freeze(gate, owner)
    assert "An incident." in reason(gate.post(bash("ls")))


@pytest.mark.parametrize(
    ("body", "on_loop"),
    [
        (pre("Write", {"file_path": "a", "content": LONG}), True),
        (pre("Write", {"file_path": "a", "paths": ["a/b"] * 3000}), False),
        (pre("Read", {"file_path": "a"}) | {"cwd": "/a" * 9000}, False),
    ],
    ids=["a file's text", "many paths", "a long folder name"],
)
def test_only_a_files_text_may_be_long_on_the_event_loop(gate, monkeypatch, body, on_loop):
    decide, threads = handler.decide, []

    def watched(*given):
        threads.append(threading.current_thread())
        return decide(*given)

    monkeypatch.setattr(handler, "decide", watched)
    assert gate.record(gate.post(body)).rule != "gate.error"
    assert (gate.thread in threads) == on_loop
