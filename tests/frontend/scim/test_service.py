"""SCIM on a running service."""

from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from scim2_client.engines.httpx2 import SyncSCIMClient
from scim2_tester import Status, check_server

from tests.support.directories import PATCH, USER
from tests.support.hooks import bash, decision
from tests.support.laptops import Laptop
from tests.support.programs import eventually


@pytest.fixture(scope="module")
def people(service):
    return service.team_under_review()


@pytest.fixture(scope="module")
def http(service, people):
    wanted = {"name": "entra", "team": "web", "scopes": ["scim"]}
    token = people[1].api("service-accounts", "POST", json=wanted).json()["token"]
    url, headers = f"{service.url}/scim/v2/acme/", {"Authorization": f"Bearer {token}"}
    with httpx2.Client(base_url=url, headers=headers, timeout=30, trust_env=False) as client:
        yield client


def test_scim2_tester_passes(service, http):
    results = check_server(SyncSCIMClient(http))
    passed = [one for one in results if one.status == Status.SUCCESS]
    assert [(one.title, one.reason) for one in results if one not in passed] == []
    assert len(passed) > 100 and not service.logged_an_error


def test_deactivation_ends_a_call_that_is_waiting(http, people):
    dev, owner = people
    (found,) = http.get("Users", params={"filter": 'userName sw "dev@"'}).json()["Resources"]
    off = {"op": "Replace", "path": "active", "value": "False"}
    with ThreadPoolExecutor() as pool:
        held = pool.submit(dev.hook, bash("touch a"))
        owner.waiting()
        http.patch(f"Users/{found['id']}", json={"schemas": [PATCH], "Operations": [off]})
        assert decision(held.result(10)) == "deny"
    assert owner.listed("approvals", state="pending") == []
    assert decision(dev.hook(bash("ls"))) == "deny"


def test_a_leaver_who_enrolled_with_the_served_script_is_denied(service, http, people, tmp_path):
    made = http.post("Users", json={"schemas": [USER], "userName": "p7@corp.example"}).json()
    account = {"name": "intune", "team": "web", "scopes": ["enrol"]}
    key = people[1].api("service-accounts", "POST", json=account).json()["token"]
    laptop, enrol = Laptop(service, tmp_path), ("codex", "--enrol", "p7@corp.example")
    done = laptop.run(*enrol, HOOKGATE_ENROL_KEY=key)
    assert done.returncode == 0 and laptop.allowed(), done.stderr

    off = {"op": "Replace", "path": "active", "value": "False"}
    http.patch(f"Users/{made['id']}", json={"schemas": [PATCH], "Operations": [off]})
    eventually(lambda: not laptop.allowed())
    assert "no active person" in laptop.run(*enrol, HOOKGATE_ENROL_KEY=key).stderr
    assert people[1].listed("machines") == []
