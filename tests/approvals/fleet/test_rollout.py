import json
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
