import asyncio
import os

import pytest

from approvals.sessions.histories import unseal
from approvals.sessions.state import PATH_LIMIT, SEEN, Session, pack, unpack
from approvals.sessions.stores import LocalStore, RedisStore
from policies.teams.switches import set_switches
from policies.tenants.enrolment import enrol
from policies.tenants.tokens import issue_token
from tests.support.hooks import FORBIDDEN, PROJECT, bash, decision, event, post, pre, reason
from tests.support.programs import Redis, eventually

CONFIG = {"file_path": f"{PROJECT}/.eslintrc.json"}
OVERWRITE = bash("echo '{}' > .eslintrc.json")


@pytest.fixture(params=["local", "redis"])
def store(request):
    local = request.param == "local"
    return LocalStore() if local else RedisStore(request.getfixturevalue("redis").url)


def test_a_value_changes_only_from_what_was_read_and_expires(store):
    key = os.urandom(8).hex()

    async def scenario():
        assert await store.read(key, 60) == b""
        wins = await asyncio.gather(*(store.swap({key: (b"", b"%d" % n)}, 60) for n in range(20)))
        assert wins.count(True) == 1
        held = await store.read(key, 60)
        assert held == b"%d" % wins.index(True)
        assert not await store.swap({f"{key}2": (b"", b"half"), key: (b"stale", b"new")}, 60)
        assert await store.read_all([key, f"{key}2"], 60) == [held, b""]
        assert await store.swap({key: (held, b"brief")}, 1)
        await asyncio.sleep(1.1)
        assert await store.read(key, 60) == b""
        await store.close()

    asyncio.run(scenario())


def test_a_full_local_store_drops_what_has_been_idle_longest():
    async def scenario():
        store = LocalStore(capacity=3000)
        for key in "abc":
            await store.swap({key: (b"", b"x" * 1000)}, 60)
            await store.read("a", 60)
        return [bool(await store.read(key, 60)) for key in "abc"]

    assert asyncio.run(scenario()) == [True, False, True]


def test_a_session_keeps_only_its_latest_paths():
    session = Session()
    for number in range(PATH_LIMIT + 10):
        session.flag(f"/p/{number}", SEEN)
    kept = unpack(Session, pack(session)).paths_with(SEEN)
    assert kept == [f"/p/{n}" for n in range(10, PATH_LIMIT + 10)]


def test_the_workspace_is_the_first_folder_unless_the_client_names_it(gate):
    gate.post(event("UserPromptSubmit", prompt="hello"))
    below = f"{PROJECT}/src/deep"
    assert decision(gate.post(bash("rm -rf ../../tmp", cwd=below))) == "pass"
    assert decision(gate.post(bash("rm -rf ../../tmp", cwd=below, session="s2"))) == "deny"
    named = {"Hookgate-Workspace": PROJECT}
    response = gate.post(bash("rm -rf ../../tmp", cwd=below, session="s3"), headers=named)
    assert decision(response) == "pass"


def test_a_file_counts_as_existing_once_it_was_read(gate):
    assert decision(gate.post(OVERWRITE)) == "pass"
    gate.post(pre("Read", CONFIG))
    gate.post(event("PostToolUseFailure", tool_name="Read", tool_input=CONFIG, error="missing"))
    assert decision(gate.post(OVERWRITE)) == "pass"
    gate.post(post("Read", CONFIG))
    assert "config.lint" in reason(gate.post(OVERWRITE))


def test_reads_that_arrive_together_are_all_remembered(gate):
    paths = [f"pkg{number}/.eslintrc.json" for number in range(20)]
    gate.post_together([post("Read", {"file_path": path}) for path in paths])
    assert {decision(gate.post(bash(f"echo '{{}}' > {path}"))) for path in paths} == {"deny"}


def test_a_guessed_session_id_reaches_nothing(gate):
    gate.post(post("Read", CONFIG))
    for org, email in (("acme", "other@example.com"), ("rival", "owner@example.com")):
        token = issue_token(enrol(org, "web", email), "hook", "test", actor=None)[1]
        assert decision(gate.post(OVERWRITE, token=token)) == "pass"


def test_with_redis_away_stateless_rules_still_decide(start_gate, owner):
    set_switches(owner.team, {"on_error": "deny"}, actor=owner)
    with Redis() as redis:
        gate = start_gate(RedisStore(redis.url))
        assert "faults" not in gate.record(gate.post(bash("ls"))).content
        redis.stop()
        assert decision(gate.post(bash("ls"))) == "pass"
        gated = gate.post(pre("Write", {"file_path": "a.py", "content": ""}))
        assert decision(gated) == "pass"
        assert gate.record(gated).content["trace"]["notes"][0]["rule"] == "facts.first-edit"
        response = gate.post(bash(FORBIDDEN))
        assert "git.skip-hooks" in reason(response)
        assert "Session state could not be reached" in gate.record(response).content["faults"][0]
        redis.start()
        eventually(lambda: "faults" not in gate.record(gate.post(bash("ls"))).content)


def test_a_script_is_judged_when_it_runs_and_the_state_holds_no_secret(start_gate, store):
    gate, stored, swap = start_gate(store), [], store.swap

    async def watched(changes, seconds):
        stored.extend(new for _, new in changes.values())
        return await swap(changes, seconds)

    store.swap = watched
    content = f"export DB_PASSWORD=hunter2pw\n{FORBIDDEN}\n"
    gate.post(pre("Write", {"file_path": "a.sh", "content": content}))
    assert decision(gate.post(bash("sh a.sh"))) == "pass"
    gate.post(post("Write", {"file_path": "a.sh", "content": content}))
    for command in ("cat postgres://app:hunter2pw@db/x", "touch 'a?password=hunter2pw'"):
        gate.post(post("Bash", {"command": command}))

    assert "git.skip-hooks" in reason(gate.post(bash("sh a.sh")))
    assert decision(gate.post(bash("sh a.sh", session="s2"))) == "pass"
    assert not any(b"hunter2pw" in value or FORBIDDEN.encode() in value for value in stored)
    history = unseal(unpack(Session, stored[-2]).history)
    assert "hunter2pw" not in repr(history) + history.files[f"{PROJECT}/a.sh"].text


def test_the_trace_says_when_something_was_dropped(gate):
    for start in (0, 20, 40):
        assert not gate.record(gate.post(bash("ls"))).content["trace"]["notes"]
        links = " && ".join(f"ln -s a l{number}" for number in range(start, start + 20))
        gate.post(post("Bash", {"command": links}))

    notes = gate.record(gate.post(bash("ls"))).content["trace"]["notes"]
    assert notes[0]["text"] == "Some of what the session has shown was dropped: links."
