"""What pages, the API and notices say of a request is what the gate would do with it."""

import re
from datetime import timedelta

import pytest
from django.utils import timezone

from approvals.holds import exceptions
from approvals.holds.common import AlreadyDecided
from approvals.holds.models import Approval, RuleException
from approvals.holds.notifications.announcements import as_of_now
from approvals.holds.notifications.notices import Notice
from approvals.holds.reviews import approve, withdraw
from policies.sets import publishing
from policies.tenants.enrolment import enrol
from policies.tenants.membership import remove_member
from policies.tenants.models import Role
from policies.tenants.tokens import issue_token
from tests.support.hooks import bash, decision
from tests.support.programs import eventually

API = "/api/v1/orgs/acme"


@pytest.fixture
def shown(client, owner, api_as):
    """A request in the API, the badge on its page, and that page. Its list has the badge too."""
    api = api_as(owner)
    client.force_login(owner.user)

    def shown(request):
        section = "approvals" if isinstance(request, Approval) else "exceptions"
        page = client.get(f"/orgs/acme/{section}/{request.id}").text
        badge = re.search(r'<h1>\s*(<span class="badge [\w-]+">)([\w ]+)', page)
        assert badge[1] in client.get(f"/orgs/acme/{section}").text
        return api.get(f"{API}/{section}/{request.id}").json(), badge[2], page

    return shown


def asked(gate, command):
    gate.post(bash(command))
    return Approval.objects.get(summary=command, live=True)


def excepted(dev, reviewer, command, **terms):
    exception = exceptions.ask_for_exception("banned", "Why", command=command, **terms, actor=dev)
    exceptions.grant(exception, actor=reviewer)
    return exception


def test_an_approval_reads_approved_only_if_it_can_be_used_or_was(gate, reviewer, shown):
    used, taken_back, lapsed, undecided = (asked(gate, f"deploy {n}") for n in range(4))
    for one in (used, taken_back, lapsed):
        approve(one, actor=reviewer, in_browser=True)
    assert decision(gate.post(bash("deploy 0"))) == "pass"
    withdraw(taken_back, actor=reviewer)
    ago = timezone.now() - timedelta(seconds=1)
    Approval.objects.filter(pk__in=[lapsed.pk, undecided.pk]).update(expires_at=ago)
    for one, state, standing in (
        (used, "approved", "approved"),
        (taken_back, "approved", "withdrawn"),
        (lapsed, "approved", "unused"),
        (undecided, "pending", "expired"),
    ):
        given, badge, page = shown(one)
        assert (given["state"], given["standing"], badge) == (state, standing, standing)
        assert 'name="action"' not in page
    with pytest.raises(AlreadyDecided, match="already withdrawn"):
        approve(taken_back, actor=reviewer, in_browser=True)


def test_an_open_inbox_learns_of_a_withdrawal(gate, reviewer, client):
    approval = approve(asked(gate, "deploy a"), actor=reviewer, in_browser=True)
    client.force_login(reviewer.user)
    poll = re.search(r'hx-get="(.*?)"', client.get("/orgs/acme/approvals").text)[1]
    withdraw(approval, actor=reviewer)
    assert (
        "withdrawn" in client.get(f"/orgs/acme/approvals{poll}", headers={"HX-Request": "1"}).text
    )


def test_an_agent_waits_until_the_last_identical_call_has_gone(gate, shown):
    first, last = (gate.hold(bash("deploy prod")) for _ in range(2))
    eventually(lambda: gate.app.room.held == 2)
    approval = Approval.objects.get()
    first.cancel()
    eventually(lambda: Approval.objects.get().waiters == 1)
    assert shown(approval)[0]["agent_waiting"]
    last.cancel()
    eventually(lambda: not Approval.objects.get().agent_waiting)
    assert "The agent has moved on" in shown(approval)[2]
    again = gate.hold(bash("deploy prod"))
    eventually(lambda: Approval.objects.get().agent_waiting)
    again.cancel()


def test_a_leavers_requests_end_and_are_gone_if_they_come_back(
    gate, dev, reviewer, owner, shown, api_as
):
    pending, approved = asked(gate, "deploy a"), asked(gate, "deploy b")
    approve(approved, "", 60, actor=reviewer, in_browser=True)
    wish = exceptions.ask_for_exception("banned", "Why", command="wipe a", actor=dev)
    own, teams = (
        excepted(dev, reviewer, "wipe b"),
        excepted(dev, reviewer, "wipe c", whole_team=True),
    )
    remove_member(dev, actor=owner)
    badges = [shown(one)[1] for one in (pending, approved, wish, own, teams)]
    assert badges == ["cancelled", "cancelled", "revoked", "revoked", "active"]
    api = api_as(reviewer)
    assert api.post(f"{API}/approvals/{pending.id}/approve").status_code == 409
    assert api.post(f"{API}/exceptions/{wish.id}/approve").status_code == 409

    back = enrol("acme", "web", dev.email, Role.DEVELOPER)
    gate.token = issue_token(back, "hook", "laptop", actor=back)[1]
    answers = [decision(gate.post(bash(one))) for one in ("deploy b", "wipe b", "wipe c")]
    assert [answer == "deny" for answer in answers] == [True, True, False]


def test_a_request_that_outlived_its_person_can_only_be_refused(gate, dev, reviewer):
    approval = asked(gate, "deploy a")
    wish = exceptions.ask_for_exception("banned", "Why", actor=dev)
    dev.delete()
    with pytest.raises(AlreadyDecided, match="has left"):
        approve(approval, actor=reviewer, in_browser=True)
    with pytest.raises(AlreadyDecided, match="has left"):
        exceptions.grant(wish, actor=reviewer)
    exceptions.refuse(wish, actor=reviewer)


def test_only_an_exception_in_force_lasts(gate, dev, reviewer, shown):
    active, revoked, expired = (excepted(dev, reviewer, f"wipe {n}") for n in range(3))
    once = excepted(dev, reviewer, "wipe once", max_uses=1)
    gate.catch_up()
    gate.post(bash("wipe once"))
    exceptions.revoke(revoked, actor=reviewer)
    RuleException.objects.filter(pk=expired.pk).update(expires_at=timezone.now())
    assert "Lasts" in shown(active)[2]
    for one, standing in ((revoked, "revoked"), (expired, "expired"), (once, "used up")):
        given, badge, page = shown(one)
        assert badge == standing and "Lasts" not in page and "Ended" in page
        assert (given["ends_at"] < given["expires_at"]) == (standing != "expired")


def test_a_later_lock_shows_an_exception_as_suspended(gate, dev, reviewer, owner, shown):
    rule = "git.skip-hooks"
    exception = exceptions.ask_for_exception(rule, "Why", actor=dev)
    exceptions.grant(exception, actor=reviewer)
    assert shown(exception)[1] == "active"
    locks = publishing.save_draft(owner.organization, f"name: locks\nlock: [{rule}]\n", actor=owner)
    publishing.publish(locks, actor=owner)
    publishing.set_baseline(locks, True, actor=owner)
    gate.catch_up()
    assert decision(gate.post(bash("git commit --no-verify"))) == "deny"
    given, badge, _ = shown(exception)
    assert (badge, given["suspended_for"]) == ("suspended", [rule])


def test_a_late_notice_says_that_its_request_is_over(gate, reviewer):
    approval = asked(gate, "deploy a")
    notice = Notice("approval.requested", str(approval.id), "A call is waiting", {}, "")
    assert as_of_now(notice, approval.organization_id) == notice
    approve(approval, actor=reviewer, in_browser=True)
    late = as_of_now(notice, approval.organization_id)
    assert "waiting" not in late.title and late.facts == {"Now": "approved"}


def test_the_account_page_names_a_team_role(client, reviewer):
    client.force_login(reviewer.user)
    page = client.get("/account").text
    assert "reviewer of web" in page and "developer" not in page
