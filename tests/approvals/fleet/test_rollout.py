import json
import plistlib
import re
import tomllib

import pytest

from approvals.connect import merge
from approvals.connect.agents import AGENTS
from policies.teams.switches import set_switches
from policies.tenants.enrolment import enrol


def files(api, **query):
    answer = api.get("/api/v1/orgs/acme/connect", query).json()
    return {file["client"]: file for file in answer["files"]}


@pytest.fixture(autouse=True)
def public_address(settings):
    settings.HOOKGATE_URL = "https://hookgate.example.com"


@pytest.mark.parametrize("system", ["linux", "macos", "windows"])
def test_each_managed_file_has_every_hook_and_only_names_the_token(owner, api_as, system):
    found = files(api_as(owner), system=system)
    assert found.keys() == AGENTS.keys() - {"opencode", "cline", "kiro"} - (
        {"grok"} if system == "windows" else set()
    )
    for name, file in found.items():
        settings = (tomllib if file["path"].endswith(".toml") else json).loads(file["content"])
        hooks = merge.our_hooks(AGENTS[name], settings)
        assert tuple(hooks) == AGENTS[name].events
        assert all("HOOKGATE_TOKEN" in str(hook) for hook in hooks.values())
        assert "hgh_" not in file["content"] and "env" not in settings
        assert ("sh -c" if system == "windows" else "python") not in file["content"]


def test_the_files_follow_the_team_the_network_and_the_certificate(owner, api_as, settings):
    api = api_as(owner)
    strict = enrol("acme", "payments", "pay@example.com").team
    set_switches(strict, {"profile": "strict"}, actor=owner)
    assert "onFailure" not in files(api)["claude"]["content"]
    assert "onFailure" in files(api, team="payments")["claude"]["content"]
    gaps = {name for name, file in files(api, team="payments").items() if file["gap"]}
    assert gaps == {"claude"}
    assert not any(file["gap"] for file in files(api, team="payments", private=True).values())
    assert "exit 2" in files(api, team="payments")["codex"]["content"]
    assert files(api)["grok"]["transport"] == "http"
    assert {file["transport"] for file in files(api, private=True).values()} == {"relay"}
    settings.HOOKGATE_CA_FILE = "ca.pem"
    assert files(api)["grok"]["needs"] == ["/etc/hookgate/hookgate-ca.pem"]


def test_the_page_gives_the_command_and_the_same_files(client, owner, api_as):
    assert client.get("/connect.py").text.startswith("#!/usr/bin/env python3")
    assert client.get("/ca.pem").status_code == 404
    client.force_login(owner.user)
    page = client.get("/orgs/acme/connect").text
    assert "https://hookgate.example.com/connect.py | python3 -" in page
    assert "--org acme</pre>" in page
    download = client.get("/orgs/acme/connect/codex?system=linux")
    assert download.text == files(api_as(owner))["codex"]["content"]
    assert download["Content-Disposition"] == 'attachment; filename="requirements.toml"'
    assert client.get("/orgs/acme/connect/grok?system=windows").status_code == 404
    assert client.get("/orgs/acme/connect?team=nope").status_code == 400


def test_claude_codes_plist_and_registry_forms_hold_the_files_settings(client, owner, api_as):
    api, merging = api_as(owner), {"managedSourcesBehavior": "merge"}
    assert not any(file["alternatives"] for file in files(api).values())
    mac = files(api, system="macos", lock=True)["claude"]
    (plist,) = mac["alternatives"]
    assert plist["place"] == "com.anthropic.claudecode"
    assert plistlib.loads(plist["content"].encode()) == json.loads(mac["content"]) | merging

    windows = files(api, system="windows", private=True)["claude"]
    (registry,) = windows["alternatives"]
    _, _, key, value, _ = registry["content"].split("\r\n")
    assert key == r"[HKEY_LOCAL_MACHINE\SOFTWARE\Policies\ClaudeCode]"
    quoted = re.fullmatch(r'"Settings"="((?:[^"\\]|\\["\\])*)"', value)[1]
    assert json.loads(re.sub(r"\\(.)", r"\1", quoted)) == json.loads(windows["content"]) | merging

    client.force_login(owner.user)
    page = client.get("/orgs/acme/connect?lock=on").text
    assert "Claude Code ignores its file, without a warning" in page
    link = re.search(r'href="([^"]*form=plist)"', page)[1].replace("&amp;", "&")
    assert client.get(link).text == plist["content"]
    assert client.get("/orgs/acme/connect/claude?system=linux&form=plist").status_code == 404


def test_the_lock_and_the_ban_on_bypass_mode_are_each_a_choice(owner, api_as):
    def added(**query):
        settings = json.loads(files(api_as(owner), **query)["claude"]["content"])
        return {name: value for name, value in settings.items() if name != "hooks"}

    assert added() == {}
    assert added(lock=True) == {"allowManagedHooksOnly": True}
    assert added(no_bypass=True) == {"permissions": {"disableBypassPermissionsMode": "disable"}}


def test_geminis_hooks_are_handed_the_token_that_it_strips_from_their_environment(owner, api_as):
    settings = json.loads(files(api_as(owner))["gemini"]["content"])
    for (hook,) in merge.our_hooks(AGENTS["gemini"], settings).values():
        assert hook["env"] == {"HOOKGATE_TOKEN": "$HOOKGATE_TOKEN"}
        assert "$HOOKGATE_TOKEN" not in hook["command"]


@pytest.mark.parametrize("system", ["linux", "windows"])
def test_copilot_fails_closed_without_its_http_hooks(owner, api_as, system):
    set_switches(owner.team, {"profile": "strict"}, actor=owner)
    file = files(api_as(owner), system=system)["copilot"]
    assert file["transport"] == "relay" and '"http"' not in file["content"] and not file["gap"]
