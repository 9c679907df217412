"""Who may use SCIM, and the requests that Okta's and Entra ID's manuals show."""

import pytest
from django.test import Client

from audit.models import Record
from policies.tenants.enrolment import enrol
from policies.tenants.models import DirectoryUser, Member, Scope, User
from policies.tenants.service_accounts import create_account
from policies.tenants.tokens import issue_token
from tests.support.directories import ENTERPRISE, GROUP, SCIM_JSON, USER, Directory


def id_of(path):
    return path.partition("/")[2]


def members(scim, group):
    return [f"Users/{one['value']}" for one in scim.get(group).get("members", [])]


@pytest.mark.parametrize("path", ["Users", "Groups", "Schemas", "ServiceProviderConfig"])
def test_only_the_organizations_scim_account_is_served(scim, owner, path):
    rival = Directory(enrol("rival", "web", "boss@example.com"))
    others = [scope for scope in Scope.values if scope != "scim"]
    expected = {
        scim.token: 200,
        rival.token: 404,
        create_account("rest", owner.team, others, actor=owner)[1]: 403,
        issue_token(owner, "api", "mine", actor=None)[1]: 403,
        issue_token(owner, "hook", "mine", actor=None)[1]: 401,
        "unknown": 401,
        "": 401,
    }
    browser = Client()
    browser.force_login(owner.user)
    for token, status in expected.items():
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        answer = browser.get(scim.url + path, headers=headers)
        assert (answer.status_code, answer["Content-Type"]) == (status, SCIM_JSON)


def test_another_tenants_people_and_groups_are_not_there(scim):
    ann = scim.add("ann@example.com")
    group = scim.add_group("ops", ann)
    rival = Directory(enrol("rival", "web", "boss@example.com"))
    for path in (ann, group, f"Users/{scim.account.member_id}"):
        assert {rival.send(method, path).status_code for method in ("GET", "DELETE")} == {404}
    theirs = rival.add_group("ops")
    assert rival.set(theirs, members=[{"value": id_of(ann)}]).status_code == 400
    assert [one["userName"] for one in rival.get("Users")["Resources"]] == ["boss@example.com"]


def test_oktas_life_of_a_user(scim):
    name = "Test.User@okta.local"
    assert scim.found("Users", f'userName eq "{name}"', startIndex=1, count=100) == []
    emails = [{"primary": True, "value": name, "type": "work"}]
    more = {"emails": emails, "externalId": "00uj", "groups": [], "password": "1mz050nq"}
    path = scim.add(name, active=True, **more)
    (stored,) = scim.found("Users", f'USERNAME eq "{name.upper()}"')
    assert (stored["userName"], stored["emails"], stored["active"]) == (name, emails, True)
    assert not User.objects.get(email=name.lower()).has_usable_password()
    assert "1mz050nq" not in repr([stored, *DirectoryUser.objects.values()])
    again = scim.send("POST", "Users", {"schemas": [USER], "userName": name.lower()})
    assert (again.status_code, again.json()["scimType"]) == (409, "uniqueness")
    assert scim.send("PUT", path, stored | {"title": "SRE"}).json()["title"] == "SRE"
    assert scim.set(path, active=False).json()["active"] is False
    assert scim.send("PUT", path, {"userName": name}).json()["active"] is False
    assert scim.send("PUT", path, stored).json()["active"] is True
    assert scim.send("PUT", path, stored | {"active": False}).status_code == 200
    assert not Member.objects.filter(user__email=name.lower()).exists()


def test_entras_patches_of_a_user(scim):
    boss = id_of(scim.add("boss@example.com"))
    path = scim.add("ann@example.com", roles=[], **{ENTERPRISE: {"manager": {"value": "0"}}})
    answer = scim.patch(
        path,
        {"op": "Replace", "path": 'emails[type eq "work"].value', "value": "a@example.com"},
        {"op": "Add", "path": "nickName", "value": "Babs"},
        {"op": "Add", "path": f"{ENTERPRISE}:manager", "value": boss},
        {"op": "Replace", "path": "externalId", "value": "Eqpj"},
        {"op": "replace", "value": {"name.givenName": "K", f"{ENTERPRISE}:employeeNumber": "7"}},
        {"op": "Add", "path": "urn:ietf:params:scim:schemas:extension:x:2.0:User:a", "value": "b"},
        {"op": "Replace", "path": "active", "value": "False"},
    )
    assert answer.status_code == 200, answer.text
    now = scim.get(path)
    assert (now["active"], now["nickName"], now["name"]) == (False, "Babs", {"givenName": "K"})
    assert now[ENTERPRISE] == {"employeeNumber": "7", "manager": {"value": boss}}
    assert now["schemas"] == [USER, ENTERPRISE]
    for filter in (
        'externalId eq "Eqpj"',
        'emails[type eq "work"].value eq "a@example.com"',
        f'id eq "{id_of(path)}" and manager eq "{boss}"',
        'active eq false or userName eq "nobody"',
    ):
        assert scim.found("Users", filter) == [now]
    assert scim.found("Users", 'externalId eq "eqpj"') == []
    listed = {"op": "Add", "path": "manager", "value": [{"value": "9"}]}
    assert scim.patch(path, listed).json()[ENTERPRISE]["manager"] == {"value": "9"}
    emptied = {"op": "Replace", "path": f"{ENTERPRISE}:manager", "value": ""}
    assert "manager" not in scim.patch(path, emptied).json()[ENTERPRISE]
    assert scim.patch(path, {"op": "Replace", "path": "active", "value": "True"}).json()["active"]


def test_both_dialects_change_a_groups_members(scim):
    ann, bob, cy = (scim.add(f"{name}@example.com") for name in ("ann", "bob", "cy"))
    group = scim.add_group("Ops", ann)
    added = [{"$ref": None, "value": id_of(bob)}, {"value": id_of(cy), "display": "cy"}]
    for _ in range(2):
        assert (
            scim.patch(group, {"op": "Add", "path": "members", "value": added}).status_code == 204
        )
    assert members(scim, group) == [ann, bob, cy]
    assert [one["display"] for one in scim.get(bob)["groups"]] == ["Ops"]
    assert scim.found("Groups", f'id eq "{id_of(group)}" and members eq "{id_of(bob)}"')
    scim.patch(group, {"op": "Remove", "path": "members", "value": added[:1]})
    scim.patch(group, {"op": "remove", "path": f'members[value eq "{id_of(cy)}"]'})
    assert members(scim, group) == [ann]
    assert scim.set(group, id=id_of(group), displayName="On call").status_code == 204
    (found,) = scim.found("Groups", 'displayName eq "on call"', excludedAttributes="members")
    assert "members" not in found and members(scim, group) == [ann]
    scim.patch(group, {"op": "replace", "path": "members", "value": added})
    assert members(scim, group) == [bob, cy]
    scim.send("PUT", group, {"schemas": [GROUP], "displayName": "On call", "members": []})
    assert members(scim, group) == []
    assert scim.send("POST", "Groups", {"displayName": "ON CALL"}).status_code == 409
    assert [scim.send("DELETE", group).status_code for _ in range(2)] == [204, 404]


@pytest.mark.parametrize("filter", [{}, {"filter": "userName pr"}])
def test_pages_cover_everyone_once(scim, filter):
    for number in range(4):
        scim.add(f"p{number}@example.com")
    pages = [scim.get("Users", startIndex=start, count=2, **filter) for start in (1, 3, 5)]
    assert [(page["totalResults"], page["itemsPerPage"]) for page in pages] == [
        (5, 2),
        (5, 2),
        (5, 1),
    ]
    assert len({one["id"] for page in pages for one in page["Resources"]}) == 5
    assert scim.get("Users", count=0, **filter)["totalResults"] == 5
    assert scim.get("/Users/", startIndex=0, count=1, **filter)["startIndex"] == 1


@pytest.mark.parametrize(
    "body",
    [
        "",
        "{",
        "[]",
        "[" * 5000 + "]" * 5000,
        {},
        {"userName": " "},
        {"userName": "two words@example.com"},
        {"userName": "a" * 300 + "@example.com"},
        {"userName": "a@example.com", "title": "\0"},
        {"userName": "a@example.com", "title": "\ud800"},
        {"userName": "a@example.com", "title": "x" * 40_000},
        {"userName": "a@example.com", "externalId": "x" * 3000},
        {"userName": "a@example.com", "active": "perhaps"},
    ],
    ids=lambda body: ascii(body)[:50],
)
def test_a_bad_user_is_refused_and_nothing_is_kept(scim, body):
    before = Record.objects.count()
    answer = scim.send("POST", "Users", body)
    assert (answer.status_code, answer.json()["status"]) == (400, "400")
    assert (DirectoryUser.objects.count(), Record.objects.count()) == (0, before)


@pytest.mark.parametrize("filter", ["userName eq", 'nope eq "a"', "(" * 3000, "(" * 900 + "id pr"])
def test_a_bad_filter_is_refused(scim, filter):
    assert scim.client.get(scim.url + "Users", {"filter": filter}).status_code == 400


def test_odd_text_finds_nothing(scim):
    assert scim.found("Users", r'userName eq "\u0000"') == []
    assert scim.send("GET", "Users/%00").status_code == 404
    assert scim.send("POST", "Users", '\ufeff{"userName": "a@example.com"}').status_code == 201
