import re

from approvals.holds import reviews
from approvals.holds.models import Approval
from audit.models import Finding
from frontend.overview.waiting import Counts, waiting_for


def counts(world, *people):
    return [waiting_for(world.people[who]).approvals for who in people]


def test_each_person_is_shown_what_they_can_decide(world, django_assert_max_num_queries):
    findings = Finding.objects.filter(state="open").count()
    for who in ("owner", "org reviewer", "reviewer"):
        with django_assert_max_num_queries(5):
            assert waiting_for(world.people[who]) == Counts(1, 1, 1, findings)
    for who in ("developer", "peer", "other admin", "stranger"):
        assert waiting_for(world.people[who]) == Counts(0)
    page = world.browser("reviewer").get("/orgs/acme/approvals").text
    shown = dict(re.findall(r'id="([\w-]+)" class="waiting"[^>]*>(\d*)', page))
    assert shown == {"button-inbox": "3", "menu-inbox": "3", "menu-findings": str(findings)} | {
        f"tab-{name}": "1" for name in ("approvals", "exceptions", "reports")
    }


def test_a_held_call_counts_for_those_whose_approval_it_still_needs(world):
    held = Approval.objects.filter(pk=world.names["approval"])
    (demand,) = held.get().demands
    held.update(demands=[demand | {"approvers": ["role:admin"], "self_approval": True}])
    assert counts(world, "reviewer", "admin", "developer") == [0, 1, 1]
    held.update(demands=[demand | {"approvals": 2}])
    reviews.approve(held.get(), actor=world.people["admin"], in_browser=True)
    assert counts(world, "reviewer", "admin", "developer") == [1, 0, 0]
