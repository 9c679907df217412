from urllib.parse import parse_qs, urlsplit

import msgspec
import pytest
from django.test import Client

from audit.export.formats import WholeTrail, render
from audit.models import Record
from frontend.auth.oidc import callback_url
from policies.tenants.discovery import discover
from policies.tenants.enrolment import enrol
from policies.tenants.groups import groups_of
from policies.tenants.invitations import invite
from policies.tenants.membership import remove_member, standing_of
from policies.tenants.models import Member, Provider, Role, User
from tests.support.directories import Directory
from tests.support.providers import running_provider
from tests.support.receivers import Receiver
from tests.support.sign_ins import (
    NEW_PASSWORD,
    code_for,
    reaches,
    sign_in,
    turn_on_two_step,
    with_password,
)

API = "/api/v1/orgs/acme/sign-in-settings"
GROUPS = [
    {"group": "analysts", "team": "data", "role": "developer"},
    {"group": "web-leads", "team": "web", "role": "admin"},
]


@pytest.fixture(scope="module")
def provider():
    with running_provider() as running:
        yield running


@pytest.fixture(autouse=True)
def configured(provider, owner, api_as, settings):
    settings.HOOKGATE_OUTBOUND_ALLOW = "127.0.0.1/32"
    enrol("acme", "data", "dev@example.com", Role.DEVELOPER)
    body = provider.register(callback_url("acme")) | {"groups": GROUPS}
    answer = api_as(owner).put(API, body, format="json")
    assert answer.status_code == 200, answer.data
    return body


def begin(browser, org="acme", **more):
    return browser.post("/sign-in/provider", {"organization": org, **more}).context["onward"]


@pytest.fixture
def arrive(provider):
    def arrive(email, subject=None, **claims):
        browser, subject = Client(), subject or email
        claims = {"email": email, "email_verified": True} | claims
        provider.knows(subject, **{key: said for key, said in claims.items() if said is not None})
        browser.answer = browser.get(provider.authorize(begin(browser), sub=subject))
        return browser

    return arrive


def standing(email):
    found = standing_of(Member.objects.get(user__email=email, organization__slug="acme"))
    return {key: value for key, value in found.items() if key != "groups"}


def test_only_members_the_invited_and_mapped_groups_come_in(arrive, owner):
    assert reaches(arrive("Dev@Example.com"), "acme")
    assert "not a member" in arrive("stranger@example.com", groups=["other"]).answer.text
    assert not User.objects.filter(email="stranger@example.com").exists()
    invite("new@example.com", owner.team, Role.REVIEWER, actor=owner)
    assert reaches(arrive("new@example.com"), "acme")
    assert standing("new@example.com")["team"] == "web"


def test_groups_set_the_team_and_roles_each_time(arrive):
    email = "lead@example.com"
    assert reaches(arrive(email, groups=["web-leads", "analysts"]), "acme")
    assert standing(email) == {"team": "data", "role": "developer", "team_roles": {"web": "admin"}}
    arrive(email, groups="web-leads")
    assert standing(email)["team"] == "web"
    assert not reaches(arrive(email, groups=[]), "acme")
    assert standing(email)["team_roles"] == {}


def test_a_group_makes_an_auditor_unless_another_gives_more(arrive, configured, owner, api_as):
    groups = [*GROUPS, {"group": "audit", "team": "web", "role": "auditor"}]
    api_as(owner).put(API, configured | {"groups": groups}, format="json")
    for claimed, role in ((["audit"], "auditor"), (["audit", "web-leads"], "admin")):
        arrive("new@example.com", groups=claimed)
        assert standing("new@example.com")["team_roles"] == {"web": role}


def test_removal_ends_the_sign_in_and_a_group_does_not_undo_it(arrive, owner):
    browser = arrive("new@example.com", groups=["analysts"])
    remove_member(Member.objects.get(user__email="new@example.com"), actor=owner)
    assert not reaches(arrive("new@example.com", groups=["analysts"]), "acme")
    invite("new@example.com", owner.team, actor=owner)
    assert reaches(arrive("new@example.com"), "acme")
    assert not reaches(browser, "acme")


def test_an_address_must_be_verified_and_stays_with_its_subject(arrive):
    for said in (False, "false", None):
        assert "not verified" in arrive("dev@example.com", email_verified=said).answer.text
    Provider.objects.update(trust_emails=True)
    assert not reaches(arrive("dev@example.com", email_verified=False), "acme")
    assert reaches(arrive("dev@example.com", email_verified=None), "acme")
    assert "another account" in arrive("dev@example.com", subject="second").answer.text


def test_a_provider_opens_neither_another_organization_nor_the_account(arrive):
    both = enrol("rival", "core", "dev@example.com")
    third = enrol("third", "core", "third@example.com")
    link = invite(both.email, third.team, actor=third)[1]
    browser = arrive(both.email)
    assert reaches(browser, "acme")
    assert "rival" not in "".join(browser.get(path, follow=True).text for path in ("/", "/account"))
    for path in (
        *("/orgs/rival/tokens", "/orgs/nowhere/tokens"),
        *("/account/password", "/account/password/new", "/account/confirm", "/account/codes"),
        *("/account/two-step/on", "/account/two-step/off", "/account/codes/new"),
    ):
        for answer in (browser.get(path), browser.post(path, NEW_PASSWORD)):
            assert answer.url.startswith("/sign-in?"), path
    assert browser.post(link, NEW_PASSWORD).status_code == 400
    assert not User.objects.get(email=both.email).has_usable_password()
    browser.post("/sign-out")
    recorded = Record.objects.filter(event__startswith="member.signed-")
    assert both.organization_id not in {record.org_id for record in recorded}
    assert len(recorded) == 2


def test_claiming_an_outsiders_address_does_nothing_to_them(arrive, owner):
    outsider = with_password(enrol("rival", "core", "outsider@example.com"))
    turn_on_two_step(theirs := sign_in(outsider.email))
    claimed = arrive(outsider.email, groups=["analysts"])
    assert (reaches(claimed, "acme"), reaches(claimed, "rival")) == (True, False)
    assert (reaches(theirs, "acme"), reaches(theirs, "rival")) == (False, True)
    theirs.post("/account/codes/new")
    assert not Record.objects.filter(org_id=owner.organization_id, event__contains="codes").exists()
    remove_member(owner.organization.members.get(user=outsider.user), actor=owner)
    assert reaches(theirs, "rival")


def test_the_second_step_is_asked_for_and_does_not_widen_the_sign_in(arrive, owner):
    enrol("rival", "core", with_password(owner).email)
    secret, _ = turn_on_two_step(sign_in(owner.email))
    browser = arrive(owner.email)
    assert not reaches(browser, "acme")
    browser.post("/sign-in/code", {"code": code_for(secret, 1)})
    assert (reaches(browser, "acme"), reaches(browser, "rival")) == (True, False)


def test_an_answer_counts_once_in_its_own_browser_and_organization(provider, api_as):
    rival = enrol("rival", "core", "dev@example.com")
    body = provider.register(callback_url("rival"))
    api_as(rival).put(API.replace("acme", "rival"), body, format="json")
    provider.knows("dev", email="dev@example.com", email_verified=True)
    browser = Client()
    onward = begin(browser, " ACME", next="/orgs/acme/tokens")
    assert parse_qs(urlsplit(onward).query)["code_challenge_method"] == ["S256"]
    back = provider.authorize(onward, sub="dev")
    assert Client().get(back).status_code == 403
    assert browser.get(back.replace("/acme/", "/rival/")).status_code == 403
    assert browser.get(back).url == "/orgs/acme/tokens"
    assert browser.get(back).status_code == 403
    other_nonce = begin(browser).replace("nonce=", "nonce=x")
    assert browser.get(provider.authorize(other_nonce, sub="dev")).status_code == 403
    assert browser.get(provider.authorize(begin(browser), action="deny")).status_code == 403


def test_the_secret_is_sealed_kept_and_checked(configured, owner, api_as, arrive):
    api, secret = api_as(owner), configured.pop("client_secret")
    shown = api.put(API, configured, format="json")
    assert shown.json()["groups"] == GROUPS
    trail = "".join(render(WholeTrail(owner.organization_id), "jsonl"))
    assert secret not in shown.text + str(Provider.objects.values()) + trail
    assert reaches(browser := arrive("dev@example.com"), "acme")

    moved = configured | {"issuer": configured["issuer"].replace("localhost", "127.0.0.1")}
    assert "client_secret" in api.put(API, moved, format="json").json()["fields"]
    api.put(API, configured | {"client_secret": "wrong"}, format="json")
    assert "not accepted" in arrive("dev@example.com").answer.text
    assert api.delete(API).status_code == 204
    assert not reaches(browser, "acme")
    assert api.get(API).status_code == 404


def test_requests_obey_the_allow_list(configured, provider, owner, api_as, settings, monkeypatch):
    provider.knows("dev", email="dev@example.com", email_verified=True)
    browser, found = Client(), discover(provider.url)
    back = provider.authorize(begin(browser), sub="dev")
    settings.HOOKGATE_OUTBOUND_ALLOW = ""
    assert "not a public address" in api_as(owner).put(API, configured, format="json").text
    assert (
        "not a public address" in Client().post("/sign-in/provider", {"organization": "acme"}).text
    )
    monkeypatch.setattr("frontend.auth.oidc.discover", lambda issuer: found)
    assert "not a public address" in browser.get(back).text


def test_it_cannot_be_turned_off_under_the_last_owner(arrive, owner):
    invite("second@example.com", owner.team, Role.OWNER, actor=owner)
    browser = arrive("second@example.com")
    browser.post(f"/orgs/acme/people/{owner.id}/remove")
    assert "would be locked out" in browser.post("/orgs/acme/sign-in-settings/remove").text
    assert reaches(browser, "acme")
    enrol("acme", "web", "third@example.com")
    browser.post("/orgs/acme/sign-in-settings/remove")
    assert not Provider.objects.exists()


def test_only_owners_set_it_up_and_mistakes_are_named(configured, owner, api_as, client):
    admin = enrol("acme", "web", "admin@example.com", Role.ADMIN, org_wide=True)
    api = api_as(admin)
    client.force_login(admin.user)
    answers = [api.get(API), api.put(API, configured, format="json"), api.delete(API)]
    answers += [client.post(f"/orgs/acme/sign-in-settings{path}") for path in ("", "/remove")]
    assert {answer.status_code for answer in answers} == {403}

    client.force_login(owner.user)
    rows = {"form-TOTAL_FORMS": 2, "form-INITIAL_FORMS": 2}
    for index, group in enumerate(("", " Staff ")):
        rows |= {f"form-{index}-{key}": said for key, said in GROUPS[index].items()}
        rows[f"form-{index}-group"] = group
    form, url = configured | rows | {"groups_claim": "roles", "groups": ""}, configured["issuer"]
    for issuer, problem in (("okta", "starts with https://"), (f"{url}/x", "HTTP 404")):
        assert problem in client.post("/orgs/acme/sign-in-settings", form | {"issuer": issuer}).text
    form["issuer"] = f"{url}/.well-known/openid-configuration"
    saved = client.post("/orgs/acme/sign-in-settings", form, follow=True)
    assert configured["client_secret"] not in saved.text
    assert [str(one) for one in Provider.objects.get(issuer=url).groups.all()] == [
        "Staff: admin of web"
    ]


@pytest.mark.fault
def test_a_busy_provider_says_how_long_to_wait(arrive, provider, monkeypatch):
    with Receiver() as busy:
        busy.status, busy.headers = 429, {"Retry-After": "40"}
        found = msgspec.structs.replace(discover(provider.url), token_endpoint=busy.url)
        monkeypatch.setattr("frontend.auth.oidc.discover", lambda issuer: found)
        assert "Sign in again in 40 s" in arrive("dev@example.com").answer.text


def test_the_providers_groups_replace_its_last_and_leave_an_admins(arrive, owner, api_as):
    def after(**claims):
        assert reaches(arrive("dev@example.com", **claims), "acme")
        return groups_of(Member.objects.get(user__email="dev@example.com"))

    assert after(groups=["Ops", "ops", "eu", "", None, {"a": 1}, "x" * 201]) == ["eu", "Ops"]
    dev = Member.objects.get(user__email="dev@example.com")
    change = {"groups": ["ops", "eu", "contractors"]}
    api_as(owner).patch(f"/api/v1/orgs/acme/people/{dev.id}", change, format="json")
    assert after(groups="eu") == ["contractors", "eu"]
    assert after(_claim_names={"groups": "src1"}) == ["contractors", "eu"]
    assert after() == ["contractors"]
    assert [group.name for group in owner.organization.groups.all()] == ["contractors"]


@pytest.mark.parametrize("endpoint", ["token_endpoint", "userinfo_endpoint"])
@pytest.mark.parametrize("status", [429, 500, 503])
def test_an_outage_is_not_blamed_on_the_secret(arrive, provider, monkeypatch, endpoint, status):
    with Receiver() as broken:
        broken.status = status
        found = msgspec.structs.replace(discover(provider.url), **{endpoint: broken.url})
        monkeypatch.setattr("frontend.auth.oidc.discover", lambda issuer: found)
        text = arrive("dev@example.com").answer.text
    assert f"trouble of its own (HTTP {status})" in text
    assert "secret" not in text


def test_an_outage_that_the_provider_reports_is_named():
    state = parse_qs(urlsplit(begin(browser := Client())).query)["state"][0]
    answer = browser.get("/orgs/acme/sign-in/callback", {"state": state, "error": "server_error"})
    assert "trouble of its own" in answer.text


def test_too_many_groups_to_send_keeps_roles_and_says_why(arrive):
    overage = {"_claim_names": {"groups": "src1"}}
    assert "more than 200" in arrive("lead@example.com", **overage).answer.text
    arrive("lead@example.com", groups=["web-leads"])
    browser = arrive("lead@example.com", **overage)
    assert "more than 200" in browser.get(browser.answer.url, follow=True).text
    assert standing("lead@example.com")["team_roles"] == {"web": "admin"}
    assert Record.objects.get(event="member.groups-kept").summary == "lead@example.com"
    arrive("lead@example.com", groups=["other"])
    assert not reaches(arrive("lead@example.com", **overage), "acme")


def test_sign_in_and_the_directory_share_mappings(arrive, owner):
    scim = Directory(owner)
    ann = scim.add("ann@example.com")
    group = scim.add_group("web-leads", ann)
    assert reaches(browser := arrive("ann@example.com", groups=[]), "acme")
    assert standing("ann@example.com")["team_roles"] == {"web": "admin"}
    scim.send("DELETE", group)
    assert standing("ann@example.com")["team_roles"] == {}
    scim.set(ann, active=False)
    assert not reaches(browser, "acme")
    assert not reaches(arrive("ann@example.com", groups=["web-leads"]), "acme")
