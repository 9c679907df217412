import json
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import pytest

from approvals.connect import bundle, home, hooks, stamp, usage
from approvals.connect.agents import AGENTS
from approvals.connect.relay import BLOCKED
from tests.support.programs import free_port


@pytest.fixture(params=["installed", "printed", "windows"])
def relay(request, machine, capsys):
    """Gives a function that fires one agent's relay, of each of the three kinds."""

    def make(name, event=None, *options):
        capsys.readouterr()
        machine.connect(name, "--relay", *options, *["--print"] * (request.param == "printed"))
        variables, settings = {}, None
        if request.param == "printed":
            settings = json.loads(capsys.readouterr().out)
            variables = {"HOOKGATE_TOKEN": machine.token}
        elif request.param == "windows":
            to = replace(home.load(name).connection, windows=True)
            settings = hooks.settings_for(AGENTS[name], to)
            variables = {"PATH": str(Path(sys.executable).parent)}
        hook = machine.hook(name, event, settings)
        assert "$" not in str(hook | {"env": {}}) and machine.token not in str(hook)
        return lambda body=b"{}", **more: machine.fire(hook, body, **variables, **more)

    return make


def test_the_body_and_the_answer_pass_unchanged_and_no_process_shows_the_token(machine, relay):
    listed = []
    machine.server.during_request = lambda: listed.append(subprocess.getoutput("ps -eww -o args"))
    body = json.dumps({"text": "é\n" * 100_000}, ensure_ascii=False, indent=1).encode()
    done = relay("gemini")(body, GEMINI_PROJECT_DIR="/work/50% é")
    assert (done.returncode, json.loads(done.stdout)) == (0, {"reason": "gate.doctor é"})
    ((path, headers, sent),) = machine.server.received
    assert (path, sent) == ("/v1/hooks/gemini", body)
    assert headers["Authorization"] == f"Bearer {machine.token}"
    assert unquote(headers["Hookgate-Workspace"].encode("latin-1")) == "/work/50% é"
    assert (headers["Hookgate-Host"], headers["Hookgate-Timeout"]) == (socket.gethostname(), "145")
    assert "/v1/hooks/gemini" in listed[0]
    assert machine.token not in listed[0]


@pytest.mark.parametrize("answer", [(500, "{}"), (302, ""), (200, "<p>\n{ Sign in"), None])
def test_without_an_answer_it_fails_as_the_team_chose(machine, relay, answer):
    machine.server.answer = answer
    if answer is None:
        machine.url = f"http://127.0.0.1:{free_port()}"
    done = relay("cursor")()
    assert (done.returncode, json.loads(done.stdout)) == (0, {"permission": "allow"})
    machine.server.on_error = "deny"
    done = relay("codex", None, *["--fail-closed"] * (answer is None))()
    if " relay codex " in done.args:  # the one for Windows
        assert (done.returncode, json.loads(done.stdout)) == (0, AGENTS["codex"].denial(BLOCKED))
    else:
        assert (done.returncode, done.stdout) == (2, b"") and BLOCKED.encode() in done.stderr
    assert machine.token.encode() not in done.stderr


def test_only_a_tool_is_ever_blocked(machine, relay):
    machine.server.answer = 401, "{}"
    done = relay("gemini", "BeforeAgent", "--fail-closed")()
    assert (done.returncode, done.stdout) == (0, b"{}\n")


def test_it_steps_aside_for_an_agent_that_borrows_it_and_has_its_own(machine):
    machine.connect("claude", "--relay")
    machine.fire(machine.hook("claude"), GROK_HOOK_EVENT="pre_tool_use")
    machine.connect("grok")
    machine.fire(machine.hook("claude"), GROK_HOOK_EVENT="pre_tool_use")
    assert len(machine.server.received) == 1


COUNTS = {"input_tokens": 7, "output_tokens": 5, "cache_read_input_tokens": 3}
CAMEL = {"inputTokens": 10, "outputTokens": 5, "cacheReadTokens": 3, "cachedReadTokens": 3}
CODEX = {"input_tokens": 10, "output_tokens": 5, "cached_input_tokens": 3}
QWEN = {"promptTokenCount": 10, "candidatesTokenCount": 5, "cachedContentTokenCount": 3}
LINES = {
    "claude": {"message": {"id": "m1", "usage": COUNTS, "content": "private"}},
    "codex": {"payload": {"info": {"total_token_usage": CODEX}}},
    "copilot": {"id": "m1", "data": {"usage": CAMEL}},
    "gemini": {"id": "m1", "tokens": {"input": 10, "output": 4, "thoughts": 1, "cached": 3}},
    "grok": {"params": {"update": {"prompt_id": "m1", "usage": CAMEL}}},
    "qwen": {"uuid": "m1", "usageMetadata": QWEN},
}


@pytest.mark.parametrize("name", LINES)
def test_each_message_in_a_transcript_counts_once(tmp_path, name):
    line, transcript = json.dumps(LINES[name]), tmp_path / "t.jsonl"
    transcript.write_text("\n".join([line, '["token"]', line, line.replace("m1", "m2"), line[:-9]]))
    stop = {"transcript_path": str(transcript)}
    times = 1 if name == "codex" else 2  # its lines are running totals
    totals = {key: COUNTS.get(key, 0) * times for key in usage.TOTALS}
    assert json.loads(
        usage.added_to(json.dumps(stop).encode(), AGENTS[name].transcript)
    ) == stop | {"usage": totals}


def test_stop_sends_the_totals_and_nothing_else_and_is_sent_without_them_too(machine):
    machine.connect("claude")
    transcript = machine.home / "t.jsonl"
    stop = {"hook_event_name": "Stop", "transcript_path": str(transcript)}
    hook, path = machine.hook("claude", "Stop"), f"{Path(sys.executable).parent}:/usr/bin:/bin"
    machine.fire(hook, json.dumps(stop).encode(), PATH=path)
    transcript.write_text(json.dumps(LINES["claude"]))
    machine.fire(hook, json.dumps(stop).encode(), PATH=path)
    (machine.home / ".hookgate/claude/connect.py").unlink()
    machine.fire(hook, json.dumps(stop).encode(), PATH=path)
    totals = COUNTS | {"cache_creation_input_tokens": 0}
    sent = [json.loads(body) for *_, body in machine.server.received]
    assert sent == [stop, stop | {"usage": totals}, stop]


def test_the_one_file_needs_only_python_and_copies_itself_from_a_pipe(machine):
    sources = {path.stem for path in Path(bundle.__file__).parent.glob("*.py")}
    assert sources == {"__init__", *bundle.MODULES.split()}
    assert bundle.script().isascii()  # PowerShell recodes what it pipes
    (machine.home / "json.py").write_text("raise SystemExit('a file of the project ran')")
    command = [sys.executable, "-S", "-", "codex", "--url", machine.url]
    subprocess.run(command, input=bundle.script().encode(), cwd=machine.home, check=True)
    assert home.script().read_text() == bundle.script()


@pytest.mark.parametrize("options", [[], ["--fail-closed"]])
def test_it_says_what_it_was_made_from(machine, relay, options, request):
    relay("codex", "UserPromptSubmit", *options)()
    sent = machine.server.received[-1][1]["Hookgate-Setup"] or ""
    assert stamp.outdated(sent, bundle.version(), "pass", "") == ""
    assert ("fail open" in stamp.outdated(sent, bundle.version(), "deny", "")) == (not options)
    has_script = request.node.callspec.params["relay"] != "printed"
    assert ("script" in stamp.outdated(sent, "00000000", "pass", "")) == has_script
