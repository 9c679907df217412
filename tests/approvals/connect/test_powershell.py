"""The hooks for Windows, started as agents start them there: by a real PowerShell."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import pytest

from approvals.clients import CLIENTS
from approvals.clients.events import PRE_TOOL, Answer
from approvals.connect import bundle, home, hook_scripts, hooks, relay
from approvals.connect.agents import AGENTS
from approvals.connect.connection import Connection
from policies.engine.verdicts import Outcome
from tests.support.programs import find_program, free_port

BODY = json.dumps({"text": "é ✓\n" * 50_000}, ensure_ascii=False).encode()
PRINTING = [name for name, agent in AGENTS.items() if not agent.plain_answers]
EXITING = [name for name, agent in AGENTS.items() if agent.plain_answers]


@pytest.fixture(scope="module")
def pwsh():
    """Looked for before the scratch machine empties the PATH."""
    return [find_program("pwsh"), "-NoProfile", "-NonInteractive"]


def denial(name, reason):
    return CLIENTS[name].write(PRE_TOOL, Answer(Outcome.DENY, reason))


def installed(machine, name, *options):
    machine.connect(name, "--relay", *options)
    return hooks.settings_for(AGENTS[name], replace(home.load(name).connection, windows=True))


def command_in(machine, name, settings):
    return machine.hook(name, None, settings)[AGENTS[name].command_keys[1]]


def run(words, body=BODY, **variables):
    variables |= {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "HOME": os.environ["HOME"],
        "POWERSHELL_TELEMETRY_OPTOUT": "1",
        "POWERSHELL_UPDATECHECK": "Off",
        "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
    }
    return subprocess.run(words, input=body, capture_output=True, env=variables, timeout=120)


@pytest.mark.parametrize("name", PRINTING)
def test_a_relays_own_denial_is_the_one_that_the_service_would_send(name):
    assert AGENTS[name].denial("No.") == denial(name, "No.")


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(one, marks=[pytest.mark.slow] * (one not in ("codex", "grok")))
        for one in AGENTS
    ],
)
def test_it_denies_with_the_service_away(pwsh, machine, name):
    machine.url = f"http://127.0.0.1:{free_port()}"
    done = run(
        [*pwsh, "-Command", command_in(machine, name, installed(machine, name, "--fail-closed"))]
    )
    if name in EXITING:
        assert (done.returncode, done.stderr.decode().strip()) == (2, relay.BLOCKED)
    else:
        assert (done.returncode, json.loads(done.stdout)) == (0, denial(name, relay.BLOCKED))


def test_it_passes_with_the_service_away_if_the_team_fails_open(pwsh, machine):
    machine.url = f"http://127.0.0.1:{free_port()}"
    settings = installed(machine, "codex", "--fail-open")
    done = run([*pwsh, "-Command", command_in(machine, "codex", settings)])
    assert (done.returncode, json.loads(done.stdout)) == (0, {"systemMessage": relay.UNCHECKED})


def test_the_body_loses_only_its_byte_order_marks_and_the_answer_nothing(pwsh, machine):
    machine.server.answer = 200, json.dumps(denial("cursor", "é ✓"), ensure_ascii=False)
    command = command_in(machine, "cursor", installed(machine, "cursor"))
    done = run([*pwsh, "-Command", command], b"\xef\xbb\xbf" * 2 + BODY)
    assert (done.returncode, json.loads(done.stdout)) == (0, denial("cursor", "é ✓"))
    assert [body for *_, body in machine.server.received] == [BODY]


def test_a_managed_hook_takes_its_token_from_the_variable(pwsh, machine, monkeypatch):
    script = machine.home / "connect.py"
    script.write_text(bundle.script())
    monkeypatch.setattr(relay, "WINDOWS_SCRIPT", str(script))
    to = Connection(machine.url, fail_closed=True, relay_because="it must", windows=True)
    machine.server.answer = 502, ""
    command = command_in(machine, "codex", hooks.settings_for(AGENTS["codex"], to))
    done = run([*pwsh, "-Command", command], HOOKGATE_TOKEN=machine.token)
    assert (done.returncode, json.loads(done.stdout)) == (0, denial("codex", relay.BLOCKED))
    assert machine.server.received[0][1]["Authorization"] == f"Bearer {machine.token}"


@pytest.mark.parametrize("shell", ["powershell", "bash", "cmd"])
def test_an_exit_code_that_denies_gets_through_each_shell(pwsh, machine, shell):
    command = command_in(machine, "windsurf", installed(machine, "windsurf"))
    words = {
        "powershell": [*pwsh, "-Command", command],
        "bash": ["bash", "-c", command],
        # To cmd, neither `;` nor `$` is special.
        "cmd": ["bash", "-c", command.replace(";", "\\;").replace("$", "\\$")],
    }[shell]
    for answer, code in ((denial("windsurf", "No."), 2), ({}, 0)):
        machine.server.answer = 200, json.dumps(answer)
        done = run(words)
        assert (done.returncode, done.stderr) == (code, b"No." if code else b"")
    assert unquote(machine.server.received[0][1]["Hookgate-Workspace"]) == str(machine.home)


def test_a_hook_that_is_a_script_hands_on_the_body(pwsh, machine):
    machine.server.answer = 200, json.dumps(denial("cline", "No."))
    scripts = hook_scripts.texts(AGENTS["cline"], installed(machine, "cline")["hooks"], True)
    script = machine.home / "PreToolUse.ps1"
    script.write_text(scripts["Hooks/PreToolUse.ps1"])
    done = run([*pwsh, "-File", script])
    assert (done.returncode, json.loads(done.stdout)) == (0, denial("cline", "No."))
    assert [body for *_, body in machine.server.received] == [BODY]
