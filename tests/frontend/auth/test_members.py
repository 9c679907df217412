import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import connection
from django.test.utils import CaptureQueriesContext

from audit.models import Record
from policies.tenants.enrolment import enrol
from policies.tenants.invitations import invite
from policies.tenants.membership import remove_member, update_member
from policies.tenants.models import Invitation, Member, Role
from policies.tenants.tokens import issue_sign_in_link, issue_token, live_tokens
from tests.support.hooks import bash, decision
from tests.support.programs import eventually
from tests.support.sign_ins import reaches, sign_in, with_password

API = "/api/v1/orgs/acme"


@pytest.fixture
def cast(owner):
    return {
        "owner": owner,
        "admin": enrol("acme", "web", "admin@example.com", Role.ADMIN, org_wide=True),
        "lead": enrol("acme", "web", "lead@example.com", Role.ADMIN),
        "reviewer": enrol("acme", "web", "reviewer@example.com", Role.REVIEWER, org_wide=True),
        "dev": enrol("acme", "web", "dev@example.com", Role.DEVELOPER),
        "analyst": enrol("acme", "data", "analyst@example.com", Role.DEVELOPER),
    }


def test_nobody_grants_or_takes_more_than_they_hold(cast, api_as):
    apis = {name: api_as(member) for name, member in cast.items()}
    for actor, target, change, status in [
        ("dev", "dev", {"team": "data"}, 403),
        ("dev", "dev", {"team_roles": {"web": "reviewer"}}, 403),
        ("dev", "analyst", {"team": "web"}, 404),
        ("reviewer", "reviewer", {"role": "admin"}, 403),
        ("lead", "dev", {"team": "data"}, 403),
        ("lead", "analyst", {"team": "web"}, 403),
        ("lead", "dev", {"role": "reviewer"}, 403),
        ("lead", "lead", {"team_roles": {"data": "admin"}}, 403),
        ("lead", "reviewer", None, 403),
        ("lead", "analyst", None, 403),
        ("admin", "admin", {"role": "owner"}, 403),
        ("admin", "owner", {"role": "admin"}, 403),
        ("admin", "owner", {"team": "data"}, 403),
        ("admin", "owner", None, 403),
        ("owner", "owner", {"role": "admin"}, 400),
        ("owner", "owner", None, 400),
        ("owner", "dev", {"team_roles": {"web": "owner"}}, 400),
        ("owner", "dev", {"team_roles": {"no\0such": "admin"}}, 400),
        ("owner", "dev", {"team": "nowhere"}, 400),
        ("lead", "analyst", {"team_roles": {"web": "admin"}}, 200),
        ("admin", "dev", {"team": "data", "role": "admin"}, 200),
        ("lead", "dev", None, 403),
        ("reviewer", "reviewer", None, 204),
    ]:
        url, records = f"{API}/people/{cast[target].id}", Record.objects.count()
        api = apis[actor]
        answer = api.patch(url, change, format="json") if change else api.delete(url)
        assert answer.status_code == status, (actor, target, change, answer.data)
        assert (Record.objects.count() > records) == (status < 300)
    me = apis["analyst"].get(f"{API}/me").json()
    assert (me["team"], me["role"], me["team_roles"]) == ("data", "developer", {"web": "admin"})


def test_the_page_changes_only_what_its_admin_runs(cast, client):
    analyst = enrol("acme", "data", "analyst@example.com", Role.REVIEWER)
    client.force_login(cast["lead"].user)
    form = {"team": "web", "role": "owner", "role-web": "reviewer", "role-data": "admin"}
    assert client.post(f"/orgs/acme/people/{analyst.id}", form).status_code == 302
    analyst = Member.objects.get(pk=analyst.pk)
    assert (analyst.team.slug, analyst.role) == ("data", "developer")
    assert sorted(map(str, analyst.team_roles.all())) == ["reviewer of data", "reviewer of web"]

    client.force_login(cast["owner"].user)
    refused = client.post(f"/orgs/acme/people/{cast['owner'].id}", {"team": "web", "role": "admin"})
    assert "only owner" in refused.text


def test_removal_ends_tokens_sign_ins_links_and_invitations(gate, owner, api_as, client):
    admin = with_password(enrol("acme", "web", "admin@example.com", Role.ADMIN))
    enrol("rival", "core", admin.email)
    browser, api, link = sign_in(admin.email), api_as(admin), issue_sign_in_link(admin)
    gate.token = issue_token(admin, "hook", "ci", service_team=admin.team, actor=admin)[1]
    invite("friend@example.com", admin.team, actor=admin)
    assert reaches(browser, "acme")
    assert decision(gate.post(bash("ls"))) == "pass"

    client.force_login(owner.user)
    assert "a service of web" in client.get(f"/orgs/acme/people/{admin.id}/remove").text
    client.post(f"/orgs/acme/people/{admin.id}/remove")
    assert api.get(f"{API}/me").status_code == 401
    assert client.get(f"/sign-in/{link}").status_code == 410
    assert not Invitation.objects.exists()
    eventually(lambda: decision(gate.post(bash("ls"))) == "deny")
    assert reaches(sign_in(admin.email), "rival")
    enrol("acme", "web", admin.email, Role.DEVELOPER)
    assert not reaches(browser, "acme")


def test_what_was_handed_out_under_a_lost_role_ends(owner):
    admin = enrol("acme", "web", "admin@example.com", Role.ADMIN)
    own = issue_token(admin, "hook", "laptop", actor=admin)[0]
    issue_token(admin, "hook", "ci", service_team=admin.team, actor=admin)
    invite("friend@example.com", admin.team, Role.ADMIN, actor=admin)
    update_member(admin, team_roles={admin.team: Role.REVIEWER}, actor=owner)
    assert list(live_tokens("hook")) == [own]
    assert not Invitation.objects.exists()
    with pytest.raises(PermissionDenied):  # `admin` was loaded while they were one
        invite("friend@example.com", admin.team, actor=admin)


def demote(member, *, actor):
    update_member(member, role=Role.ADMIN, actor=actor)


@pytest.mark.parametrize("step", [demote, remove_member])
@pytest.mark.parametrize("each_other", [False, True])
def test_two_requests_together_leave_an_owner(transactional_db, owner, step, each_other):
    owners, together = [owner, enrol("acme", "web", "second@example.com")], threading.Barrier(2)

    def attempt(index):
        try:
            connection.ensure_connection()
            together.wait()
            step(owners[index ^ each_other], actor=owners[index])
        except (PermissionDenied, ValidationError):
            return "refused"
        finally:
            connection.close()
        return "done"

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(attempt, (0, 1))) == ["done", "refused"]
    assert Member.objects.filter(role=Role.OWNER).count() == 1


@pytest.mark.usefixtures("unnoted_tokens")
def test_lists_make_as_many_queries_for_one_row_as_for_many(owner, client, api_as):
    client.force_login(owner.user)
    api, counts = api_as(owner), []
    for numbers in (range(1), range(1, 25)):
        for number in numbers:
            admin = enrol("acme", f"team{number}", f"{number}@example.com", Role.ADMIN)
            invite(f"new{number}@example.com", admin.team, actor=admin)
            issue_token(admin, "hook", "ci", service_team=admin.team, actor=admin)
        with CaptureQueriesContext(connection) as queries:
            pages = [
                client.get(f"/orgs/acme/{path}")
                for path in ("people", "people/invitations", "tokens", "sign-in-settings")
            ] + [api.get(f"{API}/{path}") for path in ("people", "invitations", "tokens")]
        assert {page.status_code for page in pages} == {200}
        counts.append(len(queries))
    assert counts[1] <= counts[0]  # the first also notes that the API token was used
    assert client.get("/orgs/acme/people?q=24@EX").context["page"].paginator.count == 1
    assert client.get("/orgs/acme/people?q=%00").status_code == 400


def test_another_tenants_people_are_not_found(owner, client, api_as):
    invitation = invite("new@example.com", owner.team, actor=owner)[0]
    rival = enrol("rival", "core", "rival@example.com")
    client.force_login(rival.user)
    for org in ("acme", "rival"):
        for path in (f"people/{owner.id}", f"invitations/{invitation.id}"):
            assert api_as(rival).delete(f"/api/v1/orgs/{org}/{path}").status_code == 404
        for path in (f"{owner.id}", f"{owner.id}/remove", f"invitations/{invitation.id}/withdraw"):
            assert client.post(f"/orgs/{org}/people/{path}").status_code == 404
