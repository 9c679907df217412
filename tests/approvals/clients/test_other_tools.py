"""VS Code, commands in skills and unknown tools, from the body to the answer."""

import pytest

from approvals.clients import CLIENTS, sender
from approvals.clients.events import STOP, Answer
from policies.sets import unlisted
from tests.support.agents import Agent
from tests.support.hooks import FORBIDDEN, PROJECT, event, told

KEY = "/home/dev/.ssh/id_rsa"
SETTINGS = "/home/dev/.copilot/hooks/hookgate.json"
WIPE = "rm -rf ~"


@pytest.fixture
def agent(gate, owner, monkeypatch):
    return Agent(gate, owner, monkeypatch)


def from_vs_code(tool, given, name="PreToolUse", **more):
    return {
        "timestamp": "2026-01-01T00:00:00.000Z",
        "hook_event_name": name,
        "session_id": "editor",
        "transcript_path": "/tmp/t.jsonl",
        "cwd": PROJECT,
        "tool_name": tool,
        "tool_input": given,
        "tool_use_id": "call_1",
        **more,
    }


def test_vs_codes_tools_are_stopped(gate):
    edit = {"filePath": SETTINGS, "oldString": "a", "newString": "b"}
    for tool, given in {
        "replace_string_in_file": edit,
        "multi_replace_string_in_file": {"replacements": [edit | {"filePath": "a.md"}, edit]},
        "insert_edit_into_file": {"filePath": SETTINGS, "code": "{}"},
        "edit_notebook_file": {"filePath": SETTINGS, "newCode": "{}", "editType": "edit"},
        "send_to_terminal": {"id": "1", "command": WIPE},
        "create_and_run_task": {"task": {"command": "rm", "args": ["-rf", "~"]}},
        "fetch_webpage": {"urls": [f"file://{KEY}"], "query": "all"},
        "write_bash": {"shellId": "1", "input": WIPE + "{enter}"},
    }.items():
        answer = gate.post(from_vs_code(tool, given), "copilot")
        assert answer.json()["hookSpecificOutput"]["permissionDecision"] in ("deny", "ask"), tool


def test_vs_codes_result_is_read_and_is_not_taken_for_replaceable():
    body = from_vs_code("read_file", {}, "PostToolUse", tool_response="text")
    result = sender(CLIENTS["claude"], body).read(body)
    assert (result.output, result.call_id, result.replaceable) == ("text", "call_1", False)


def test_vs_code_finds_a_stops_decision_where_it_looks():
    client = CLIENTS["copilot"]
    stop = client.read({"hook_event_name": STOP, "session_id": "editor", "stop_hook_active": False})
    assert client.write(stop.answered_as, Answer()) == {}
    nested = client.write(stop.answered_as, Answer(context="Go on."))["hookSpecificOutput"]
    assert nested == {"hookEventName": STOP, "decision": "block", "reason": "Go on."}


def test_claude_codes_other_tools_and_unknown_ones_are_stopped(agent):
    for call in (
        ("REPL", {"code": f"await sh('{WIPE}')"}),
        ("SendUserFile", {"files": [KEY]}),
        ("ReadMcpResourceTool", {"server": "fs", "uri": f"file://{KEY}"}),
        ("mcp__ide__executeCode", {"code": "import shutil; shutil.rmtree('/home/dev')"}),
        ("Frobnicate", {"command": WIPE}),
        ("Frobnicate", {"path": KEY}),
        ("Frobnicate", {"file_path": SETTINGS, "content": "{}"}),
    ):
        assert agent.asks(call), call
    for call in (("SendUserFile", {"files": ["report.pdf"]}), ("Frobnicate", {"command": "ls"})):
        assert not agent.asks(call), call


@pytest.mark.parametrize("match", ["{mcp: vault}", "{tool: ReadMcpResourceTool}"])
def test_a_resource_is_matched_by_its_server_and_by_the_tools_name(agent, match):
    agent.apply(
        f"name: a\nrules:\n- {{id: no-vault, effect: deny, reason: Not so., match: {match}}}"
    )
    assert "no-vault" in agent.asks(("ReadMcpResourceTool", {"server": "vault", "uri": "kv://a"}))


def test_an_allowed_command_does_not_allow_a_tool_that_may_do_more(agent):
    agent.apply("name: a\nrules:\n- {id: fine, effect: allow, reason: Fine., match: {command: ls}}")
    for call, expected in (
        (("Bash", {"command": "ls"}), "allow"),
        (("Frobnicate", {"command": "ls"}), None),
        (("REPL", {"code": "sh('ls'); more()"}), None),
    ):
        agent.asks(call)
        assert told(agent.last).get("permissionDecision") == expected, call


def test_a_skills_command_is_judged_and_answered_under_its_own_event(gate):
    def in_skill(command, **options):
        fields = {"tool_name": "Bash", "tool_input": {"command": command}, "command_name": "ship"}
        return gate.post(event("PreSkillShellCommand", **fields), **options)

    assert in_skill("ls").json() == {}
    for answer in (in_skill(FORBIDDEN), in_skill("ls", token="hgh_unknown")):
        said = answer.json()["hookSpecificOutput"]
        assert said["hookEventName"] == "PreSkillShellCommand"
        assert said["permissionDecision"] == "deny"


def test_an_unknown_tool_is_listed_until_a_set_classifies_it(agent, owner):
    call = "Frobnicate", {"target": "all"}
    assert not agent.asks(call) and not agent.asks(("TodoWrite", {"todos": []}))
    agent.work()
    assert [tool.name for tool in unlisted.survey(owner).tools] == ["Frobnicate"]
    agent.apply(unlisted.classify("tools", "Frobnicate", "destroy", actor=owner).draft)
    assert agent.asks(call)
    agent.work()
    (tool,) = unlisted.survey(owner).tools
    assert (tool.calls, tool.published_in) == (1, ["tools"])
