"""A large call must come out of an annex as it would out of the gate itself."""

import os
import signal
from datetime import timedelta
from pathlib import Path

import pytest
from django.utils import timezone

from approvals.gate import app, judging
from approvals.gate.requests import INLINE_BYTES
from audit.models import Record
from policies.analysis.bulletins import bulletin
from policies.analysis.bulletins import post as post_bulletins
from policies.analysis.keys import memory_key
from policies.publishing import assign, publish, save_draft
from tests.support.hooks import AWS_KEY, FORBIDDEN, PROJECT, bash, decision, post, pre, reason
from tests.support.programs import eventually

PADDING = "# filler\n" * (INLINE_BYTES // 8)
WRITE = pre("Write", {"file_path": f"{PROJECT}/a.py", "content": PADDING})
CALLS = [
    bash(f"{PADDING}ls"),
    bash(PADDING + FORBIDDEN),
    WRITE,
    WRITE,  # its retry, which passes only if the first changed the session's state
    post("Read", {"file_path": f"{PROJECT}/b.py"}, f"{AWS_KEY}\n{PADDING}"),
    bash(PADDING + FORBIDDEN, cursor_version="2.0"),
]


def start_annex(gate):
    gate.app.annexes.most = 1
    eventually(lambda: gate.post(bash(PADDING, session="")) and gate.app.annexes.free, 120)
    return gate.app.annexes.free[0]


def outcomes(gate, session):
    found = []
    for call in CALLS:
        response = gate.post(call | {"session_id": session})
        record = gate.record(response)
        answer = response.text.replace(str(record.id), "")
        fields = ("client", "verdict", "rule", "input_hash", "secrets", "content", "summary")
        found.append((answer, *(getattr(record, name) for name in fields)))
    return found


def test_an_annex_decides_as_the_gate_does_and_losing_it_loses_nothing(gate, owner, monkeypatch):
    monkeypatch.setattr(app, "ANNEX_BYTES", INLINE_BYTES)
    rules = (Path(__file__).parents[1] / "data" / "review.yaml").read_text()
    stored = save_draft(owner.organization, rules, actor=None)
    publish(stored, actor=None)
    assign(stored, owner.team, actor=None)
    key = memory_key(owner.organization_id, owner.user_id, "", PROJECT)
    post_bulletins([bulletin(key, timezone.now(), timedelta(days=1), "Last time: carts.")])
    gate.app.decider.judge.bulletins.poll()
    gate.catch_up()

    in_gate = outcomes(gate, "one")
    assert [verdict for _, _, verdict, *_ in in_gate][1:4] == ["deny", "deny", "pass"]
    assert "Last time: carts." in in_gate[0][0]
    annex = start_annex(gate)
    with monkeypatch.context() as patch:
        patch.setattr(judging, "read_effects", lambda _: pytest.fail("the gate read it itself"))
        assert outcomes(gate, "two") == in_gate

    assert "Nobody has approved it yet" in reason(gate.post(bash(f"{PADDING}touch x")))
    assert "gate.malformed" in reason(gate.post(b"{" + PADDING.encode()))
    assert gate.app.annexes.free == [annex]

    # Once the fact gate's claim is stored, judging the call again would let it through.
    def swap_and_lose(*arguments, swap=gate.app.decider.judge.store.swap):
        annex.process.kill()
        return swap(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(gate.app.decider.journal, "append", lambda _: os.write(-1, b""))
        assert "facts.first-edit" in reason(gate.post(WRITE | {"session_id": "no journal"}))
    with monkeypatch.context() as patch:
        patch.setattr(gate.app.decider.judge.store, "swap", swap_and_lose)
        assert gate.record(gate.post(WRITE | {"session_id": "lost"})).rule == "facts.first-edit"
    eventually(lambda: annex.process.returncode)

    annex = start_annex(gate)
    gate.ship()
    before = Record.objects.count()
    annex.process.send_signal(signal.SIGSTOP)
    response = gate.post(bash(PADDING + FORBIDDEN), headers={"Hookgate-Timeout": "1.5"})
    assert decision(response) == "deny"
    assert gate.record(response).answer == "deny"
    assert Record.objects.count() == before + 1
    eventually(lambda: annex.process.returncode == -signal.SIGKILL)

    annex = start_annex(gate)
    annex.process.kill()
    assert "git.skip-hooks" in reason(gate.post(bash(PADDING + FORBIDDEN)))
    assert annex not in gate.app.annexes.living
