import csv
import io
import json

import pytest
from rest_framework.test import APIClient

from approvals.connect import bundle
from approvals.fleet import devices
from audit.models import Record
from policies.tenants.enrolment import enrol
from policies.tenants.models import Role, User
from policies.tenants.service_accounts import create_account, remove_account
from policies.tenants.tokens import issue_token
from tests.support import hooks

MACHINES = "/api/v1/orgs/acme/machines"


def holder(secret):
    return APIClient(headers={"Authorization": f"Bearer {secret}"})


def works(secret):
    return holder(secret).get("/api/v1/connection").status_code == 200


@pytest.fixture
def dev(owner):
    return enrol("acme", "shop", "dev@example.com", Role.DEVELOPER)


@pytest.fixture
def key(owner):
    return create_account("Jamf", owner.team, ["enrol"], actor=owner)


@pytest.fixture
def ask(key, dev):
    def ask(email=dev.email, machine="mac-1", secret=key[1], **more):
        body = {"email": email, "machine": machine, **more}
        return holder(secret).post("/api/v1/enrolments", body, format="json")

    return ask


def test_a_key_gives_a_hook_token_and_nothing_more(ask, key, owner):
    token = ask(" Owner@Example.COM ", org="ACME").json()["token"]
    assert holder(token).get("/api/v1/connection").json()["person"] == owner.email
    assert holder(token).get(MACHINES).status_code == 401
    assert holder(key[1]).get(MACHINES).status_code == 403
    assert ask(kind="api").status_code == 400
    assert Record.objects.get(event="machine.enrolled").person == "Jamf"


def test_only_a_key_enrols_and_only_its_organizations_active_people(ask, dev, owner):
    enrol("rival", "web", "rival@example.com")
    assert ask("rival@example.com").json() == ask("nobody@example.com").json()
    assert ask("nobody@example.com").status_code == ask(org="rival").status_code == 400
    assert ask(secret=issue_token(owner, "api", "mine", actor=owner)[1]).status_code == 403
    assert ask(secret=create_account("b", dev.team, ["scim"], actor=owner)[1]).status_code == 403
    User.objects.filter(pk=dev.user_id).update(is_active=False)
    assert ask().status_code == 400
    assert not Record.objects.filter(event="machine.enrolled").exists()


def test_enrolling_again_replaces_that_machines_token_alone(ask, owner, api_as):
    asked = [ask(), ask(machine="mac-2"), ask(owner.email), ask(machine="MAC-1")]
    assert [works(one.json()["token"]) for one in asked] == [False, True, True, True]
    assert len(api_as(owner).get(MACHINES).json()["results"]) == 3


def test_machines_are_listed_with_their_script_and_revoked(ask, dev, owner, api_as, client):
    old, new = (ask(machine=name).json()["token"] for name in ("old", "new"))
    given = issue_token(owner, "hook", "typed in", actor=owner)[1]
    for token, version in ((old, "0" * 8), (new, bundle.version()), (given, bundle.version())):
        told = {"Hookgate-Script": version, "Hookgate-Host": "b%C3%BCro"}
        holder(token).get("/api/v1/connection", headers=told)

    def listed(viewer=owner, **query):
        rows = api_as(viewer).get(MACHINES, query).json()["results"]
        return {one["name"]: one for one in rows}

    assert listed().keys() == {"old", "new", "büro"}
    assert listed(dev).keys() == listed(team="shop").keys() == listed(q="DEV@").keys()
    assert listed(dev).keys() == {"old", "new"}
    (stale,) = listed(outdated=True).values()
    assert (stale["script_version"], stale["enrolled_by"]) == ("0" * 8, "Jamf")
    client.force_login(owner.user)
    assert client.get("/orgs/acme/machines?outdated=true").text.count("/revoke") == 1
    client.post(f"/orgs/acme/machines/{stale['id']}/revoke")
    assert (works(old), works(new), "old" in listed()) == (False, True, False)


def test_each_record_says_how_its_identity_was_established(ask, key, gate, owner, api_as, client):
    code, secret = devices.begin("laptop", "acme", "")
    devices.approve(str(code), owner)
    tokens = {
        "signed-in": devices.claim(secret)[1],
        "personal-token": gate.token,
        "service-token": issue_token(owner, "hook", "a", service_team=owner.team, actor=owner)[1],
        "service-account": create_account("bot", owner.team, ["hooks"], actor=owner)[1],
        "enrolled": ask().json()["token"],
    }
    remove_account(key[0], actor=owner)  # its machines go on, and still name it
    api = api_as(owner)
    for method, gate.token in tokens.items():
        record = gate.record(gate.post(hooks.bash("rm -rf /")))
        shown = api.get(f"/api/v1/orgs/acme/decisions/{record.id}").json()["identity"]
        assert shown["method"] == method
    assert shown == {"method": "enrolled", "by": "Jamf"}
    client.force_login(owner.user)
    assert "Enrolled by the key Jamf" in client.get(f"/orgs/acme/decisions/{record.id}").text

    def exported(format):
        return b"".join(api.get(f"/api/v1/orgs/acme/trail/export.{format}")).decode("utf-8-sig")

    rows = {row["id"]: row for row in csv.DictReader(io.StringIO(exported("csv")))}
    row = rows[str(record.id)]
    assert (row["identity"], row["identity_by"]) == ("enrolled", "Jamf")
    for format in ("jsonl", "ocsf"):
        assert json.dumps(shown, separators=(",", ":")) in exported(format)


def test_erasing_a_person_leaves_no_name_of_their_machine(ask, dev, owner, api_as):
    for _ in range(2):
        ask(machine="devs-own-mac")
    api = api_as(owner)
    assert api.post(f"/api/v1/orgs/acme/people/{dev.id}/erase").status_code < 300
    assert api.get(MACHINES).json()["results"] == []
    assert b"devs-own-mac" not in b"".join(api.get("/api/v1/orgs/acme/trail/export.jsonl"))
