"""Every route, as a service account with each scope, and what an auditor can change."""

from pathlib import Path

import pytest
import yaml

from audit.models import Record
from policies.tenants.models import Scope
from policies.tenants.service_accounts import create_account
from tests.support.routes import AUDIENCES, CALLS
from tests.support.worlds import PRIVATE

ALLOWED = yaml.safe_load((Path(__file__).parents[2] / "data" / "scopes.yaml").read_text())
ALLOWED["policy:publish"] += ALLOWED["policy:check"]
GUARDED = [call for call in CALLS if call.in_api and call.audience != "anyone"]


def short(call):
    return str(call).replace("/api/v1/orgs/$org/", "")


@pytest.fixture
def account(world, monkeypatch):
    def make(scopes, team=world.developer.team, **terms):
        secret = create_account("robot", team, scopes, **terms, actor=world.owner)[1]
        monkeypatch.setitem(world.api_tokens, "robot", secret)
        return secret

    return make


@pytest.mark.parametrize("scope", Scope.values)
def test_a_scope_opens_its_routes_and_no_others(world, account, scope):
    account([scope])
    answers = {short(call): call.send(world, "robot") for call in GUARDED}
    served = {name for name, answer in answers.items() if answer.status_code < 400}
    assert served == set(ALLOWED[scope])
    for name in answers.keys() - served:
        assert answers[name].status_code == (
            401 if "/connection" in name and scope != "hooks" else 403
        )


@pytest.mark.parametrize("scope", Scope.values)
def test_only_its_own_scope_opens_scim(world, account, scope):
    account([scope])
    answer = world.api("robot").get("/scim/v2/acme/Users")
    assert answer.status_code == (200 if scope == Scope.SCIM else 403)


def test_scopes_together_open_no_more_than_each_does(world, account):
    account(Scope.values)
    served = {short(call) for call in GUARDED if call.send(world, "robot").status_code < 400}
    assert served == {name for names in ALLOWED.values() for name in names}


def test_an_account_kept_to_another_team_reads_and_changes_nothing_of_this_one(world, account):
    account(["audit:read", "policy:publish"], world.owner.team, org_wide=False)
    for call in GUARDED:
        answer = call.send(world, "robot")
        assert PRIVATE not in answer.whole, call
        if "other admin" not in AUDIENCES[call.audience]:
            assert answer.status_code >= 400, call


def test_an_account_reaches_no_other_organization_and_no_page(world, account):
    secret = account(Scope.values)
    for call in GUARDED:
        if "$org" in call.address:
            assert call.send(world, "robot", org="rival").status_code in (403, 404), call
    page = world.browser("nobody").get("/orgs/acme", headers={"Authorization": f"Bearer {secret}"})
    assert page["Location"].startswith("/sign-in")


def test_an_accounts_changes_are_on_the_trail_under_its_name(world, account):
    account(["policy:publish"])
    (call,) = [one for one in GUARDED if short(one) == "POST policy-sets/$set/versions"]
    world.api("robot").post(call.url(world), call.filled(world), format="json")
    assert Record.objects.filter(event__startswith="policy.").latest("seq").person == "robot"
    assert world.house.versions.latest("number").author == "robot"


def test_an_auditor_changes_nothing_that_any_member_could_not():
    """test_access.py holds each route to its audience."""
    further = {
        call.address.rpartition("$org/")[2]
        for call in CALLS
        if call.method != "GET" and "peer" not in AUDIENCES[call.audience]
        if {"auditor", "org auditor"} & AUDIENCES[call.audience]
    }
    assert further == {"trail/verification", "secrets/lookup"}  # these only read
