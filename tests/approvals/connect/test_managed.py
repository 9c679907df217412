"""Doctor and connect under managed settings, which are all below a temporary root."""

import contextlib
import json
import os
import plistlib
import sys
import tomllib
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import pytest

from approvals.connect import managed
from approvals.connect.agents import AGENTS
from approvals.fleet import rollout

MAIN = "/etc/claude-code/managed-settings.json"
PLIST = "/Library/Managed Preferences/com.anthropic.claudecode.plist"
MERGE = {"managedSourcesBehavior": "merge"}
MANAGED = [name for name, agent in AGENTS.items() if agent.managed_folders[0]]


def put(path, data):
    file = Path(os.environ[managed.ROOT_VARIABLE], *PureWindowsPath(path).parts[1:])
    file.parent.mkdir(parents=True, exist_ok=True)
    data = json.dumps(data) if isinstance(data, dict) else data
    file.write_bytes(data.encode() if isinstance(data, str) else data)


def put_account_settings(settings):
    AGENTS["claude"].folder.mkdir(exist_ok=True)
    (AGENTS["claude"].folder / "remote-settings.json").write_text(json.dumps(settings))


@pytest.fixture
def roll_out(machine, settings, monkeypatch):
    settings.HOOKGATE_URL = machine.url

    def install(name="claude", system="linux", on_error="pass", **choices):
        monkeypatch.setattr(managed, "SYSTEM", list(rollout.SYSTEMS).index(system))
        team = SimpleNamespace(effective_on_error=on_error)
        (file,) = (f for f in rollout.managed_files(team, system, **choices) if f.client == name)
        put(file.path, file.content)
        return file

    return install


@pytest.mark.parametrize("name", MANAGED)
def test_doctor_sends_its_call_through_the_managed_hook(machine, roll_out, capsys, name):
    file = roll_out(name)
    machine.connect("doctor", name)
    said = capsys.readouterr().out
    assert ": ok." in said and "managed settings come from" in said and file.path in said
    ((path, headers, _),) = machine.server.received
    assert path.startswith(AGENTS[name].route)
    assert headers["Authorization"] == f"Bearer {machine.token}"

    machine.server.on_error = "deny"
    with pytest.raises(SystemExit, match=r"team: The team now fails closed\. The hooks do not"):
        machine.connect("doctor", name)
    roll_out(name, on_error="deny")
    machine.connect("doctor", name)
    machine.server.on_error = "pass"
    machine.connect("doctor", name)


@pytest.mark.parametrize("name", ["codex", "grok"])
def test_toml_is_read_as_a_parser_reads_it(roll_out, name):
    file = roll_out(name, on_error="deny")
    text = "allow_managed_hooks_only = true # ours\n" + file.content
    put(file.path, "\ufeff" + text.replace("\n", "\r\n"))
    policy = managed.read(AGENTS[name])
    assert policy.settings == tomllib.loads(text) and policy.lock


def test_account_settings_with_any_key_outrank_the_file(machine, roll_out):
    roll_out()
    for harmless in ({}, {"wslInheritsWindowsSettings": True}, MERGE, MERGE | {"model": "opus"}):
        put_account_settings(harmless)
        machine.connect("doctor", "claude")
    put_account_settings({"model": "opus"})
    put(MAIN, MERGE)  # a lower source cannot ask for it
    with pytest.raises(SystemExit, match=r"hookgate\.json are ignored for the account's settings"):
        machine.connect("doctor", "claude")


def test_a_profile_outranks_the_file(machine, roll_out, capsys):
    (ours,) = roll_out(system="macos").alternatives
    put(PLIST, plistlib.dumps({"model": "opus"}, fmt=plistlib.FMT_BINARY))
    with pytest.raises(SystemExit, match=r"are ignored for .*claudecode\.plist"):
        machine.connect("doctor", "claude")
    put(PLIST, ours.content)
    machine.connect("doctor", "claude")
    assert "claudecode.plist and " in capsys.readouterr().out
    put(PLIST, "<?xml version='1.0'?><plist><dict>")
    with pytest.raises(SystemExit, match="plist cannot be parsed"):
        machine.connect("doctor", "claude")


def test_the_machines_registry_outranks_the_file_and_the_users_does_not(roll_out, monkeypatch):
    values = {"user": '{"model": "opus"}'}

    def open_key(hive, key):
        assert key == r"SOFTWARE\Policies\ClaudeCode"
        if hive not in values:
            raise FileNotFoundError
        return contextlib.nullcontext({"Settings": (values[hive], 1)})

    winreg = SimpleNamespace(OpenKey=open_key, QueryValueEx=dict.get)
    winreg.HKEY_LOCAL_MACHINE, winreg.HKEY_CURRENT_USER = "machine", "user"
    roll_out(system="windows")
    monkeypatch.setitem(sys.modules, "winreg", winreg)
    policy = managed.read(AGENTS["claude"])
    assert policy.hooks and policy.ignored[0].name.startswith("HKEY_CURRENT_USER")
    values["machine"] = values["user"]
    policy = managed.read(AGENTS["claude"])
    assert not policy.hooks and policy.name.startswith("HKEY_LOCAL_MACHINE")


TROUBLES = {
    "managed: disableAllHooks in": {"disableAllHooks": True},
    "managed: allowedHttpHookUrls in .*managed-settings": {"allowedHttpHookUrls": []},
    "managed: The sandbox": {"sandbox": {"enabled": True}},
    "managed: .* cannot be parsed": "{",
    "managed: .* is not shaped": "[]",
    "token: Revoked. Check HOOKGATE_TOKEN": {"env": {"HOOKGATE_TOKEN": "hgh_old"}},
}


@pytest.mark.parametrize("named", TROUBLES)
def test_it_names_what_is_wrong_in_another_managed_file(machine, roll_out, named):
    roll_out()
    put(MAIN, TROUBLES[named])
    with pytest.raises(SystemExit, match=named):
        machine.connect("doctor", "claude")


def test_it_names_a_missing_token_and_another_address(machine, roll_out, monkeypatch):
    roll_out()
    monkeypatch.delenv("HOOKGATE_TOKEN")
    machine.url = machine.url.replace("127.0.0.1", "localhost")
    with pytest.raises(SystemExit, match=r"address: Its managed hooks go to .*\n.*holds no hook"):
        machine.connect("doctor", "claude")


def test_it_names_files_from_an_earlier_release(machine, roll_out, capsys):
    hook = {"type": "http", "url": f"{machine.url}/v1/hooks/copilot"}
    hook["headers"] = {"Authorization": "Bearer $HOOKGATE_TOKEN"}
    put(roll_out("copilot").path, {"version": 1, "hooks": {"PreToolUse": [hook]}})
    with pytest.raises(SystemExit, match="They are http hooks"):
        machine.connect("doctor", "copilot")
    file = roll_out("gemini")
    put(file.path, file.content.replace('"env"', '"other"'))
    machine.connect("doctor", "gemini")
    assert "its hooks get no token" in capsys.readouterr().out


def test_a_lock_without_our_hooks_leaves_connects_own_idle(machine, capsys):
    put(MAIN, json.dumps({"allowManagedHooksOnly": True}).encode("utf-16"))
    machine.connect("claude")
    assert "NOT GUARDED YET: allowManagedHooksOnly in" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="lets only managed hooks run"):
        machine.connect("doctor", "claude")


def test_both_kinds_of_hooks_are_one_too_many_unless_locked(machine, roll_out, capsys):
    roll_out()
    machine.connect("claude")
    assert "these are not needed" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="hooks from connect as well"):
        machine.connect("doctor", "claude")
    roll_out(lock=True)
    machine.connect("doctor", "claude")
