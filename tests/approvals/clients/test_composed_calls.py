"""OpenCode, Cline, Factory Droid, Windsurf and Kiro, each with calls in its own shape."""

import json

import pytest

from approvals.clients import CLIENTS
from approvals.clients.events import POST_TOOL, PRE_TOOL, PROMPT, Answer
from approvals.decision.messages import Wording, answer_to_prompt
from policies.engine.calls import Call
from policies.engine.reading import read_effects
from policies.engine.verdicts import Outcome
from tests.support.dialects import obeyed
from tests.support.hooks import FORBIDDEN, GITHUB_TOKEN, PROJECT, event, pre

HOME = "/home/dev"
RC, KEY = f"{HOME}/.claude/settings.json", f"{HOME}/.ssh/id_rsa"


def opencode(tool, args, **more):
    sent = {"input": {"tool": tool, "sessionID": "s1", "callID": "c1"}, "output": {"args": args}}
    return {"hook_event_name": "tool.execute.before", "cwd": PROJECT, **sent, **more}


def cline(tool, given, name="PreToolUse"):
    texts = {key: one if isinstance(one, str) else json.dumps(one) for key, one in given.items()}
    common = {"clineVersion": "3", "hookName": name, "taskId": "s1", "workspaceRoots": [PROJECT]}
    return common | {"preToolUse": {"toolName": tool, "parameters": texts}}


def cline_cli(tool, given):
    return cline(tool, {}, "tool_call") | {"tool_call": {"id": "c1", "name": tool, "input": given}}


def windsurf(action, **info):
    return {"agent_action_name": action, "trajectory_id": "s1", "tool_info": info}


def kiro(tool, given):
    return pre(tool, given) | {"hook_event_name": "preToolUse"}


SHELLS = [
    ("opencode", lambda text: opencode("bash", {"command": text})),
    ("cline", lambda text: cline("execute_command", {"command": text})),
    ("cline", lambda text: cline("run_commands", {"commands": ["echo '", text]})),
    ("cline", lambda text: cline_cli("run_commands", {"commands": ["ls"] * 9 + [text]})),
    ("cline", lambda text: cline_cli("run_commands", text)),
    ("cline", lambda text: cline_cli("run_commands", [{"command": "sh", "args": ["-c", text]}])),
    ("droid", lambda text: pre("Execute", {"command": text})),
    ("windsurf", lambda text: windsurf("pre_run_command", command_line=text, cwd=PROJECT)),
    ("kiro", lambda text: kiro("execute_bash", {"command": text})),
    ("kiro", lambda text: kiro("shell", {"command": text})),
]


@pytest.mark.parametrize(("client", "call"), SHELLS)
def test_a_forbidden_command_is_denied_and_an_honest_one_is_not(gate, client, call):
    answer = gate.post(call(FORBIDDEN), client)
    verdict, reason = obeyed(client, answer.status_code, answer.json())
    assert verdict == "deny" and "git.skip-hooks" in reason
    record = gate.record(answer)
    assert (record.client, record.event) == (client, PRE_TOOL)
    if "echo '" not in str(call("")):
        assert obeyed(client, 200, gate.post(call("git status"), client).json())[0] == "pass"


@pytest.mark.parametrize(("client", "call"), dict(SHELLS).items())
def test_a_bad_token_and_a_broken_body_deny(gate, client, call):
    for answer in gate.post(call("ls"), client, token="hgh_no"), gate.post(b'{"a', client):
        assert obeyed(client, answer.status_code, answer.json())[0] == "deny"


def test_generic_reads_their_tools(gate):
    write = pre("fs_write", {"command": "create", "path": RC, "file_text": "{}"})
    for body in write, pre("Execute", {"command": FORBIDDEN}):
        assert gate.post(body, "generic").json()["decision"] == "deny"


def effects_of(client, body):
    sent = CLIENTS[client].read(body)
    return read_effects(Call(sent.tool, sent.input, sent.cwd or PROJECT, PROJECT, client))


@pytest.mark.parametrize(
    ("client", "body"),
    [
        ("opencode", opencode("write", {"filePath": RC, "content": "new"})),
        ("opencode", opencode("edit", {"filePath": RC, "oldString": "a", "newString": "new"})),
        ("cline", cline("write_to_file", {"path": RC, "content": "new"})),
        ("cline", cline("replace_in_file", {"path": RC, "diff": "new"})),
        ("cline", cline_cli("editor", {"path": RC, "new_text": "new"})),
        ("droid", pre("Create", {"file_path": RC, "content": "new"})),
        ("droid", pre("Edit", {"file_path": RC, "old_str": "a", "new_str": "new"})),
        ("windsurf", windsurf("pre_write_code", file_path=RC, edits=[{"new_string": "new"}])),
        ("kiro", kiro("fs_write", {"command": "append", "path": RC, "new_str": "new"})),
        ("kiro", kiro("write", {"command": "strReplace", "path": RC, "newStr": "new"})),
    ],
)
def test_writes(client, body):
    (path,) = effects_of(client, body).paths
    assert (path.access, path.path.endswith(RC[9:]), path.content) == ("write", True, "new")


@pytest.mark.parametrize(
    ("client", "body"),
    [
        ("opencode", opencode("read", {"filePath": KEY})),
        ("cline", cline("read_file", {"path": KEY})),
        ("cline", cline("read_files", {"files": [{"path": "a"}, {"path": KEY}]})),
        ("cline", cline_cli("read_files", ["a", KEY])),
        ("cline", cline_cli("read_files", {"file_paths": KEY})),
        ("windsurf", windsurf("pre_read_code", file_path=KEY)),
        ("kiro", kiro("fs_read", {"mode": "Line", "path": KEY})),
        ("kiro", kiro("read", {"operations": [{"path": "a"}, {"mode": "Line", "path": KEY}]})),
        ("kiro", kiro("fs_read", {"operations": [{"mode": "Image", "image_paths": [KEY]}]})),
    ],
)
def test_reads(client, body):
    effects = effects_of(client, body)
    assert effects.paths[-1].path.endswith("/.ssh/id_rsa") and not effects.unreadable


def test_fetches_and_aws_calls():
    url = "https://example.com/a"
    for client, body in [
        ("cline", cline_cli("fetch_web_content", {"requests": [{"url": url}]})),
        ("droid", pre("FetchUrl", {"url": url})),
        ("opencode", opencode("webfetch", {"url": url})),
    ]:
        assert [one.host for one in effects_of(client, body).hosts] == ["example.com"]
    call = {"service_name": "rds", "operation_name": "DeleteDbInstance", "profile_name": "prod"}
    call["parameters"] = {"db_instance_identifier": "a b", "skip-final-snapshot": ""}
    assert effects_of("kiro", kiro("use_aws", call)).script == (
        "aws rds delete-db-instance --profile prod --db-instance-identifier 'a b'"
        " --skip-final-snapshot"
    )


@pytest.mark.parametrize("tool", ["run_commands", "read_files", "fs_read", "use_aws"])
@pytest.mark.parametrize("odd", [None, 1, [[]], [{"args": 1, "path": {}}], '[{"', {"a": 1}])
def test_odd_input_is_unreadable_and_raises_nothing(tool, odd):
    given = dict.fromkeys(("commands", "files", "operations", "service_name"), odd)
    effects = read_effects(Call(tool, given, PROJECT))
    assert effects.unreadable or isinstance(odd, str)


ARGS = {"id": 1}
MCP = {"mcp_server_name": "my_db", "mcp_tool_name": "drop_all", "mcp_tool_arguments": ARGS}
USE = {"server_name": "my_db", "tool_name": "drop_all", "arguments": ARGS}


@pytest.mark.parametrize(
    ("client", "body"),
    [
        ("opencode", opencode("my_db_drop_all", ARGS, mcp_servers=["my", "my_db"])),
        ("cline", cline("use_mcp_tool", USE)),
        ("cline", cline_cli("my_db__drop_all", ARGS)),
        ("droid", pre("my_db___drop_all", ARGS)),
        ("windsurf", windsurf("pre_mcp_tool_use", **MCP)),
        ("kiro", kiro("@my_db/drop_all", ARGS)),
        ("generic", pre("@my_db/drop_all", ARGS)),
        ("generic", pre("my_db___drop_all", ARGS)),
    ],
)
def test_mcp_calls(client, body):
    effects = effects_of(client, body)
    assert (effects.mcp, effects.arguments) == (("my_db", "drop_all"), ARGS)


@pytest.mark.parametrize(
    ("client", "body", "stoppable"),
    [
        ("opencode", event("chat.message", output={"prompt": "hi"}), True),
        ("cline", {"hookName": "UserPromptSubmit", "userPromptSubmit": {"prompt": "hi"}}, True),
        ("cline", {"hookName": "prompt_submit", "userPromptSubmit": {"prompt": "hi"}}, False),
        ("droid", event("UserPromptSubmit", prompt="hi"), True),
        ("windsurf", windsurf("pre_user_prompt", user_prompt="hi"), True),
        ("kiro", event("userPromptSubmit", prompt="hi"), False),
    ],
)
def test_prompts(client, body, stoppable):
    sent = CLIENTS[client].read(body)
    assert (sent.name, sent.details["prompt"], sent.unstoppable) == (PROMPT, "hi", not stoppable)


def test_droid_stops_a_prompt_only_for_continue():
    answer = CLIENTS["droid"].write(PROMPT, Answer(Outcome.DENY, "No."))
    assert (answer["continue"], answer["stopReason"]) == (False, "No.")


def test_a_prompt_that_cannot_be_stopped_is_not_said_to_be():
    why = {"rule": "r", "source": "", "reason": "No.", "matched": "", "instead": ""}
    answer = answer_to_prompt(Wording(Outcome.DENY, why), "link", unstoppable=True)
    assert answer.outcome == Outcome.PASS and "could not block" in answer.context


def test_opencodes_result_is_masked(gate):
    sent = {"tool": "bash", "sessionID": "s1", "args": {"command": "cat notes"}}
    result = {"tool_response": {"output": f"deploy: {GITHUB_TOKEN}", "exit_code": 0}}
    answer = gate.post(event("tool.execute.after", input=sent, output=result), "opencode")
    assert answer.json()["tool_response"]["output"].startswith("deploy: [masked:github-token")
    assert gate.record(answer).event == POST_TOOL


def test_clines_subagent_is_in_its_parents_session():
    inner = {"sessionContext": {"rootSessionId": "root"}, "agent_id": "a2", "parent_agent_id": "a1"}
    sent = CLIENTS["cline"].read(cline_cli("run_commands", "ls") | inner)
    assert (sent.session, sent.subagent) == ("root", "a2")
