"""The served script, run unattended against the running service."""

import pytest

from tests.support.issuers import RUNNER_TOKEN, SUBJECT, Issuer
from tests.support.laptops import Laptop
from tests.support.programs import eventually


@pytest.fixture(scope="module")
def owner(new_service):
    with new_service(HOOKGATE_OUTBOUND_ALLOW="127.0.0.1/32") as service:
        yield service.bootstrap(email="owner@example.com")
        assert not service.logged_an_error, service.output


def test_a_machine_is_enrolled_enrolled_again_and_revoked(owner, tmp_path):
    owner.service.bootstrap("acme", "shop", "dev@example.com", "--role", "developer")
    account = {"name": "Jamf", "team": "web", "scopes": ["enrol"]}
    key = owner.api("service-accounts", "POST", json=account).json()["token"]
    laptop = Laptop(owner.service, tmp_path)
    refused = laptop.run("codex", "--enrol", "new@example.com", HOOKGATE_ENROL_KEY=key)
    assert "no active person" in refused.stderr and not laptop.holds(b"")

    enrol = "--enrol", "Dev@example.com"
    done = laptop.run("codex", "gemini", *enrol, "--key-file", "-", given=f"\ufeff{key}\r\n")
    assert done.returncode == 0, done.stderr
    assert not laptop.holds(key.encode()) and key not in done.stdout + done.stderr
    assert laptop.allowed()
    first = laptop.token()
    assert laptop.run("gemini", *enrol, HOOKGATE_ENROL_KEY=key).returncode == 0
    assert laptop.token() == laptop.token("gemini") != first and laptop.allowed()

    (machine,) = owner.listed("machines")
    assert (machine["person"], machine["outdated"]) == ("dev@example.com", False)
    assert machine["script_version"] == laptop.run("--version").stdout.strip()
    owner.api(f"machines/{machine['id']}", "DELETE")
    eventually(lambda: not laptop.allowed())


@pytest.mark.parametrize("system", ["github", "gitlab"])
def test_a_job_trades_its_token_and_is_judged_under_its_team(owner, tmp_path, system):
    owner.service.bootstrap("acme", system, f"{system}@example.com", "--role", "developer")
    runner = Laptop(owner.service, tmp_path)
    ci = "codex", "--ci", "--org", "acme"
    assert "id-token: write" in runner.run(*ci).stderr
    with Issuer() as issuer:
        subject = SUBJECT if system == "github" else "project_path:acme/a:ref_type:branch:ref:main"
        rule = {"name": system, "team": system, "issuer": issuer.url, "subject": subject}
        assert owner.api("trust-rules", "POST", json=rule).status_code == 201
        variables = {"HOOKGATE_ID_TOKEN": issuer.token(sub=subject, aud=owner.service.url)}
        if system == "github":
            variables = {
                "ACTIONS_ID_TOKEN_REQUEST_URL": f"{issuer.url}/token?api-version=2.0",
                "ACTIONS_ID_TOKEN_REQUEST_TOKEN": RUNNER_TOKEN,
            }
        done = runner.run(*ci, **variables)
    assert done.returncode == 0, done.stderr
    assert runner.allowed() and not runner.allowed("echo hookgate-doctor")
    (denial,) = eventually(lambda: owner.listed("decisions", team=system, verdict="deny"))
    assert denial["identity"]["subject"] == subject
