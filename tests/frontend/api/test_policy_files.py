import pytest

from audit.models import Record
from policies.models import StoredSet
from policies.replay import runs
from policies.replay.models import Replay
from policies.sets import publishing

FILE = "name: first\nrules:\n  - {id: no-deploy, effect: deny, match: {command: make deploy}}\n"


@pytest.fixture
def send(owner, api_as):
    client = api_as(owner)

    def post(action, source=FILE, **more):
        body = {"source": source, "teams": [owner.team.slug], **more}
        return client.post(f"/api/v1/orgs/acme/policy-sets/{action}", body, format="json")

    return post


def stored():
    return list(StoredSet.objects.values()), Record.objects.count()


def test_a_plan_says_what_apply_then_does_and_changes_nothing(send, owner):
    send("apply")
    publishing.save_draft(owner.organization, FILE + "description: Mine.\n", actor=owner)
    before, stricter = stored(), FILE.replace("make deploy", "make")
    plan = send("plan", stricter, dry_run=True).json()
    assert stored() == before
    assert plan["diff"].startswith("--- first@1\n+++ first@2\n")
    assert plan["applied"] == send("apply", stricter, dry_run=True).json()


def test_a_repeat_changes_nothing_whatever_its_line_ends_and_the_draft_hold(send, owner):
    assert send("apply").json()["changed"]
    publishing.save_draft(owner.organization, FILE + "description: Mine.\n", actor=owner)
    before, windows = stored(), "\ufeff" + FILE.replace("\n", "\r\n")
    assert not send("apply", windows).json()["changed"]
    plan = send("plan", windows).json()
    assert (plan["diff"], plan["replay"], stored()) == ("", None, before)


def test_a_refused_assignment_publishes_nothing(send):
    assert send("apply", baseline=True, dry_run=True).status_code == 400
    assert not StoredSet.objects.exists()


def test_a_draft_is_on_the_trail(send, owner):
    send("apply", teams=[], draft=True)
    assert Record.objects.get(event="policy.drafted").person == owner.email


def test_plans_run_side_by_side_up_to_a_limit_and_list_no_calls(send, owner, api_as):
    ids = [send("plan").json()["replay"]["id"] for _ in range(runs.MOST_PLANS + 1)]
    assert str(Replay.objects.exclude(state="running").get().id) == ids[0]
    assert api_as(owner).get(f"/api/v1/orgs/acme/replays/{ids[1]}/results").status_code == 404
