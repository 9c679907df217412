"""Each limit lets honest use through, refuses clearly past it, and spares the other tenants."""

import asyncio
import json
import threading
import time

import pytest

from approvals.decision import decide, parsing
from approvals.gate import pool
from approvals.gate.http import bodies
from approvals.gate.limits import rates
from policies.tenants.enrolment import enrol
from policies.tenants.tokens import issue_token
from tests.support.hooks import FORBIDDEN, bash, decision, event, post, pre, reason
from tests.support.programs import eventually

LARGE = pre("Write", {"file_path": "/tmp/a.txt", "content": "x" * 200_000})
SLOW = bash("echo slow; " * 20_000)


def token_of(member):
    return issue_token(member, "hook", "another", actor=None)[1]


@pytest.fixture
def rival(owner):
    return token_of(enrol("rival", "web", "rival@example.com"))


@pytest.fixture
def stuck(monkeypatch):
    """Makes `SLOW` take until the test ends. `entered` has an item for each that is being read."""
    release, read = threading.Event(), decide.effects_under
    release.entered = []

    def read_slowly(policy, call):
        if "slow" in call.input.get("command", ""):
            release.entered.append(call)
            release.wait(30)
            call = type(call)("Bash", {"command": "ls"}, call.cwd)
        return read(policy, call)

    monkeypatch.setattr(decide, "effects_under", read_slowly)
    yield release
    release.set()


def test_an_organization_past_its_rate_is_denied_and_others_are_not(start_gate, owner, rival):
    second = token_of(owner)
    gate = start_gate(org_rate_limit=0.001)
    assert decision(gate.post(bash("ls"))) == "pass"
    refused = gate.post(bash("ls"), token=second)
    assert "organization has reached its rate limit" in reason(refused)
    assert gate.record(refused).rule == "gate.rate"
    assert gate.post(event("Stop")).status_code == 429
    assert decision(gate.post(bash("ls"), token=rival)) == "pass"


def test_json_is_read_to_its_depth_and_number_of_values(gate):
    def holding(value):
        return json.dumps(pre("mcp__a__b", {"a": "@"})).replace('"@"', value).encode()

    def nested(levels):  # the body and the input are two more
        return holding("[" * (levels - 2) + "]" * (levels - 2))

    assert decision(gate.post(nested(parsing.DEPTH_LIMIT))) == "pass"
    for levels in (parsing.DEPTH_LIMIT + 1, 100_000):
        assert "more than 200 levels" in reason(gate.post(nested(levels)))
    assert parsing.decode(holding("[" + "0," * (parsing.VALUE_LIMIT - 20) + "0]"))
    crowd = holding("[" + "{}," * parsing.VALUE_LIMIT + "{}]")
    assert "more than 1,000,000 values" in reason(gate.post(crowd))
    assert parsing.decode(holding(json.dumps('\\",[{' * parsing.VALUE_LIMIT + "\\")))


def test_a_flood_of_slow_scripts_leaves_threads_for_others(gate, owner, rival, stuck):
    tokens = [token_of(owner) for _ in range(4)]
    gate.catch_up()
    flood = [gate.hold(SLOW, token=token) for token in tokens for _ in range(10)]
    eventually(lambda: len(stuck.entered) == pool.ORG_TURNS)

    assert decision(gate.post(LARGE, token=rival)) == "pass"
    assert "git.skip-hooks" in reason(gate.post(bash(FORBIDDEN)))
    # Its own large call must be denied before the agent gives up on it and runs it.
    assert "gate.busy" in reason(gate.post(LARGE, headers={"Hookgate-Timeout": "1"}))
    assert len(stuck.entered) == pool.ORG_TURNS
    stuck.set()
    assert {decision(call.result(60)) for call in flood} == {"pass"}
    assert gate.app.memory.used == 0


def test_a_script_that_was_given_up_on_keeps_its_turn_until_it_ends(gate, owner, stuck):
    hurried = {"Hookgate-Timeout": "1"}
    assert decision(gate.post(SLOW, headers=hurried)) == "deny"
    eventually(lambda: stuck.entered)
    assert "gate.busy" in reason(gate.post(SLOW, headers=hurried))
    assert decision(gate.post(LARGE, token=token_of(owner))) == "pass"
    stuck.set()
    assert decision(gate.post(LARGE)) == "pass"


def test_large_bodies_in_hand_are_bounded_and_each_tenant_keeps_a_part(
    gate, rival, stuck, monkeypatch
):
    gate.app.memory.each = gate.app.memory.total = 300_000
    slow = gate.hold(SLOW)
    eventually(lambda: stuck.entered)
    assert "gate.busy" in reason(gate.post(LARGE))
    assert gate.post(post("Read", {}, "x" * 200_000)).status_code == 429
    assert decision(gate.post(LARGE, token=rival)) == "pass"
    stuck.set()
    slow.result(60)


@pytest.mark.parametrize("limit", ["total", "each"])
def test_large_held_calls_leave_another_tenant_room_to_wait(gate, rival, monkeypatch, limit):
    def held(size, **options):  # `ask` is a hold for this client
        call = bash("git reflog expire --expire=now --all")
        call["tool_input"]["description"] = "x" * size
        return gate.hold(call, "generic", headers={"Hookgate-Timeout": "60"}, **options)

    room = gate.app.room
    monkeypatch.setattr(room.bytes, limit, 100_000)
    monkeypatch.setattr(room.bytes, "assured", 50_000)
    calls = [held(90_000)]
    eventually(lambda: room.held == 1)
    assert "Too many calls are being held" in held(20_000).result(30).json()["reason"]
    calls.append(held(20_000, token=rival))
    eventually(lambda: room.held == 2)
    gate.loop.call_soon_threadsafe(room.shut)
    assert {call.result(30).json()["decision"] for call in calls} == {"deny"}


def test_short_scripts_that_cost_much_are_moved_off_the_event_loop(gate, rival, monkeypatch):
    read, threads = decide.effects_under, []

    def read_and_note(policy, call):
        threads.append(threading.current_thread())
        until = time.thread_time() + (0.03 if "costly" in call.input["command"] else 0)
        while time.thread_time() < until:
            pass
        return read(policy, call)

    monkeypatch.setattr(decide, "effects_under", read_and_note)
    monkeypatch.setattr(rates, "LOOP_SHARE", 0.0001)
    assert decision(gate.post(bash("echo costly"))) == "pass"
    assert "git.skip-hooks" in reason(gate.post(bash(FORBIDDEN)))
    gate.post(bash("ls"), token=rival)
    assert [thread is gate.thread for thread in threads] == [True, False, True]


def test_only_the_start_of_a_refused_body_is_kept():
    living = set()

    class Chunk(bytes):
        def __del__(self):
            living.discard(id(self))

    async def receive():
        sent.append(len(living))
        chunk = Chunk(b"x" * 16_384)
        living.add(id(chunk))
        return {"type": "http.request", "body": chunk, "more_body": len(sent) < 100}

    sent = []
    (start,), whole = asyncio.run(bodies.read_chunks(receive, bodies.PREFIX_LIMIT))
    assert (len(start), whole, len(sent)) == (bodies.PREFIX_LIMIT, False, 100)
    assert max(sent) <= 5


def test_past_so_many_unfinished_anonymous_calls_the_next_is_denied_unread(gate, monkeypatch):
    monkeypatch.setattr(gate.app.anonymous, "each", 1)
    begun, go_on = threading.Event(), asyncio.Event()

    async def slowly():
        begun.set()
        await go_on.wait()
        yield json.dumps(event("Stop")).encode()

    sending = gate.http.post("/v1/hooks/claude", content=slowly())
    stalled = asyncio.run_coroutine_threadsafe(sending, gate.loop)
    assert begun.wait(30)
    assert "gate.token" in reason(gate.post(event("Stop"), token=""))
    assert decision(gate.post(bash("ls"))) == "pass"
    gate.loop.call_soon_threadsafe(go_on.set)
    assert stalled.result(30).status_code == 401
    assert gate.post(event("Stop"), token="").status_code == 401
