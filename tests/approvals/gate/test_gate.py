import base64
import json
import threading

import pytest
from django.db.backends.utils import CursorWrapper

from approvals.decision import decide
from approvals.gate.http.bodies import BODY_LIMIT
from audit.models import Record
from policies.sets import publishing
from policies.teams.switches import set_switches
from policies.tenants.enrolment import enrol
from policies.tenants.tokens import issue_token, revoke_token
from tests.support.hooks import (
    AWS_KEY,
    FORBIDDEN,
    PROJECT,
    bash,
    decision,
    event,
    payload,
    post,
    pre,
    reason,
    told,
)

RULES = """
name: house
rules:
  - {id: second-look, effect: review, reason: Needs two., match: {command: deploy-it}}
  - {id: confirm, effect: ask, reason: Be sure., match: {command: ask-me}}
  - {id: remind, effect: warn, reason: Mind the gap., match: {command: warn-me}}
  - {id: trusted, effect: allow, reason: Harmless., match: {command: allow-me}}
"""


def switch(gate, member, **changes):
    set_switches(member.team, changes, actor=member)
    gate.catch_up()


def apply_rules(gate, member, source):
    stored = publishing.save_draft(member.organization, source, actor=member)
    publishing.publish(stored, actor=member)
    publishing.assign(stored, member.team, actor=member)
    gate.catch_up()


def grok(command):
    body = payload("grok/composed.pre_tool_use.old_camel_only")
    return body | {"toolInput": {"command": command}}


def generic(command):
    return {"event": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command}}


def test_no_objection_is_an_empty_object(gate):
    response = gate.post(bash("touch a", tool_use_id="call-1"))
    assert response.json() == {}
    record = gate.record(response)
    assert (record.verdict, record.enforced, record.answer) == ("pass", True, "pass")
    assert (record.person, record.team, record.client) == ("owner@example.com", "web", "claude")
    assert (record.session, record.workspace, record.call_id) == ("s1", PROJECT, "call-1")
    assert (record.tool, record.summary) == ("Bash", "touch a")


def test_a_denial_gives_the_rule_the_match_a_safer_way_and_a_link(gate):
    response = gate.post(bash(f"ls && {FORBIDDEN}"))
    record = gate.record(response)
    assert told(response)["hookEventName"] == "PreToolUse"
    assert decision(response) == "deny"
    why, matched, instead, link = reason(response).split("\n")
    assert "git.skip-hooks" in why
    assert matched == f"Matched: {FORBIDDEN}"
    assert instead == f"Instead: {record.content['why']['instead']}"
    assert link == f"Record: http://127.0.0.1:8000/orgs/acme/decisions/{record.id}"
    assert (record.verdict, record.rule, record.answer) == ("deny", "git.skip-hooks", "deny")


def test_an_ordinary_decision_makes_no_sql_query(gate, monkeypatch):
    threads = []
    execute = CursorWrapper._execute

    def spy(*args):
        threads.append(threading.current_thread().name)
        return execute(*args)

    monkeypatch.setattr(CursorWrapper, "_execute", spy)
    # The spy does see the gate's other threads: it sees the poll for changes.
    gate.catch_up()
    assert "poller_0" in threads
    gate.run(gate.app.poller.stop())
    threads.clear()

    bodies = [bash("ls"), bash(FORBIDDEN), bash("echo " + "x" * 100_000), post("Bash", {})]
    assert [decision(gate.post(body)) for body in bodies] == ["pass", "deny", "pass", "pass"]
    assert threads == []


def test_each_client_gets_the_denial_that_it_obeys(gate):
    answer = gate.post(grok(FORBIDDEN), "grok").json()
    assert answer["decision"] == answer["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert "git.skip-hooks" in answer["reason"]
    assert gate.post(grok("ls"), "grok").json() == {}
    assert gate.post(grok(FORBIDDEN), "claude").json()["decision"] == "deny"

    answer = gate.post(generic(FORBIDDEN), "generic").json()
    assert answer["decision"] == "deny"
    assert "git.skip-hooks" in answer["reason"]
    allowed = {"decision": "allow", "reason": "", "context": ""}
    assert gate.post(generic("ls"), "generic").json() == allowed


def test_every_verdict_maps_to_what_the_client_enforces(gate, owner):
    apply_rules(gate, owner, RULES)
    commands = ["deploy-it", "ask-me", "warn-me", "allow-me"]
    answers = [gate.post(bash(command)) for command in commands]
    assert [decision(answer) for answer in answers] == ["deny", "ask", "pass", "allow"]
    assert [gate.record(answer).verdict for answer in answers] == ["review", "ask", "warn", "allow"]
    assert "Mind the gap." in told(answers[2])["additionalContext"]
    assert gate.record(answers[0]).policy_versions == ["house@1"]

    for client, body in (("grok", grok), ("generic", generic)):
        got = [gate.post(body(command), client).json().get("decision") for command in commands]
        assert [one == "deny" for one in got] == [True, True, False, False]
    assert "Mind the gap." in gate.post(generic("warn-me"), "generic").json()["context"]


def test_an_unknown_event_is_recorded_and_never_refused(gate):
    response = gate.post(event("BrandNewEvent", mood="fine"))
    assert response.json() == {}
    record = gate.record(response)
    assert (record.event, record.content["details"]) == ("BrandNewEvent", {"mood": "fine"})


def test_generic_takes_any_spelling_of_events_and_tools(gate):
    shell = {"tool_name": "run_terminal_command", "tool_input": {"command": FORBIDDEN}}
    write = {"tool_name": "GrokBuild:write_file", "tool_input": {"path": "~/.zshrc"}}
    bodies = [
        *({"event": name, **shell} for name in ("pre_tool_use", "preToolUse", "BeforeTool")),
        {"event": "beforeShellExecution", **shell},
        {"event": "beforeShellExecution", "command": FORBIDDEN},
        {"event": "beforeShellExecution", "tool_input": {"command": FORBIDDEN}},
        {"event": "beforeReadFile", "file_path": "~/.ssh/id_rsa"},
        {"event": "PreToolUse", **write},
    ]
    for body in bodies:
        response = gate.post(body | {"cwd": PROJECT}, "generic")
        assert response.json()["decision"] == "deny", body
        assert not gate.record(response).rule.startswith("gate."), body


def test_switches_take_hold_without_a_restart(gate, owner):
    start_up_file = pre("Write", {"file_path": "/home/dev/.bashrc", "content": "x"})
    assert decision(gate.post(start_up_file)) == "deny"
    switch(gate, owner, profile="minimal")
    assert decision(gate.post(start_up_file)) == "pass"
    assert decision(gate.post(bash(FORBIDDEN))) == "deny"

    switch(gate, owner, dry_run=True)
    response = gate.post(bash(FORBIDDEN))
    assert response.json() == {}
    record = gate.record(response)
    assert (record.verdict, record.enforced, record.answer) == ("deny", False, "pass")

    switch(gate, owner, dry_run=False, disabled_rules=["git.*"])
    assert gate.record(gate.post(bash(FORBIDDEN))).verdict == "pass"


def test_each_token_follows_its_own_team(gate, owner):
    other = enrol("acme", "data", "other@example.com")
    switch(gate, other, dry_run=True)
    theirs = issue_token(other, "hook", "laptop", actor=other)[1]
    service = issue_token(owner, "hook", "ci", service_team=other.team, actor=owner)[1]
    assert decision(gate.post(bash(FORBIDDEN))) == "deny"
    assert decision(gate.post(bash(FORBIDDEN), token=theirs)) == "pass"
    record = gate.record(gate.post(bash(FORBIDDEN), token=service))
    assert (record.team, record.service, record.person) == ("data", "ci", "owner@example.com")

    enrol("acme", "web", "other@example.com")
    gate.catch_up()
    assert decision(gate.post(bash(FORBIDDEN), token=theirs)) == "deny"


def test_a_new_token_works_at_once_and_a_revoked_one_is_denied(gate, owner):
    token, secret = issue_token(owner, "hook", "new", actor=owner)
    assert decision(gate.post(bash("ls"), token=secret)) == "pass"
    revoke_token(token, actor=owner)
    gate.catch_up()
    assert decision(gate.post(bash("ls"), token=secret)) == "deny"


def test_a_hook_token_can_be_the_basic_password(gate):
    basic = base64.b64encode(f"hook:{gate.token}".encode()).decode()
    response = gate.post(grok("ls"), "grok", token="", headers={"Authorization": f"Basic {basic}"})
    assert response.json() == {}


def test_a_bad_token_is_a_denial_before_a_tool_and_a_401_otherwise(gate, owner):
    api_token = issue_token(owner, "api", "script", actor=owner)[1]
    for token in ("", "nonsense", "hgh_" + "x" * 43, api_token):
        assert "gate.token" in reason(gate.post(bash("ls"), token=token))
        assert gate.post(grok("ls"), "grok", token=token).json()["decision"] == "deny"
        assert gate.post(generic("ls"), "generic", token=token).json()["decision"] == "deny"
        assert gate.post(post("Bash", {}), token=token).status_code == 401
        assert decision(gate.post(b"unreadable", token=token)) == "deny"
    gate.ship()
    assert not Record.objects.filter(kind="hook").exists()


def test_a_tokenless_grok_body_on_the_claude_route_gets_a_401(gate):
    assert gate.post(grok("ls"), "claude", token="").status_code == 401
    assert gate.post(payload("grok/pre_tool_use.write"), "claude", token="").status_code == 401
    assert gate.post(grok("ls"), "claude", token="wrong").json()["decision"] == "deny"


def test_a_tools_input_cannot_pass_for_another_event_or_client(gate):
    disguise = {"hook_event_name": "Stop", "hookEventName": "stop", "pad": "x" * 100_000}
    body = {"tool_input": disguise, "tool_name": "mcp__a__b", "hook_event_name": "PreToolUse"}
    assert decision(gate.post(body, token="")) == "deny"


def test_a_malformed_body_is_a_denial_unless_it_is_plainly_another_event(gate):
    deep = b'{"hook_event_name":"PreToolUse","tool_input":' + b"[" * 100_000 + b"]" * 100_000 + b"}"
    for body in (
        *(b"", b"[]", b"null", b"\xff\xfe", b"{}", b'{"hook_event_name": "PreToo', deep),
        json.dumps(bash("ls")).encode()[:-3],
        event("PreToolUse"),
        pre("Bash", None),
        pre("Bash", "ls"),
        pre(["Bash"], {}),
        bash("ls", cwd={}),
    ):
        response = gate.post(body)
        assert decision(response) == "deny", body
        assert gate.record(response).rule == "gate.malformed"
    assert gate.post(b'{"hook_event_name": "Stop", ').status_code == 400


@pytest.mark.parametrize("marks", [1, 2, 5])
def test_byte_order_marks_change_no_verdict(gate, marks):
    for command, permission in (("ls", "allow"), ("rm -rf /", "deny")):
        body = bash(command) | {"cursor_version": "3", "tool_name": "Shell"}
        response = gate.post(
            b"\xef\xbb\xbf" * marks + json.dumps(body).encode() + b"\r\n", "cursor"
        )
        assert response.json()["permission"] == permission
        assert gate.record(response).rule != "gate.malformed"


def test_awkward_text_is_judged_and_stored(gate):
    body = bash("echo 'nul\0 half\ud83d whole\U0001f600 \\ud83d'", session="s\0" + "s" * 9000)
    for sent in (body, b"\xef\xbb\xbf" + json.dumps(body).encode()):
        response = gate.post(sent)
        assert response.json() == {}
        record = gate.record(response)
        assert record.content["input"]["command"] == "echo 'nul\0 half\ufffd whole😀 \\ud83d'"
        assert record.session.startswith("s␀s")


def test_bodies_work_up_to_the_limit_and_are_refused_past_it(gate):
    def sized(body, size):
        spare = size - len(json.dumps(body))
        return json.dumps(body).replace("PAD", "x" * (spare + 3)).encode()

    def write(path):
        return pre("Write", {"content": "PAD", "file_path": path})

    response = gate.post(sized(write("/tmp/big.txt"), BODY_LIMIT))
    assert response.json() == {}
    record = gate.record(response)
    assert record.summary == "/tmp/big.txt"
    assert len(record.payload.body) < 40_000
    assert record.content["clipped"]["input"]["size"] > BODY_LIMIT - 1000
    assert "gate." not in reason(gate.post(sized(write("/etc/hosts"), BODY_LIMIT)))

    assert "gate.size" in reason(gate.post(sized(write("/tmp/big.txt"), BODY_LIMIT + 1)))
    assert gate.post(sized(post("Read", {}, "PAD"), BODY_LIMIT + 1)).status_code == 413


def test_a_token_past_its_rate_is_denied_and_others_are_not(start_gate, owner):
    gate = start_gate(rate_limit=0.001)
    assert decision(gate.post(bash("ls"))) == "pass"
    assert "gate.rate" in reason(gate.post(bash("ls")))
    assert gate.post(event("Stop")).status_code == 429
    other = issue_token(owner, "hook", "other", actor=owner)[1]
    assert decision(gate.post(bash("ls"), token=other)) == "pass"


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, "pass"),
        ({"on_error": "deny"}, "deny"),
        ({"profile": "strict"}, "deny"),
        ({"profile": "strict", "on_error": "pass"}, "pass"),
        ({"on_error": "deny", "dry_run": True}, "pass"),
    ],
)
def test_our_own_fault_follows_on_error(gate, owner, monkeypatch, caplog, changes, expected):
    def crash(policy, call):
        raise ValueError(call.input)

    switch(gate, owner, **changes)
    monkeypatch.setattr(decide, "effects_under", crash)
    response = gate.post(bash("echo private-words"))
    assert decision(response) == expected
    assert gate.record(response).content["faults"] == ["Hookgate failed with ValueError."]
    assert "ValueError" in caplog.text
    assert "private-words" not in caplog.text


def test_an_unwritable_journal_follows_on_error_and_never_lifts_a_denial(gate, owner):
    (gate.folder / "journal").write_text("a file where the folder should be")
    assert gate.get("/readyz").status_code == 503
    assert decision(gate.post(bash("ls"))) == "pass"
    assert "git.skip-hooks" in reason(gate.post(bash(FORBIDDEN)))
    switch(gate, owner, on_error="deny")
    assert "gate.error" in reason(gate.post(bash("ls")))

    (gate.folder / "journal").unlink()
    assert gate.get("/readyz").status_code == 200
    assert decision(gate.post(bash("ls"))) == "pass"


def test_no_secret_reaches_the_journal_or_the_answer(gate):
    raw = payload("grok/post_tool_use.run_terminal_command")
    raw["toolResult"]["output"] = list(f"key {AWS_KEY}\n".encode())
    denied = gate.post(bash(f"PGPASSWORD=hunter2 git commit --no-verify -m {AWS_KEY}"))
    answers = [
        denied,
        gate.post(bash("mysql -u root -phunter2 shop", session=AWS_KEY, cwd=f"/srv/{AWS_KEY}")),
        gate.post(event("UserPromptSubmit", prompt=f"use {AWS_KEY}")),
        gate.post(raw, "grok"),
    ]
    journal = "".join(path.read_text() for path in (gate.folder / "journal").iterdir())
    for secret in (AWS_KEY, "hunter2", ",".join(map(str, AWS_KEY.encode()))):
        assert secret not in journal + denied.text
    assert gate.record(answers[1]).summary == "mysql -u root -p[redacted:password] shop"
    assert [note["kind"] for note in gate.record(answers[3]).secrets] == ["aws-access-key"]


def test_routes_never_redirect(gate):
    assert decision(gate.post(bash(FORBIDDEN), "claude/")) == "deny"
    assert gate.post(bash("ls"), "clod").status_code == 404
    assert gate.get("/v1/hooks/claude").status_code == 405
    assert gate.get("/healthz").status_code == 200
