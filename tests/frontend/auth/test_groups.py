"""Groups of members, from an admin's change to the gate's answer."""

import pytest

from audit.models import Record
from policies.sets import publishing
from policies.tenants.enrolment import enrol
from policies.tenants.groups import groups_of
from policies.tenants.membership import update_member
from policies.tenants.models import Role
from tests.support.hooks import bash, decision

NO_BYPASS = """
name: company
rules:
  - id: no-bypass
    effect: ask
    match: {action: change}
    when: permission_mode == "bypassPermissions" && "contractors" in person.groups
"""


@pytest.fixture
def dev(owner):
    return enrol("acme", "web", "dev@example.com", Role.DEVELOPER)


def patch(api, member, groups):
    return api.patch(f"/api/v1/orgs/acme/people/{member.id}", {"groups": groups}, format="json")


def test_a_group_takes_hold_at_the_gate_and_is_on_the_trail(gate, owner, api_as):
    def answer(mode):
        gate.catch_up()
        return decision(gate.post(bash("kubectl apply -f app.yaml", permission_mode=mode)))

    stored = publishing.save_draft(owner.organization, NO_BYPASS, actor=owner)
    publishing.publish(stored, actor=owner)
    publishing.assign(stored, owner.team, actor=owner)
    assert answer("bypassPermissions") == "pass"
    assert patch(api_as(owner), owner, ["Contractors"]).data["groups"] == ["Contractors"]
    assert (answer("bypassPermissions"), answer("default")) == ("ask", "pass")
    assert Record.objects.get(event="member.updated").content["after"]["groups"] == ["Contractors"]
    assert patch(api_as(owner), owner, []).data["groups"] == []
    assert answer("bypassPermissions") == "pass"


def test_only_an_admin_of_the_organization_changes_groups(owner, dev, api_as):
    lead = enrol("acme", "web", "lead@example.com", Role.ADMIN)
    assert patch(api_as(lead), dev, ["a"]).status_code == 403
    assert patch(api_as(dev), dev, ["a"]).status_code == 403
    assert groups_of(dev) == []


@pytest.mark.parametrize("bad", [["x" * 201], ["a\nb"], "ops", list(map(str, range(1001)))])
def test_a_bad_list_changes_nothing(owner, dev, api_as, bad):
    patch(api_as(owner), dev, ["ops"])
    assert patch(api_as(owner), dev, bad).status_code == 400
    assert groups_of(dev) == ["ops"]


def test_groups_belong_to_one_organization(owner, dev):
    elsewhere = enrol("other", "web", dev.email, Role.OWNER)
    update_member(elsewhere, groups=["OPS"], actor=elsewhere)
    update_member(dev, groups=["ops"], actor=owner)
    update_member(elsewhere, groups=[], actor=elsewhere)
    assert groups_of(dev) == ["ops"]


def test_the_page_takes_a_pasted_list_and_leaves_one_that_was_not_edited(owner, dev, client):
    def save(typed, shown):
        form = {"team": "web", "role": "developer", "groups": typed, "initial-groups": shown}
        return client.post(f"/orgs/acme/people/{dev.id}", form)

    client.force_login(owner.user)
    assert save("\ufeffOps\r\n\r\n ops \r\n<b>, EU\r\n", "").status_code == 302
    assert groups_of(dev) == ["<b>, EU", "Ops"]
    assert "<b>, EU" not in client.get(f"/orgs/acme/people/{dev.id}").text
    assert save("stale", "stale").status_code == 302
    assert "up to 200 characters" in save("x" * 201, "").text
    assert groups_of(dev) == ["<b>, EU", "Ops"]
