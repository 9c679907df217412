import pytest
from rest_framework.test import APIClient

from audit.findings import finding_for
from audit.models import Record
from policies.tenants.enrolment import enrol
from policies.tenants.models import Role
from policies.tenants.tokens import issue_token
from tests.support.records import store

ACME = "/api/v1/orgs/acme"


def ids(response):
    assert response.status_code == 200
    return [row["id"] for row in response.json()["results"]]


def test_a_teams_switches_are_read_changed_and_recorded(owner, api_as):
    api = api_as(owner)
    defaults = {"profile": "standard", "disabled_rules": [], "dry_run": False, "on_error": "pass"}
    assert api.get(f"{ACME}/teams/web").json().items() >= defaults.items()
    changes = {"profile": "strict", "disabled_rules": [" Git.* ", "", "pre:config-protection"]}
    changed = api.patch(f"{ACME}/teams/web", changes, format="json").json()
    assert changed["disabled_rules"] == ["git.*", "pre:config-protection"]
    assert (changed["profile"], changed["on_error"]) == ("strict", "deny")
    assert api.get(f"{ACME}/teams").json() == {"results": [changed], "next": None}
    change = Record.objects.get(event="team.updated")
    assert change.person == "owner@example.com"
    assert change.content["before"] == {"profile": "standard", "disabled_rules": []}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"profile": "lax"}, "not a valid choice"),
        ({"dry_run": True, "disabled_rules": ["git.force-psuh"]}, "git.force-push"),
        ({"disabled_rules": "git.*"}, "Expected a list"),
        ({"disabled_rules": ["a\0"]}, "Null characters"),
        ({"dryrun": True}, "Unknown field 'dryrun'"),
        ([], "Expected a dictionary"),
    ],
)
def test_a_bad_change_is_refused_whole(owner, api_as, changes, message):
    response = api_as(owner).patch(f"{ACME}/teams/web", changes, format="json")
    assert (response.status_code, response.json()["error"]) == (400, "invalid")
    assert message in response.json()["detail"]
    assert not Record.objects.filter(event="team.updated").exists()


def test_only_a_teams_admins_change_it(owner, api_as):
    for role, team, status in (
        (Role.DEVELOPER, "web", 403),
        (Role.REVIEWER, "web", 403),
        (Role.ADMIN, "data", 403),
        (Role.ADMIN, "web", 200),
    ):
        api = api_as(enrol("acme", team, f"{role}-{team}@example.com", role))
        assert (
            api.patch(f"{ACME}/teams/web", {"dry_run": True}, format="json").status_code == status
        )


def test_each_role_reads_its_own_share_of_the_trail(owner, api_as):
    developer = enrol("acme", "web", "dev@example.com", Role.DEVELOPER)
    reviewer = enrol("acme", "web", "reviewer@example.com", Role.REVIEWER)
    elsewhere = enrol("acme", "data", "data@example.com", Role.ADMIN)
    records = [store(member) for member in (developer, owner, elsewhere)]
    for record in records:
        finding_for(record, "analysis.secret", "high", "A key", about="").save()
    for member, readable in (
        (developer, [0]),
        (reviewer, [1, 0]),
        (elsewhere, [2]),
        (owner, [2, 1, 0]),
    ):
        api, expected = api_as(member), [str(records[index].id) for index in readable]
        assert ids(api.get(f"{ACME}/decisions")) == expected
        assert [
            row["decision"] for row in api.get(f"{ACME}/findings").json()["results"]
        ] == expected
        for index, record in enumerate(records):
            status = api.get(f"{ACME}/decisions/{record.id}").status_code
            assert status == (200 if index in readable else 404)


def test_another_tenant_gets_the_same_404_as_for_nothing(owner, api_as):
    record = store(owner)
    token = issue_token(owner, "hook", "laptop", actor=owner)[0]
    # The same person, with a token from their other organization.
    api = api_as(enrol("rival", "core", "owner@example.com"))
    nothing = api.get("/api/v1/orgs/nobody/decisions")
    for response in (
        *(api.get(f"{ACME}/{path}") for path in ("decisions", "findings", "teams/web", "tokens")),
        api.get(f"{ACME}/decisions/{record.id}"),
        api.get(f"/api/v1/orgs/rival/decisions/{record.id}"),
        api.get("/api/v1/orgs/rival/decisions/not-an-id"),
        api.patch(f"{ACME}/teams/web", {"dry_run": True}, format="json"),
        api.patch("/api/v1/orgs/rival/teams/web", {"dry_run": True}, format="json"),
        api.delete(f"/api/v1/orgs/rival/tokens/{token.id}"),
    ):
        assert (response.status_code, response.json()) == (404, nothing.json())


def test_decisions_are_filtered_and_paged(owner, api_as):
    api = api_as(owner)
    one = store(owner, session="a", summary="make 100%")
    two = store(owner, session="a", verdict="deny", summary="git push -f")
    three = store(owner, session="b", verdict="deny")
    for query, expected in (
        ({"session": "a"}, [two, one]),
        ({"verdict": "deny"}, [three, two]),
        ({"q": "GIT PUSH", "verdict": "", "session": ""}, [two]),
        ({"q": "%"}, [one]),
    ):
        assert ids(api.get(f"{ACME}/decisions", query)) == [str(record.id) for record in expected]
    first = api.get(f"{ACME}/decisions", {"limit": 2})
    second = api.get(first.json()["next"])
    assert ids(first) + ids(second) == [str(record.id) for record in (three, two, one)]
    assert second.json()["next"] is None
    for query in ({"verdict": "maybe"}, {"q": "\0"}, {"before": "x"}, {"limit": 0}):
        assert api.get(f"{ACME}/decisions", query).status_code == 400


def test_only_a_live_api_token_opens_the_api(owner, api_as):
    def status_with(secret):
        client = APIClient(headers={"Authorization": f"Bearer {secret}"})
        return client.get(f"{ACME}/teams/web").status_code

    api = api_as(owner)
    made = {
        kind: api.post(f"{ACME}/tokens", {"kind": kind, "name": "ci"}, format="json").json()
        for kind in ("hook", "api")
    }
    assert (status_with(made["hook"]["token"]), status_with(made["api"]["token"])) == (401, 200)
    assert made["api"]["token"] not in api.get(f"{ACME}/tokens").content.decode()
    assert api.delete(f"{ACME}/tokens/{made['api']['id']}").status_code == 204
    assert status_with(made["api"]["token"]) == 401
    assert APIClient().get(f"{ACME}/decisions").status_code == 401
