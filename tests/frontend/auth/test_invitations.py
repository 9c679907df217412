import re
from io import StringIO
from urllib.parse import urlsplit

import pytest
from django.core.management import CommandError, call_command
from django.test import Client
from django.utils import timezone

from audit.export.formats import WholeTrail, render
from policies.tenants.enrolment import enrol
from policies.tenants.invitations import invite
from policies.tenants.membership import remove_member
from policies.tenants.models import Invitation, Member, Role, User
from policies.tenants.tokens import issue_sign_in_link
from tests.support.programs import free_port
from tests.support.sign_ins import NEW_PASSWORD, PASSWORD, reaches, sign_in, with_password

API = "/api/v1/orgs/acme/invitations"
CHOSEN = {"password1": PASSWORD, "password2": PASSWORD}


def link_for(email, inviter):
    return invite(email, inviter.team, actor=inviter)[1]


def link_in(mail):
    return re.search(r"http\S+", mail.body)[0]


def test_a_copied_link_makes_an_account_once(owner, client):
    client.force_login(owner.user)
    form = {"email": " New@Example.com ", "team": "web", "role": "reviewer"}
    link = client.post("/orgs/acme/people/invitations", form).context["link"]
    stored = str(Invitation.objects.values()) + client.get("/orgs/acme/people/invitations").text
    assert link[-40:] not in stored + "".join(render(WholeTrail(owner.organization_id), "jsonl"))

    browser = Client()
    assert "reviewer of web" in browser.get(link).text
    assert "too short" in browser.post(link, {"password1": "x", "password2": "x"}).text
    browser.post(link, CHOSEN)
    assert reaches(browser, "acme")
    member = Member.objects.get(user__email="new@example.com")
    assert member.holds(Role.REVIEWER, owner.team)
    assert not member.holds(Role.REVIEWER)
    assert Client().post(link, NEW_PASSWORD).status_code == 410
    assert reaches(sign_in("new@example.com"), "acme")


def test_a_mailed_link_is_not_shown_unless_the_mail_fails(owner, api_as, settings, mailoutbox):
    settings.HOOKGATE_SENDS_EMAIL = True
    api, body = api_as(owner), {"email": "new@example.com", "team": "web"}
    made = api.post(API, body, format="json").json()
    assert (made["mailed"], made["link"], mailoutbox[0].to) == (True, None, ["new@example.com"])
    assert Client().get(link_in(mailoutbox[0])).status_code == 200

    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", free_port()
    made = api.post(API, body, format="json").json()
    assert not made["mailed"]
    assert Client().get(made["link"]).status_code == 200
    assert Client().get(link_in(mailoutbox[0])).status_code == 410


def test_a_link_ends_when_withdrawn_or_old(owner, api_as):
    first, second = link_for("a@example.com", owner), link_for("b@example.com", owner)
    api_as(owner).delete(f"{API}/{Invitation.objects.get(email='a@example.com').id}")
    assert [Client().get(link).status_code for link in (first, second)] == [410, 200]
    Invitation.objects.update(expires_at=timezone.now())
    assert Client().post(second, CHOSEN).status_code == 410


def test_nobody_invites_above_their_own_role(owner, api_as):
    lead = api_as(enrol("acme", "data", "lead@example.com", Role.ADMIN))
    admin = api_as(enrol("acme", "web", "admin@example.com", Role.ADMIN, org_wide=True))
    reviewer = api_as(enrol("acme", "data", "reviewer@example.com", Role.REVIEWER))
    invite("boss@example.com", owner.team, Role.OWNER, actor=owner)
    for api, body, status in [
        (reviewer, {}, 403),
        (lead, {"team": "web"}, 403),
        (lead, {"role": "reviewer", "org_wide": True}, 403),
        (admin, {"role": "owner"}, 403),
        (admin, {"email": "boss@example.com"}, 403),
        (admin, {"email": "Owner@example.com"}, 400),
        (admin, {"team": "nowhere"}, 400),
        (lead, {"role": "admin"}, 201),
        (admin, {"role": "admin", "org_wide": True}, 201),
    ]:
        body = {"email": "new@example.com", "team": "data"} | body
        assert api.post(API, body, format="json").status_code == status, body


@pytest.mark.parametrize("has_password", [True, False])
def test_an_inviter_cannot_open_an_account_of_another_organization(owner, client, has_password):
    other = enrol("rival", "core", "other@example.com")
    if has_password:
        with_password(other)
    link, before = link_for(other.email, owner), User.objects.get(pk=other.user_id).password
    assert client.post(link, NEW_PASSWORD).status_code == 400
    client.force_login(owner.user)
    assert client.post(link, NEW_PASSWORD).status_code == 400
    assert not reaches(client, "rival")
    assert User.objects.get(pk=other.user_id).password == before
    assert other.user.memberships.count() == 1

    client.force_login(other.user)
    client.post(link)
    assert reaches(client, "acme")
    assert reaches(client, "rival")


@pytest.mark.parametrize("proof", ["link", "reset"])
def test_an_account_that_an_inviter_made_gains_nothing_later(owner, settings, mailoutbox, proof):
    inviter, holder = Client(), Client()
    inviter.post(link_for("later@example.com", owner), CHOSEN)
    later = enrol("rival", "core", "later@example.com")
    assert reaches(inviter, "acme")
    assert not reaches(inviter, "rival")
    assert not reaches(sign_in(later.email), "rival")
    assert "rival" not in inviter.get("/orgs/acme/tokens").text + inviter.get("/account").text
    inviter.post("/account/password", {"oldpassword": PASSWORD, **CHOSEN})
    assert not reaches(inviter, "rival")

    if proof == "link":
        holder.get(f"/sign-in/{issue_sign_in_link(later)}")
        holder.post("/account/password/new", NEW_PASSWORD)
    else:
        settings.HOOKGATE_SENDS_EMAIL = True
        holder.post("/account/reset", {"email": later.email})
        holder.post(holder.get(link_in(mailoutbox[0])).url, NEW_PASSWORD)
    assert reaches(sign_in(later.email, NEW_PASSWORD["password1"]), "rival")
    assert not reaches(inviter, "acme")
    assert not reaches(inviter, "rival")


@pytest.mark.parametrize("has_password", [True, False])
def test_without_mail_the_operator_lets_a_rehire_in(owner, client, has_password):
    member = enrol("acme", "web", "back@example.com", Role.DEVELOPER)
    if has_password:
        with_password(member)
    else:
        enrol("rival", "core", member.email)
    remove_member(member, actor=owner)
    command = f"link --org acme --email {member.email} --reset password"
    with pytest.raises(CommandError, match="no invitation waits"):
        call_command(*command.split())

    assert f"hookgate {command}" in client.get(link_for(member.email, owner)).text
    call_command(*command.split(), stdout=(printed := StringIO()))
    client.get(urlsplit(printed.getvalue().strip()).path)
    assert reaches(client, "acme")
    assert owner.organization.members.get(user=member.user).role == Role.DEVELOPER
    assert not Invitation.objects.exists()
