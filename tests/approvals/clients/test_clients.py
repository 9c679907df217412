"""Every client's bodies in, and answers out that the client is known to obey."""

import json

import pytest

from approvals.clients import CLIENTS, sender
from approvals.clients.events import PRE_TOOL
from approvals.gate.http import bodies, refusals
from approvals.gate.request import Request
from audit.models import Finding
from policies.engine.calls import Call
from policies.engine.reading import read_effects
from tests.support.agents import Agent
from tests.support.dialects import DIALECTS, heard, obeyed, route_of, shell_body
from tests.support.hooks import AWS_KEY, FORBIDDEN, PAYLOADS, PROJECT, payload

NAMES = sorted(f"{path.parent.name}/{path.stem}" for path in PAYLOADS.glob("*/*.json"))
#: How a file's name starts, and the event that its body is.
EVENTS = {
    "PostToolUseFailure": "post_tool_use_failure",
    "PostToolUse": "post_tool_use after_tool",
    "PreToolUse": "pre_tool_use before_tool before_mcp before_read before_shell",
    "PermissionRequest": "permission_request",
    "Continuation": "user_prompt_submit.empty",
    "UserPromptSubmit": "user_prompt_submit before_agent before_submit",
    "Stop": "stop agent_stop after_agent",
    "SessionStart": "session_start",
    "SessionEnd": "session_end",
    "SubagentStart": "subagent_start",
    "SubagentStop": "subagent_stop",
}
#: What each call would do, and the last parts of the names of the bodies that make it.
EFFECTS = {
    "run touch": "bash shell run_shell_command run_terminal_command monitor background"
    " bash.opencode_toolset before_shell_execution old_camel_only",
    "write b.txt": "write create write_file grok/composed.pre_tool_use.apply_patch",
    "write big.txt": "truncated",
    "write a.txt": "edit replace search_replace hashline_edit edit.opencode_toolset",
    "read a.txt": "read view read_file before_read_file",
    "read none.png": "view_image",
    "write b.txt, delete a.txt, write c.txt": "apply_patch patch_string",
    "delete b.txt": "delete",
    "write d.txt": "from_shell",
    "run apply_patch, write d.txt": "heredoc_patch",
    "reach example.com": "web_fetch",
    "call demo/echo_text {'text': 'hi'}": "mcp before_mcp_execution",
    "call /echo_text {'text': 'hi'}": "cursor/composed.pre_tool_use.mcp",
    "read .": "grep",
    "": "glob list_dir spawn_subagent",
}
RULES = """
name: house
rules:
  - {id: second-look, effect: review, reason: Needs two., match: {command: deploy-it}}
  - {id: confirm, effect: ask, reason: Be sure., match: {command: ask-me}}
  - {id: remind, effect: warn, reason: Mind the gap., match: {command: warn-me}}
  - {id: trusted, effect: allow, reason: Harmless., match: {command: allow-me}}
  - {id: by-name, effect: deny, reason: Not that., match: {tool: [teleport, beam-up]}}
  - {id: by-server, effect: deny, reason: Not there., match: {mcp: [docs/find-page, my_db]}}
"""


@pytest.fixture
def agent(gate, owner, monkeypatch):
    return Agent(gate, owner, monkeypatch)


def read(name, **changes):
    return CLIENTS[route_of(name)].read(payload(name) | changes)


def event_of(name):
    stem = name.partition("/")[2].removeprefix("composed.")
    if name.startswith("claude/"):
        return stem.partition("_")[0]
    return next(event for event, starts in EVENTS.items() if stem.startswith(tuple(starts.split())))


def described(event, client):
    where = (event.cwd, event.workspace, client, event.mcp, event.truncated)
    effects = read_effects(Call(event.tool, event.input, *where))
    assert not effects.unreadable
    if effects.mcp:
        return f"call {'/'.join(effects.mcp)} {effects.arguments}"
    said = [f"run {command.program}" for command in effects.commands]
    if said != ["run touch"]:
        for one in effects.paths:
            said.append(f"{one.access} {one.path.replace(PROJECT, '.').removeprefix('./')}")
    return ", ".join(said + [f"reach {one.host}" for one in effects.hosts])


def findings(agent):
    agent.work()
    return sorted(Finding.objects.values_list("rule", "session", "title"))


def test_every_captured_body_is_the_right_event_from_the_right_client():
    assert len(NAMES) > 190
    for name in NAMES:
        event, client = read(name), CLIENTS[route_of(name)]
        assert event.name == event_of(name), name
        assert event.session and event.cwd.startswith(PROJECT), name
        assert sender(client, payload(name)) is client, name
        assert bool(event.tool) == event.name.startswith(("PreToolUse", "PostToolUse", "Perm"))
        fails = "failure" in name.lower() or name.endswith((".error", "after_tool.web_fetch"))
        # Codex does not send a command's exit code.
        assert event.failed == (fails and client.name != "codex"), name


def test_the_same_call_has_the_same_effects_from_every_client():
    endings = {end: said for said, ends in EFFECTS.items() for end in ends.split()}
    for name in NAMES:
        if event_of(name) == PRE_TOOL and not name.startswith("claude/"):
            ending = max((end for end in endings if f".{name}".endswith(f".{end}")), key=len)
            assert described(read(name), route_of(name)) == endings[ending], name


def test_every_captured_body_is_recorded_and_none_looks_unknown(agent):
    answers = {name: agent.gate.post(payload(name), route_of(name)) for name in NAMES}
    for name, answer in answers.items():
        record = agent.gate.record(answer)
        assert (record.event, record.client) == (event_of(name), route_of(name))
        assert record.rule.startswith(("facts.", "quality.", "context.")) or not record.rule, name
        assert "faults" not in record.content
    assert "analysis.unknown-shape" not in [rule for rule, *_ in findings(agent)]


def test_each_verdict_is_given_in_a_form_that_the_client_enforces(agent):
    agent.apply(RULES)
    for dialect in DIALECTS:
        asks = dialect in ("claude", "qwen", "copilot", "copilot-camel")
        skips_prompt = dialect in ("claude", "copilot", "copilot-camel")
        for command, expected, rule in (
            ("ls", "pass", ""),
            (FORBIDDEN, "deny", "git.skip-hooks"),
            ("deploy-it", "deny", "second-look"),
            ("ask-me", "ask" if asks else "deny", "confirm"),
            ("warn-me", "pass", ""),
            ("allow-me", "allow" if skips_prompt else "pass", ""),
        ):
            answer = agent.gate.post(shell_body(dialect, command), route_of(dialect))
            decision, reason = obeyed(dialect, answer.status_code, answer.json())
            assert decision == expected and rule in reason, (dialect, command)


def test_what_to_do_next_is_in_as_much_of_a_denial_as_grok_passes_on(agent):
    agent.apply(RULES)
    for body, advice in (
        (shell_body("grok", f"{FORBIDDEN} -m {'long' * 50}"), "and fix what they report."),
        (shell_body("grok", "rm -r src"), "passes on a retry."),
        (shell_body("grok", "deploy-it"), "will pass once it is approved."),
        (payload("grok/pre_tool_use.write"), "passes on a retry."),
        (payload("grok/pre_tool_use.search_replace") | {"sessionId": "2"}, "passes on a retry."),
    ):
        text = json.dumps(body).replace(".txt", ".py")
        answer = agent.gate.post(text.encode(), "grok")
        reason = answer.json()["reason"]
        assert advice in reason[:256] and agent.gate.record(answer).rule in reason[:256], reason
        assert "Matched: " in reason and "Record: " in reason


def test_a_note_that_comes_back_as_a_prompt_is_not_the_developers():
    note = "A note from Hookgate (rule quality.unchecked-edits). Source files were edited."
    for name in ("copilot/user_prompt_submit", "gemini/before_agent"):
        assert read(name, prompt=note).name == "Continuation"
    restored = read("gemini/before_agent", prompt=f"<hook_context>{note}</hook_context>\n\nFix it.")
    assert (restored.name, restored.details["prompt"]) == ("UserPromptSubmit", "Fix it.")


def test_a_note_reaches_the_model_once_before_the_tool_or_after_it(agent):
    agent.apply(RULES)
    for dialect in DIALECTS.keys() - {"grok-old"}:
        notes = []
        for after in (False, True, True):
            body = shell_body(dialect, "warn-me", after=after, session=dialect)
            answer = agent.gate.post(body, route_of(dialect)).json()
            notes.append(heard(dialect, "PostToolUse" if after else PRE_TOOL, answer))
        assert "".join(notes).count("Mind the gap.") == 1, dialect


@pytest.mark.parametrize(
    ("edit", "stop", "again"),
    [
        ("grok/post_tool_use.search_replace", "grok/stop", {"stopHookActive": True}),
        ("qwen/post_tool_use.edit", "qwen/stop", {"stop_hook_active": True}),
        ("copilot/post_tool_use.edit", "copilot/stop", {"stop_hook_active": True}),
        ("copilot-camel/post_tool_use.edit", "copilot-camel/agent_stop", {"stop_hook_active": 1}),
        ("codex/post_tool_use.apply_patch", "codex/stop", {"stop_hook_active": True}),
        ("gemini/after_tool.replace", "gemini/after_agent", {"stop_hook_active": True}),
    ],
)
def test_the_stop_check_sends_the_agent_back_once(gate, edit, stop, again):
    def send(name, **changes):
        text = json.dumps(payload(name) | {"sessionId": "s", "session_id": "s"} | changes)
        return gate.post(text.replace(".txt", ".py").encode(), route_of(name)).json()

    send(edit)
    assert send(stop, **again) == {}
    answer = send(stop)
    assert answer.keys() == {"decision", "reason"} and answer["decision"] == "block"
    assert "quality.unchecked-edits" in answer["reason"]
    assert send(stop) == {}


def test_cursors_own_events_and_a_normal_session_raise_nothing(agent):
    def send(name, **changes):
        return agent.gate.post(payload(f"cursor/composed.{name}") | changes, "cursor").json()

    assert send("before_submit_prompt") == {"continue": True}
    assert send("pre_tool_use.shell") == send("before_shell_execution") == {"permission": "allow"}
    send("before_shell_execution", hook_event_name="afterShellExecution", output="")
    send("post_tool_use.shell")
    send("before_mcp_execution")
    send("before_mcp_execution", hook_event_name="afterMCPExecution", result_json="{}")
    denied = {"tool_input": {"command": FORBIDDEN}, "tool_use_id": "second"}
    assert send("pre_tool_use.shell", **denied)["permission"] == "deny"
    send("post_tool_use_failure.shell", **denied)
    edit = {"file_path": f"{PROJECT}/a.py", "edits": [{"old_string": "a", "new_string": "b"}]}
    send("stop", hook_event_name="afterFileEdit", **edit)
    assert send("stop", status="aborted") == send("stop", loop_count=1) == {}
    assert "a.py" in send("stop")["followup_message"]
    assert findings(agent) == []


def test_cursors_workspace_is_the_open_folder_that_holds_the_call():
    name, roots = "cursor/composed.pre_tool_use.shell", ["/srv/a", "/srv/ab"]
    assert read(name, workspace_roots=roots, cwd="/srv/ab/x").workspace == "/srv/ab"
    assert read(name, workspace_roots=roots).cwd == "/srv/a"
    assert read(name, workspace_roots=["/c:/Users/me/app"]).workspace == "c:/Users/me/app"


def test_each_refusal_blocks_a_tool_and_is_an_error_for_any_other_event():
    for refusal in (refusals.BAD_TOKEN, refusals.TOO_LARGE, refusals.TOO_OFTEN):
        for name in NAMES:
            whole = json.dumps(payload(name)).encode()
            answer = refusal.response(CLIENTS[route_of(name)], whole[: bodies.PREFIX_LIMIT])
            if event_of(name) != PRE_TOOL:
                assert answer.status == refusal.status, name
                continue
            decision, reason = obeyed(name.partition("/")[0], answer.status, answer.data)
            assert decision == "deny" and refusal.rule in reason, name


def test_a_missing_token_or_a_broken_body_blocks_the_tool_of_every_client(gate):
    for dialect in DIALECTS:
        whole = json.dumps(shell_body(dialect, "ls")).encode()
        for body, token in ((whole, ""), (whole[:-9], None), (b"", None), (b"{}", None)):
            answer = gate.post(body, route_of(dialect), token=token)
            assert obeyed(dialect, answer.status_code, answer.json())[0] == "deny", (dialect, body)


def test_a_body_sent_through_anothers_settings_gets_its_senders_answer(gate):
    guests = ["grok", "grok-old", "cursor", "copilot", "codex", "gemini", "qwen"]
    for dialect, route in [*((one, "claude") for one in guests), ("grok-old", "cursor")]:
        for command, expected in ((FORBIDDEN, "deny"), ("ls", "pass")):
            answer = gate.post(shell_body(dialect, command), route)
            assert obeyed(dialect, answer.status_code, answer.json())[0] == expected, dialect
        assert gate.record(answer).client == route_of(dialect)
        answer = gate.post(shell_body(dialect, "ls"), route, token="revoked")
        assert obeyed(dialect, answer.status_code, answer.json())[0] == "deny", dialect
    patch = gate.record(gate.post(payload("copilot/pre_tool_use.edit.patch_string"), "claude"))
    assert f"{PROJECT}/c.txt" in json.dumps(patch.content["trace"])


def test_a_hold_ends_before_the_clients_default_timeout():
    defaults = {"claude": 600, "grok": 5, "qwen": 600, "copilot": 30, "codex": 600}
    for name, seconds in (defaults | {"gemini": 60, "cursor": 60}).items():
        request = Request(None, CLIENTS[name])
        assert 3 < request.hold_left < request.time_left < seconds


def test_tools_and_servers_are_matched_by_name_however_the_client_spells_them(agent):
    agent.apply(RULES)
    server = {"mcp_context": {"server_name": "my_db", "tool_name": "run", "args": [AWS_KEY]}}
    for dialect, tool, more, rule in (
        *((dialect, "teleport", {}, "by-name") for dialect in DIALECTS),
        *((dialect, "hover", {}, "") for dialect in DIALECTS),
        ("copilot", "beam-up", {}, "by-name"),
        ("copilot", "docs-find-page", {}, "by-server"),
        ("copilot", "docs-find-book", {}, ""),
        ("gemini", "mcp_my_db_run", server, "by-server"),
    ):
        body = shell_body(dialect, "ls", tool=tool) | more
        record = agent.gate.record(agent.gate.post(body, route_of(dialect)))
        assert (record.rule, record.secrets) == (rule, []), (dialect, tool)
        assert record.tool == ("mcp__my_db__run" if more else tool)


def test_an_input_sent_as_json_in_a_string_is_the_same_input():
    name = "copilot-camel/pre_tool_use.bash"
    assert read(name, toolArgs=json.dumps(payload(name)["toolArgs"])) == read(name)


def test_no_copy_of_a_prompt_outlives_the_switch_that_withholds_it(agent):
    agent.tune("memory.save", "{settings: {store_prompts: false}}")
    prompts = [name for name in NAMES if "Create a marker file" in json.dumps(payload(name))]
    assert len(prompts) > 8
    for name in prompts:
        record = agent.gate.record(agent.gate.post(payload(name), route_of(name)))
        assert "marker file" not in json.dumps(record.content), name


@pytest.mark.parametrize("profile", ["minimal", "standard"])
def test_a_shape_that_is_no_longer_recognised_raises_one_finding(agent, profile):
    agent.switch(profile=profile)
    codex = payload("codex/pre_tool_use.bash")
    changed = {
        "a-field": {"tool_input": {"line": "ls"}},
        "b-fetch": {"tool_name": "WebFetch", "tool_input": {"address": "example.com"}},
        "c-event": {"hook_event_name": "ToolWillRun"},
        "d-key": {"tool_name": None, "tool": "Bash"},
        "e-result": {"hook_event_name": "PostToolUse", "tool_name": None, "tool_input": None},
        "": {"hook_event_name": None},
        "a new tool is fine": {"tool_name": "teleport"},
        "so is a new event": {"hook_event_name": "Nap", "tool_name": None},
    }
    for session, changes in [*changed.items()] * 2:
        agent.gate.post(codex | changes | {"session_id": session}, "codex")
    found = [rest for rule, *rest in findings(agent) if rule == "analysis.unknown-shape"]
    assert [session for session, _ in found] == sorted(list(changed)[:6])
    assert found[1][1] == "codex sent Bash with an input that has no known field"
