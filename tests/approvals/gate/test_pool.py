"""A large call must come out of a pool process as it would out of the gate itself."""

import contextlib
import os
import signal
from datetime import timedelta
from pathlib import Path

import psutil
import pytest
from django.utils import timezone

from approvals.analysis.worker_results import post as post_results
from approvals.analysis.worker_results import worker_result
from approvals.decision import decide
from approvals.gate import pool
from approvals.gate.handler import PARSE_BYTES
from approvals.sessions.keys import memory_key
from audit.models import Record
from policies.sets.publishing import assign, publish, save_draft
from tests.support.hooks import AWS_KEY, FORBIDDEN, PROJECT, bash, post, pre, reason
from tests.support.programs import eventually

PADDING = "# filler\n" * (PARSE_BYTES // 8)
WRITE = pre("Write", {"file_path": f"{PROJECT}/a.py", "content": PADDING})
CALLS = [
    bash(f"{PADDING}ls"),
    bash(PADDING + FORBIDDEN),
    WRITE,
    WRITE,  # its retry, which passes only if the first changed the session's state
    post("Read", {"file_path": f"{PROJECT}/b.py"}, f"{AWS_KEY}\n{PADDING}"),
    bash(PADDING + FORBIDDEN, cursor_version="2.0"),
]


def start_process(gate):
    gate.app.pool.processes = 1
    eventually(lambda: gate.post(bash(PADDING, session="")) and gate.app.pool.idle, 120)
    (process,) = eventually(lambda: [one for one in psutil.Process().children() if _is_pool(one)])
    return process


def _is_pool(process):
    with contextlib.suppress(psutil.Error):
        return "hookgate pool" in " ".join(process.cmdline())


def outcomes(gate, session):
    found = []
    for call in CALLS:
        response = gate.post(call | {"session_id": session})
        record = gate.record(response)
        answer = response.text.replace(str(record.id), "")
        fields = ("client", "verdict", "rule", "input_hash", "secrets", "content", "summary")
        found.append((answer, *(getattr(record, name) for name in fields)))
    return found


def test_a_process_decides_as_the_gate_does_and_losing_it_loses_nothing(gate, owner, monkeypatch):
    rules = (Path(__file__).parents[2] / "data" / "review.yaml").read_text()
    stored = save_draft(owner.organization, rules, actor=None)
    publish(stored, actor=None)
    assign(stored, owner.team, actor=None)
    key = memory_key(owner.organization_id, owner.user_id, "", PROJECT)
    post_results([worker_result(key, timezone.now(), timedelta(days=1), "Last time: carts.")])
    gate.app.results.poll()
    gate.catch_up()

    in_gate = outcomes(gate, "one")
    assert [verdict for _, _, verdict, *_ in in_gate][1:4] == ["deny", "deny", "pass"]
    assert "Last time: carts." in in_gate[0][0]
    process = start_process(gate)
    with monkeypatch.context() as patch:
        patch.setattr(decide, "effects_under", lambda *_: pytest.fail("the gate read it itself"))
        assert outcomes(gate, "two") == in_gate

    assert "Nobody has approved it yet" in reason(gate.post(bash(f"{PADDING}touch x")))
    assert "gate.malformed" in reason(gate.post(b"{" + PADDING.encode()))
    assert gate.app.pool.idle == 1

    # Once the fact gate's claim is stored, judging the call again would let it through.
    def swap_and_lose(*arguments, swap=gate.app.store.swap):
        process.kill()
        return swap(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(gate.app.recorder.journal, "append", lambda _: os.write(-1, b""))
        assert "facts.first-edit" in reason(gate.post(WRITE | {"session_id": "no journal"}))
    with monkeypatch.context() as patch:
        patch.setattr(gate.app.store, "swap", swap_and_lose)
        assert gate.record(gate.post(WRITE | {"session_id": "lost"})).rule == "facts.first-edit"
    assert "git.skip-hooks" in reason(gate.post(bash(PADDING + FORBIDDEN)))

    process = start_process(gate)
    gate.ship()
    before = Record.objects.count()
    monkeypatch.setattr(pool, "KILL_SECONDS", 3)
    process.send_signal(signal.SIGSTOP)
    response = gate.post(bash(PADDING + FORBIDDEN), headers={"Hookgate-Timeout": "5"})
    assert "git.skip-hooks" in reason(response)
    assert gate.record(response).answer == "deny"
    assert Record.objects.count() == before + 1
    eventually(lambda: not _is_pool(process))
