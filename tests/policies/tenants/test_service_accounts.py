import json
from datetime import timedelta
from io import StringIO

import pytest
from django.core.exceptions import PermissionDenied, ValidationError
from django.core.management import CommandError, call_command
from django.utils import timezone
from rest_framework.test import APIClient

from approvals.holds import freezes, reviews
from approvals.holds.models import Approval
from audit.models import Record
from frontend.overview.waiting import waiting_for
from policies.sets import publishing
from policies.tenants.enrolment import enrol
from policies.tenants.membership import remove_member
from policies.tenants.models import Role, ServiceAccount
from policies.tenants.rotation import rotate_account
from policies.tenants.service_accounts import convert_token, create_account, remove_account
from policies.tenants.tokens import issue_token, revoke_token
from tests.support import hooks

API = "/api/v1/orgs/acme"
LS, DEPLOY = hooks.bash("ls"), hooks.bash("deploy")
RULES = "name: house\nrules: [{id: deploys, effect: review, match: {command: deploy}}]\n"


def bearing(secret):
    return APIClient(headers={"Authorization": f"Bearer {secret}"})


def post(client, path, **body):
    return client.post(f"{API}/{path}", body, format="json")


def member(role, org_wide=False, team="web"):
    return enrol("acme", team, f"{role}-{org_wide}@example.com", role, org_wide=org_wide)


def hold_deploys(owner):
    stored = publishing.save_draft(owner.organization, RULES, actor=owner)
    publishing.publish_to(stored, [owner.team], "", actor=owner)


def test_an_account_outlives_its_maker_and_calls_under_its_own_name(gate, owner, api_as):
    maker = member(Role.ADMIN, org_wide=True)
    scopes = ["hooks", "audit:read"]
    made = post(api_as(maker), "service-accounts", name="CI", team="web", scopes=scopes)
    assert made.status_code == 201
    remove_member(maker, actor=owner)
    record = gate.record(gate.post(LS, token=(secret := made.json()["token"])))
    assert (record.person, record.service, record.team, record.verdict) == (
        "CI",
        "CI",
        "web",
        "pass",
    )
    assert bearing(secret).get(f"{API}/trail/export.jsonl").status_code == 200
    assert Record.objects.get(event="trail.exported").person == "CI"


def test_the_gate_refuses_an_account_without_the_hooks_scope(gate, owner):
    secret = create_account("siem", owner.team, ["audit:read"], actor=owner)[1]
    assert "gate.token" in gate.post(LS, token=secret).text


def test_an_account_is_not_a_person(owner, api_as):
    create_account("ci", owner.team, ["policy:publish"], actor=owner)
    api = api_as(owner)
    assert [one["email"] for one in api.get(f"{API}/people").json()["results"]] == [owner.email]
    assert len(api.get(f"{API}/coverage").json()["results"]) == 1
    assert api.get(f"{API}/teams/web").json()["members"] == 1


@pytest.mark.parametrize(
    ("role", "org_wide", "body", "status"),
    [
        (Role.REVIEWER, True, {"scopes": ["audit:read"]}, 403),
        (Role.ADMIN, False, {"scopes": ["hooks"]}, 201),
        (Role.ADMIN, False, {"scopes": ["hooks"], "team": "ops"}, 403),
        (Role.ADMIN, False, {"scopes": ["audit:read"], "org_wide": True}, 403),
        (Role.ADMIN, False, {"scopes": ["scim"]}, 403),
        (Role.ADMIN, True, {"scopes": ["audit:read", "policy:publish"]}, 201),
        (Role.ADMIN, True, {"scopes": ["scim"]}, 403),
        (Role.ADMIN, True, {"scopes": ["hooks", "enrol"]}, 403),
        (Role.OWNER, True, {"scopes": ["scim", "enrol"]}, 201),
    ],
)
def test_nobody_makes_an_account_beyond_themselves(owner, api_as, role, org_wide, body, status):
    enrol("acme", "ops", "ops@example.com")
    answer = post(api_as(member(role, org_wide)), "service-accounts", name="a", **body)
    assert (answer.status_code, ServiceAccount.objects.count()) == (status, status == 201)


def test_a_team_admins_account_reads_that_team_alone(owner):
    enrol("acme", "ops", "ops@example.com")
    reader = bearing(create_account("a", owner.team, ["audit:read"], actor=member(Role.ADMIN))[1])
    assert {one["team"] for one in reader.get(f"{API}/changes").json()["results"]} == {"web"}
    assert reader.get(f"{API}/trail/feed").status_code == 403


def test_rotating_takes_what_making_takes_and_stopping_takes_less(owner, api_as):
    reader = create_account("siem", owner.team, ["audit:read"], actor=owner)[0]
    directory = create_account("okta", owner.team, ["scim"], actor=owner)[0]
    team_admin, admin = api_as(member(Role.ADMIN)), api_as(member(Role.ADMIN, org_wide=True))
    for api, account in ((team_admin, reader), (admin, directory)):
        assert post(api, f"service-accounts/{account.id}/rotate").status_code == 403
        assert post(api, f"tokens/{account.member.tokens.get().id}/rotate").status_code == 403
    assert team_admin.delete(f"{API}/tokens/{reader.member.tokens.get().id}").status_code == 403
    assert team_admin.delete(f"{API}/service-accounts/{reader.id}").status_code == 403
    assert admin.delete(f"{API}/service-accounts/{directory.id}").status_code == 204


@pytest.mark.parametrize(
    "body",
    [
        *({"name": name} for name in ("", " Taken ", "owner@example.com", "Command  line")),
        *({"scopes": scopes} for scopes in ([], ["admin"], "hooks", None)),
        {"scopes": ["scim"], "org_wide": False},
        {"team": "nowhere"},
        {"expires_at": "2001-01-01T00:00:00Z"},
    ],
    ids=str,
)
def test_bad_input_is_named_and_makes_nothing(owner, api_as, body):
    create_account("taken", owner.team, ["hooks"], actor=owner)
    answer = post(api_as(owner), "service-accounts", **{"name": "a", "scopes": ["hooks"]} | body)
    assert (answer.status_code, [*answer.json()["fields"]]) == (400, [*body][-1:])
    assert ServiceAccount.objects.count() == 1


def test_a_frozen_person_gets_no_token_that_escapes_the_freeze(owner):
    admin = member(Role.ADMIN)
    account = create_account("a", owner.team, ["hooks"], actor=admin)[0]
    token = issue_token(admin, "hook", "ci", service_team=owner.team, actor=admin)[0]
    freezes.freeze("person", admin.email, "Why.", actor=owner)
    with pytest.raises(PermissionDenied):
        create_account("b", owner.team, ["hooks"], actor=admin)
    with pytest.raises(PermissionDenied):
        rotate_account(account, actor=admin)
    with pytest.raises(ValidationError, match="freeze"):
        convert_token(token, actor=owner)


def test_an_account_is_frozen_by_its_name(gate, owner):
    secret = create_account("CI", owner.team, ["hooks"], actor=owner)[1]
    freezes.freeze("person", "ci", "Why.", actor=owner)
    assert "gate.freeze" in gate.post(LS, token=secret).text


def test_a_held_call_is_approved_by_someone_who_never_had_the_token(gate, owner, api_as, client):
    hold_deploys(owner)
    secret = create_account("CI", owner.team, ["hooks"], actor=owner)[1]
    gate.post(DEPLOY, token=secret)
    approval, reviewer = Approval.objects.get(), member(Role.REVIEWER)
    assert [waiting_for(one).approvals for one in (owner, reviewer)] == [0, 1]
    with pytest.raises(PermissionDenied, match="your own call"):
        reviews.approve(approval, actor=owner, in_browser=True)
    answer = post(api := api_as(reviewer), f"approvals/{approval.id}/approve").json()
    assert (answer["state"], answer["person"]) == ("approved", "CI")
    assert ',"CI","web",' in b"".join(api.get(f"{API}/approvals/export.csv")).decode()
    assert "deny" not in gate.post(DEPLOY, token=secret).text
    assert not Record.objects.filter(person__contains="@service").exists()
    client.force_login(owner.user)
    assert "CI, a service account" in client.get(f"/orgs/acme/approvals/{approval.id}").text


def test_removal_ends_its_tokens_and_held_calls_and_frees_its_name(gate, owner):
    hold_deploys(owner)
    account, secret = create_account("ci", owner.team, ["hooks", "audit:read"], actor=owner)
    gate.post(DEPLOY, token=secret)
    remove_account(account, actor=None)
    gate.catch_up()
    assert "gate.token" in gate.post(LS, token=secret).text
    assert bearing(secret).get(f"{API}/decisions").status_code == 401
    assert Approval.objects.get().ending == Approval.Ending.CANCELLED
    assert create_account("ci", owner.team, ["hooks"], actor=owner)[0].name == "ci"


def test_an_account_whose_token_was_revoked_gets_another(owner):
    account = create_account("siem", owner.team, ["audit:read"], actor=owner)[0]
    revoke_token(account.member.tokens.get(), actor=owner)
    assert (
        bearing(rotate_account(account, actor=owner)[1]).get(f"{API}/trail/feed").status_code == 200
    )


def test_no_overlap_also_ends_an_accounts_earlier_overlap(owner):
    account, first = create_account("siem", owner.team, ["audit:read"], actor=owner)
    secrets = [first, *(rotate_account(account, hours, actor=owner)[1] for hours in (24, 0))]
    assert [bearing(one).get(f"{API}/decisions").status_code for one in secrets] == [401, 401, 200]


def test_a_converted_api_token_keeps_its_value_and_loses_its_makers_power(owner, api_as):
    maker = member(Role.ADMIN, org_wide=True)
    token, secret = issue_token(maker, "api", "siem", service_team=owner.team, actor=maker)
    reader, convert = bearing(secret), f"tokens/{token.id}/convert"
    assert reader.get(f"{API}/people").status_code == 200
    for scopes in ([], ["hooks"]):
        assert post(api_as(owner), convert, scopes=scopes).status_code == 400
    assert post(api_as(owner), convert, scopes=["audit:read"]).status_code == 201
    assert post(api_as(owner), convert, name="again", scopes=["audit:read"]).status_code == 400
    remove_member(maker, actor=owner)
    assert reader.get(f"{API}/trail/feed").status_code == 200
    assert post(reader, "freezes", scope="organization", reason="Why.").status_code == 403


def test_a_converted_hook_token_goes_on_calling(gate, owner):
    token, secret = issue_token(owner, "hook", "ci", service_team=owner.team, actor=owner)
    assert gate.record(gate.post(LS, token=secret)).person == owner.email
    with pytest.raises(ValidationError, match="only the hooks scope"):
        convert_token(token, scopes=["hooks", "scim"], actor=owner)
    convert_token(token, actor=owner)
    gate.catch_up()
    assert gate.record(gate.post(LS, token=secret)).person == "ci"


def test_a_conversion_reaches_no_further_than_the_maker_unless_asked(owner):
    maker = member(Role.ADMIN)
    token = issue_token(maker, "api", "ci", service_team=owner.team, actor=maker)[0]
    assert not convert_token(token, scopes=["policy:publish"], actor=owner).org_wide
    with pytest.raises(ValidationError, match="Only a service token"):
        convert_token(issue_token(maker, "hook", "laptop", actor=maker)[0], actor=owner)


def test_the_operators_commands(owner):
    def run(*arguments):
        call_command("accounts", *arguments, "--org", "acme", stdout=(out := StringIO()))
        return out.getvalue()

    made = run("create", "SIEM", "--team", "web", "--scope", "audit:read", "--days", "9", "--json")
    first = json.loads(made)["token"]
    assert bearing(first).get(f"{API}/trail/feed").status_code == 200
    second = json.loads(run("rotate", "siem", "--overlap-hours", "0", "--json"))["token"]
    assert bearing(first).get(f"{API}/trail/feed").status_code == 401
    (working,) = ServiceAccount.objects.get().working_tokens
    assert abs(working.expires_at - timezone.now() - timedelta(days=9)) < timedelta(hours=1)
    token = issue_token(owner, "hook", "ci", service_team=owner.team, actor=owner)[0]
    assert str(token.id) in run("list")
    run("convert", str(token.id))
    run("remove", "siem")
    assert run("list").splitlines()[0] == "ci: hooks (team web)"
    assert bearing(second).get(f"{API}/trail/feed").status_code == 401
    with pytest.raises(CommandError, match="no service account"):
        run("remove", "siem")
    with pytest.raises(CommandError, match="Choose one or more"):
        run("create", "a", "--team", "web")
