"""Agents whose hooks are programs, are answered by exit code, or can be in several files."""

import json
import os
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from approvals.connect import home, hooks, relay
from approvals.connect.agents import AGENTS

REASON = 'No "quotes" \\n here, é 100%.\nMatched: {"reason":"x"}'


def answering(machine, **answer):
    machine.server.answer = 200, json.dumps(answer, ensure_ascii=False, separators=(",", ":"))


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("opencode", ".config/opencode/plugins/hookgate.js"),
        ("cline", "Documents/Cline/Hooks/PreToolUse"),
        ("droid", ".factory/hooks.json"),
        ("windsurf", ".codeium/windsurf/hooks.json"),
        ("kiro", ".kiro/agents/hookgate.json"),
    ],
)
def test_connect_doctor_and_undo(machine, capsys, name, path):
    machine.connect(name)
    first, path = machine.files(), machine.home / path
    assert f".hookgate/{name}/relay" in path.read_text()
    machine.connect(name)
    assert machine.files() == first and "NOT GUARDED" not in capsys.readouterr().out
    answering(machine, decision="deny", reason="gate.doctor")
    machine.connect("doctor", name)
    path.write_text(path.read_text().replace("/relay", "/relay.old", 1))
    with pytest.raises(SystemExit, match="needs attention"):
        machine.connect("doctor", name)
    machine.connect(name)
    machine.connect("undo")
    assert machine.files() == {}


@pytest.mark.parametrize("name", ["windsurf", "kiro"])
@pytest.mark.parametrize("way", ["installed", "inline", "windows"])
def test_answers_become_exit_codes_and_text(machine, name, way):
    machine.connect(name, "--fail-closed")
    to = home.load(name).connection
    to = replace(to, folder="" if way == "inline" else to.folder, windows=way == "windows")
    hook = machine.hook(name, settings=hooks.settings_for(AGENTS[name], to))
    hook = {"command": hook[AGENTS[name].command_keys[to.windows]]}
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"

    def fired():
        done = machine.fire(hook, PATH=path, HOOKGATE_TOKEN=machine.token)
        return done.returncode, done.stdout.decode().strip(), done.stderr.decode().strip()

    answering(machine, decision="deny", reason=REASON)
    assert fired() == (2, "", REASON)
    answering(machine)
    assert fired() == (0, "", "")
    answering(machine, context='"decision":"deny"')
    assert fired() == (0, '"decision":"deny"', "")
    machine.server.answer = 503, ""
    code, _, said = fired()
    assert code == 2 and relay.BLOCKED in said


def test_clines_own_hook_still_runs_and_comes_back(machine):
    own = b"#!/bin/sh\ngrep -q mine && echo '{\"cancel\": true}' || echo '{\"cancel\": false}'\n"
    path = machine.put("cline", own)
    path.chmod(0o755)
    machine.connect("cline", "--fail-closed")

    def answer(body):
        return json.loads(machine.fire({"command": f'"{path}"'}, body).stdout)

    answering(machine, cancel=False, contextModification="note")
    assert answer(b"{}")["contextModification"] == "note" and answer(b"mine")["cancel"]
    answering(machine, cancel=True, errorMessage="No.")
    assert answer(b"{}")["errorMessage"] == "No."
    machine.server.answer = 503, ""
    assert answer(b"{}") == {"cancel": True, "errorMessage": relay.BLOCKED}
    assert machine.server.received[-1][1]["Hookgate-Timeout"] == "25"  # it gives up at 30
    machine.connect("undo")
    assert machine.files() == {path: own} and os.access(path, os.X_OK)


def test_doctor_sees_a_cline_hook_that_is_switched_off(machine):
    machine.connect("cline")
    AGENTS["cline"].settings_path.chmod(0o600)
    with pytest.raises(SystemExit, match="not as connect wrote them"):
        machine.connect("doctor", "cline")


@pytest.mark.parametrize("file", ["hooks.json", "hooks/hooks.json", "settings.json"])
def test_droids_hooks_join_the_users_own(machine, file):
    own = {"PreToolUse": [{"hooks": [{"type": "command", "command": "lint"}]}]}
    path = machine.home / ".factory" / file
    path.parent.mkdir(parents=True)
    path.write_text(saved := json.dumps({"hooks": own} if file == "settings.json" else own))
    machine.connect("droid")
    events = json.loads(path.read_text())
    assert len((events["hooks"] if file == "settings.json" else events)["PreToolUse"]) == 2
    machine.connect("undo")
    assert machine.files() == {path: saved.encode()}


def test_kiros_hooks_go_into_the_users_default_agent(machine):
    folder = machine.home / ".kiro"
    for name, text in {
        "agents/mine.json": '{"name": "mine"}',
        "settings/cli.json": '{"chat.defaultAgent": "mine"}',
    }.items():
        (folder / name).parent.mkdir(parents=True)
        (folder / name).write_text(text)
    before = machine.files()
    machine.connect("kiro")
    assert json.loads((folder / "agents/mine.json").read_text()).keys() == {"name", "hooks"}
    (folder / "settings/cli.json").write_text('{"chat.defaultAgent": "other"}')
    with pytest.raises(SystemExit, match="default agent, other, lacks the hooks"):
        machine.connect("doctor", "kiro")
    (folder / "settings/cli.json").write_bytes(before[folder / "settings/cli.json"])
    machine.connect("undo")
    assert machine.files() == before


def test_kiros_hooks_follow_a_new_default_agent(machine):
    machine.connect("kiro")
    folder = machine.home / ".kiro"
    assert json.loads((folder / "settings/cli.json").read_text()) == {
        "chat.defaultAgent": "hookgate"
    }
    (folder / "agents/mine.json").write_text('{"name": "mine"}')
    (folder / "settings/cli.json").write_text('{"chat.defaultAgent": "mine"}')
    machine.connect("kiro")
    assert [one.name for one in folder.glob("agents/*.json")] == ["mine.json"]
    assert machine.hook("kiro")
