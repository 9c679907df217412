"""What the directory's word does to members, and what it cannot do."""

import pytest
from django.core.exceptions import PermissionDenied
from django.test import Client

from approvals.holds import freezes
from audit.models import Record
from policies.tenants.accounts import opened_by_password, password_opens
from policies.tenants.enrolment import enrol
from policies.tenants.invitations import invite
from policies.tenants.membership import remove_member, standing_of, update_member
from policies.tenants.models import Invitation, Member, Role, User
from tests.support.directories import USER
from tests.support.sign_ins import reaches


def member(email, org="acme"):
    return Member.objects.filter(user__email=email, organization__slug=org).first()


@pytest.fixture
def dev(owner):
    return enrol("acme", "data", "dev@example.com", Role.REVIEWER)


def test_a_member_is_found_and_taken_up_by_address(scim, dev):
    before = standing_of(dev)
    (found,) = scim.found("Users", 'userName eq "DEV@example.com"')
    assert scim.add(" Dev@Example.com ") == f"Users/{found['id']}"
    assert member("dev@example.com") == dev and standing_of(member("dev@example.com")) == before
    assert scim.get("Users")["totalResults"] == 2


@pytest.mark.parametrize("how", ["patch", "delete", "post"])
def test_leaving_ends_tokens_and_sign_ins(scim, dev, api_as, how):
    api, browser, path = api_as(dev), Client(), f"Users/{dev.id}"
    browser.force_login(dev.user)
    assert reaches(browser, "acme")
    if how == "post":
        scim.add("dev@example.com", active=False)
    else:
        scim.set(path, active=False) if how == "patch" else scim.send("DELETE", path)
    assert member("dev@example.com") is None
    assert Record.objects.get(event="member.removed").person == "okta"
    assert scim.send("GET", path).status_code == (404 if how == "delete" else 200)
    scim.add("dev@example.com") if how == "delete" else scim.set(path, active=True)
    assert member("dev@example.com")
    assert api.get("/api/v1/orgs/acme/me").status_code == 401
    assert not reaches(browser, "acme")


def test_reactivation_gives_back_team_groups_and_password_but_no_role(scim, owner, dev):
    update_member(dev, role=Role.OWNER, groups=["contractors"], actor=owner)
    scim.set(f"Users/{dev.id}", active=False)
    scim.set(f"Users/{dev.id}", active=True)
    back = member("dev@example.com")
    expected = {"team": "data", "role": "developer", "team_roles": {}, "groups": ["contractors"]}
    assert standing_of(back) == expected and password_opens(back)


def test_the_last_owner_stays(scim, owner):
    path = f"Users/{owner.id}"
    for answer in (scim.set(path, active=False), scim.send("DELETE", path)):
        assert answer.status_code == 400 and "only owner" in answer.json()["detail"]
    assert scim.get(path)["active"] is True


def test_nothing_that_is_sent_makes_an_owner(scim, owner):
    invite("ann@example.com", owner.team, Role.OWNER, actor=owner)
    scim.add_group("owner", scim.add("ann@example.com", roles=[{"value": "owner"}]))
    assert member("ann@example.com").role == "developer"
    assert scim.set(f"Users/{owner.id}", userName="new@example.com").status_code == 400
    assert member("owner@example.com") == owner


def test_a_rename_keeps_the_member_and_proves_nothing(scim, dev):
    assert scim.set(f"Users/{dev.id}", userName="New@example.com").status_code == 200
    assert member("new@example.com") == dev
    enrol("rival", "web", "new@example.com")
    assert list(opened_by_password(User.objects.get(email="new@example.com"))) == [dev]


def test_a_shared_account_is_neither_renamed_nor_taken(scim, dev):
    boss = enrol("rival", "web", "boss@example.com")
    assert scim.set(f"Users/{dev.id}", userName="boss@example.com").status_code == 409
    browser = Client()
    browser.force_login(boss.user)
    path = scim.add("boss@example.com", password="chosen by the directory")
    assert scim.set(path, userName="mine@example.com").status_code == 400
    assert not password_opens(member("boss@example.com"))
    # Entra ID changes the name of a user whom it deletes.
    assert scim.set(path, userName="0a21boss@example.com", active=False).status_code == 200
    assert member("boss@example.com") is None and reaches(browser, "rival")
    assert User.objects.get(pk=boss.user_id).email == "boss@example.com"


def test_an_inactive_newcomer_loses_their_invitation(scim, owner):
    invite("ann@example.com", owner.team, Role.DEVELOPER, actor=owner)
    scim.add("ann@example.com", active=False)
    assert not Invitation.objects.exists() and member("ann@example.com") is None
    assert owner.organization.removals.filter(user__email="ann@example.com").exists()


def test_a_teams_admin_cannot_step_into_a_leavers_groups(scim, owner):
    scim.add_group("on-call", ann := scim.add("ann@example.com"))
    scim.set(ann, active=False)
    admin = enrol("acme", "toys", "lead@example.com", Role.ADMIN)
    with pytest.raises(PermissionDenied, match="directory lists"):
        invite("Ann@example.com", admin.team, actor=admin)
    assert invite("ann@example.com", admin.team, actor=owner)[1]


def test_a_frozen_account_reads_and_changes_nothing(scim, owner):
    freezes.freeze("person", "okta", "Its token leaked.", actor=owner)
    answer = scim.send("POST", "Users", {"schemas": [USER], "userName": "ann@example.com"})
    assert answer.status_code == 403 and "freeze" in answer.json()["detail"]
    assert scim.get("Users")["totalResults"] == 1


def test_someone_whom_an_admin_removed_shows_as_inactive(scim, owner):
    path = scim.add("ann@example.com")
    remove_member(member("ann@example.com"), actor=owner)
    assert scim.set(path, title="SRE").json()["active"] is False
    assert member("ann@example.com") is None


def test_a_name_that_is_no_address_is_nobody_until_it_is_one(scim, owner, api_as):
    path = scim.add("ann", emails=[{"value": "owner@example.com"}])
    assert api_as(owner).get("/api/v1/orgs/acme/directory").data["without_address"] == 1
    assert owner.organization.members.count() == 1
    scim.send("PUT", path, {"schemas": [USER], "userName": "ann@example.com"})
    assert member("ann@example.com")
    assert scim.set(path, userName="ann").status_code == 400


def test_erasure_reaches_the_directory_which_cannot_undo_it(scim, owner, api_as):
    path = scim.add("maiden@example.com", displayName="Ann Other")
    scim.set(path, userName="ann@example.com")
    group, id = scim.add_group("ops", path), member("ann@example.com").id
    scim.set(path, active=False)
    assert api_as(owner).post(f"/api/v1/orgs/acme/people/{id}/erase").status_code < 300
    assert scim.send("GET", path).status_code == 404 and not scim.get(group).get("members")
    assert scim.send("POST", "Users", {"userName": "ann@example.com"}).status_code == 400
    assert not User.objects.filter(email="ann@example.com").exists()
    trail = repr([(one.summary, one.content) for one in Record.objects.all()])
    assert [text for text in ("maiden", "ann@", "Ann Other") if text in trail] == []
