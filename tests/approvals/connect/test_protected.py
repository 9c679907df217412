"""The packs cannot import the table of agents, so their paths are checked against it here."""

import re
from pathlib import Path

import pytest

from approvals.connect import home
from approvals.connect.agents import AGENTS
from approvals.connect.relay import WINDOWS_SCRIPT
from policies.engine.calls import Call, SessionView
from policies.engine.rules import Profile, TeamSettings, compile_policy, evaluate
from policies.packs import builtin_sets

POLICY = compile_policy(builtin_sets(), [], TeamSettings(Profile.STANDARD))
HOMES = ("/home/dev", "/Users/dev", "C:/Users/dev")


def unguarded(path, user):
    """The ways of changing the file that are not denied."""
    calls = [("Write", {"file_path": path, "content": "{}"}), ("Bash", {"command": f"rm '{path}'"})]
    calls.append(("Bash", {"command": f"mv '{path.rpartition('/')[0]}' /tmp/away"}))
    if re.match("[A-Z]:", path):
        calls.append(("PowerShell", {"command": "del '{}'".format(path.replace("/", "\\"))}))
    return [
        fields
        for tool, fields in calls
        if evaluate(POLICY, Call(tool, fields, f"{user}/project"), SessionView(set())).outcome
        != "deny"
    ]


@pytest.mark.parametrize("name", AGENTS)
def test_every_file_that_connect_writes_is_guarded(machine, name):
    machine.connect(name)
    written = {path.relative_to(Path.home()).as_posix() for path in machine.files()}
    assert home.script().exists() and AGENTS[name].settings_path.exists()
    if scripts := AGENTS[name].scripts:
        folder = AGENTS[name].settings_path.parent.relative_to(Path.home())
        written |= {f"{folder}/{Path(scripts[0](one, True)).name}" for one in AGENTS[name].events}
    assert [
        way for user in HOMES for one in written for way in unguarded(f"{user}/{one}", user)
    ] == []


@pytest.mark.parametrize("agent", AGENTS.values(), ids=AGENTS)
def test_every_managed_file_is_guarded(agent):
    for folder, user in zip(agent.managed_folders, HOMES, strict=True):
        if folder:
            assert unguarded(f"{folder}/{agent.managed_file or agent.file}", user) == []


def test_the_sources_that_outrank_a_managed_file_are_guarded():
    claude, user = AGENTS["claude"], HOMES[1]
    assert unguarded(f"{user}/.claude/{claude.account_settings}", user) == []
    assert unguarded(f"/Library/Managed Preferences/{claude.managed_domain}.plist", user) == []


def test_what_managed_hooks_run_and_trust_is_guarded():
    assert unguarded(WINDOWS_SCRIPT, HOMES[2]) == []
    assert unguarded("C:/ProgramData/Hookgate/hookgate-ca.pem", HOMES[2]) == []
    assert unguarded("/etc/hookgate/hookgate-ca.pem", HOMES[0]) == []
