"""Roles are not all: whose set or finding it is, and whether one is frozen, count too."""

from approvals.holds import freezes
from audit.models import Finding
from policies.models import StoredSet
from policies.sets import drafts, publishing
from tests.support.routes import AUDIENCES, CALLS

CHANGES = [call for call in CALLS if call.method != "GET"]


def served(world, calls, who):
    return {str(call) for call in calls if call.send(world, who).status_code < 400}


def test_no_route_lets_a_teams_admin_change_the_organizations_unassigned_set(world):
    stored, other = StoredSet.objects.get(name="house"), world.people["other admin"]
    publishing.unassign(stored, world.developer.team, actor=world.owner)
    calls = [
        call
        for call in CHANGES
        if "$set" in call.address or "house" in call.body.values()
        if not any(word in call.address for word in ("/teams", "replays", "/try", "playground"))
    ]
    assert len(served(world, calls, "org admin")) > 10
    assert served(world, calls, "admin") == served(world, calls, "other admin") == set()
    publishing.assign(stored, other.team, actor=other)
    assert served(world, calls, "other admin") == set()
    publishing.assign(stored, other.team, actor=world.owner)
    assert served(world, calls, "other admin")


def test_a_teams_own_draft_is_not_another_teams(world):
    stored = drafts.create_set(world.owner.organization, "name: new", actor=world.people["admin"])
    editors = {
        name for name in AUDIENCES["members"] if publishing.can_edit(stored, world.people[name])
    }
    assert editors == AUDIENCES["admins"]


def test_a_frozen_person_can_stop_things_but_let_nothing_through(world):
    calls = [call for call in CHANGES if "org admin" in AUDIENCES[call.audience]]
    before = served(world, calls, "org admin")
    frozen = world.people["org admin"]
    freezes.freeze("person", frozen.email, "Why.", actor=world.owner)
    lost = " ".join(before - served(world, calls, "org admin"))
    for word in ("approve", "lift", "$finding", "$report", "$exception", "publish", "baseline"):
        assert word in lost
    assert "reject" not in lost
    browser = world.browser("org admin")
    for thing in ("approval", "exception", "finding", "report"):
        page = browser.get(f"/orgs/acme/{thing}s/{world.names[thing]}")
        assert "There is a freeze on you" in page.text, thing


def test_only_an_owner_closes_a_finding_about_themselves(world):
    calls = [call for call in CHANGES if "$finding" in call.address]
    for who in ("reviewer", "org admin", "owner"):
        Finding.objects.update(person_id=world.people[who].user_id)
        assert len(served(world, calls, who)) == (2 if who == "owner" else 0)
        page = world.browser(who).get(f"/orgs/acme/findings/{world.names['finding']}")
        assert ('value="dismissed"' in page.text) == (who == "owner")
