"""The directory's groups: in rules, and as teams and roles."""

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from audit.models import Record
from policies.sets import publishing
from policies.tenants.enrolment import enrol
from policies.tenants.membership import standing_of
from policies.tenants.models import Member, Role
from tests.support.hooks import bash, decision

API = "/api/v1/orgs/acme/directory"
ROWS = [
    {"group": "Leads", "team": "data", "role": "admin"},
    {"group": "on-call", "team": "ops", "role": "reviewer"},
]
RULE = """
name: company
rules:
  - {id: no-changes, effect: deny, match: {action: change}, when: '"contractors" in person.groups'}
"""


def standing(email="ann@example.com"):
    found = standing_of(Member.objects.get(user__email=email))
    return found["team"], found["team_roles"], found.get("groups", [])


@pytest.fixture
def put(owner, api_as):
    for team in ("data", "ops"):
        owner.organization.teams.create(slug=team)
    return lambda rows: api_as(owner).put(API, {"mappings": rows}, format="json")


def test_a_rule_names_a_group(gate, scim, owner):
    def answer():
        gate.catch_up()
        return decision(gate.post(bash("kubectl apply -f app.yaml")))

    stored = publishing.save_draft(owner.organization, RULE, actor=owner)
    publishing.publish(stored, actor=owner)
    publishing.assign(stored, owner.team, actor=owner)
    assert answer() == "pass"
    group = scim.add_group("Contractors", f"Users/{owner.id}")
    assert answer() == "deny"
    scim.send("DELETE", group)
    assert answer() == "pass"


def test_people_follow_groups_and_mappings(scim, put):
    ann = scim.add("ann@example.com")
    scim.add_group("On-Call", ann)
    assert standing() == ("web", {}, ["On-Call"])
    assert put(ROWS).data["mappings"] == ROWS
    assert standing() == ("ops", {"ops": "reviewer"}, ["On-Call"])
    leads = scim.add_group("leads", ann)
    scim.set(leads, displayName="Heads")
    both = ("data", {"ops": "reviewer", "data": "admin"}, ["Heads", "On-Call"])
    assert standing() == both
    scim.set(ann, active=False)
    scim.set(ann, active=True)
    assert standing() == both
    scim.patch(leads, {"op": "remove", "path": "members"})
    assert standing() == ("ops", {"ops": "reviewer"}, ["On-Call"])
    put([])
    assert standing() == ("web", {}, ["On-Call"])


def test_what_an_admin_gave_stays_and_the_directorys_groups_are_its_own(scim, put, owner, api_as):
    put(ROWS)
    ann = enrol("acme", "data", "ann@example.com", Role.REVIEWER)
    scim.add_group("on-call", f"Users/{ann.id}")
    assert standing() == ("ops", {"data": "reviewer", "ops": "reviewer"}, ["on-call"])
    person, api = f"/api/v1/orgs/acme/people/{ann.id}", api_as(owner)
    assert "directory" in api.patch(person, {"groups": []}, format="json").data["detail"]
    assert api.patch(person, {"groups": ["on-call", "eu"]}, format="json").status_code == 200


def test_a_group_takes_no_query_for_each_of_its_people(scim, put):
    """Its change holds the lock for which a deactivation waits."""
    put(ROWS)
    people = [scim.add(f"p{number}@example.com") for number in range(12)]

    def queries(some):
        with CaptureQueriesContext(connection) as made:
            group = scim.add_group("leads", *some)
            assert standing("p0@example.com") == ("data", {"data": "admin"}, ["leads"])
            scim.send("DELETE", group)
        return len(made)

    assert queries(people) < queries(people[:2]) + 5
    assert standing("p11@example.com") == ("web", {}, [])
    assert Record.objects.filter(event="member.updated").count() == 2 * (2 + 12)


def test_changes_to_members_count_in_their_order(scim):
    a, b, c, d = (scim.add(f"{name}@example.com").removeprefix("Users/") for name in "abcd")
    group = scim.add_group("ops", f"Users/{a}", f"Users/{b}")
    answer = scim.patch(
        group,
        *({"op": "Add", "path": "members", "value": [{"value": id}]} for id in (c, d, a)),
        {"op": "Remove", "path": "members", "value": [{"$ref": None, "value": a}, {"value": d}]},
        {"op": "remove", "path": f'members[value eq "{b}"]'},
        {"op": "replace", "path": "displayName", "value": "sre"},
        {"op": "add", "path": "members", "value": [{"value": a}]},
    )
    assert answer.status_code == 204
    assert [standing(f"{name}@example.com")[2] for name in "abcd"] == [["sre"], [], ["sre"], []]


@pytest.mark.parametrize("bad", [{"role": "owner"}, {"team": "none"}, {"group": "a\nb"}])
def test_a_bad_mapping_changes_nothing(put, owner, api_as, bad):
    put(ROWS)
    assert put([ROWS[0] | bad]).status_code == 400
    assert api_as(owner).get(API).data["mappings"] == ROWS


def test_the_page_saves_rows_and_a_stale_one_is_refused(scim, put, owner):
    scim.add_group("<b>leads</b>", scim.add("ann@example.com"))
    browser, page = Client(), "/orgs/acme/people/directory"
    browser.force_login(owner.user)
    form = {"form-TOTAL_FORMS": 1, "form-INITIAL_FORMS": 0, "initial-rows": ""}
    form |= {"form-0-group": "<b>leads</b>", "form-0-team": "data", "form-0-role": "admin"}
    text = browser.post(page, form, follow=True).text
    assert "admin in data" in text and "<b>leads" not in text
    assert browser.post(page, form | {"form-0-team": "ops"}).status_code == 409
    assert standing()[:2] == ("data", {"data": "admin"})
