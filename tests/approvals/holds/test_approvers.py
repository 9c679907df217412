"""Approver groups, routing by rule, and escalation."""

from datetime import timedelta

import msgspec
import pytest
from django.utils import timezone

from approvals.decision.demands import Demand
from approvals.holds import escalation, freezes
from approvals.holds.models import Approval, Delivery
from approvals.holds.notifications.channels import add_channel
from approvals.holds.reviews import reject
from audit.models import Record
from frontend.overview.waiting import waiting_for
from policies.engine.rules import PolicyError, load_policy_set
from policies.sets.approvers import approver_flaws
from policies.tenants.access import reloaded
from policies.tenants.enrolment import enrol
from policies.tenants.groups import set_groups
from policies.tenants.models import Role
from tests.support.hooks import bash, decision

API, PAGES = "/api/v1/orgs/acme", "/orgs/acme"
RULES = """name: house
rules:
  - {id: deploys, effect: review, reason: Look., match: {command: deploy}}
  - {id: solo, effect: review, reason: Think., self_approval: true, match: {command: tidy}}
  - id: prod.rollback
    effect: review
    reason: On-call decides.
    approvers: ["Group:On-Call"]
    escalate_after: 3
    escalate_to: [group:managers]
    match: {command: rollback}
"""


@pytest.fixture
def house(publish, settings):
    settings.HOOKGATE_SENDS_EMAIL = True
    return publish(RULES)


def person(name, *groups, role=Role.DEVELOPER, org="acme"):
    set_groups(member := enrol(org, "sre", f"{name}@example.com", role, org_wide=True), groups)
    return member


def asked(gate, command):
    assert decision(gate.post(bash(command))) == "deny"
    return Approval.objects.latest("id")


def after(minutes):
    for one in Approval.objects.exclude(escalates_at=None):
        one.escalates_at -= timedelta(minutes=minutes)
        one.save()
    escalation.sweep()


def told():
    rows = Delivery.objects.order_by("id")
    return [(one.channel.name, one.notice["event"]) for one in rows]


def test_a_groups_member_sees_and_decides_its_call_and_nothing_else(gate, api_as, client):
    other, ours = asked(gate, "deploy prod"), asked(gate, "rollback web")
    record = gate.record(gate.post(bash("echo private-step")))
    api = api_as(member := person("pager", "ON-CALL"))
    assert [one["id"] for one in api.get(f"{API}/approvals").json()["results"]] == [str(ours.id)]
    assert waiting_for(member).approvals == 1
    assert api.get(f"{API}/decisions").json()["results"] == []
    for path in (f"approvals/{other.id}", f"decisions/{record.id}"):
        assert api.get(f"{API}/{path}").status_code == 404
    for step in ("approve", "reject", "allow-session"):
        assert api.post(f"{API}/approvals/{other.id}/{step}").status_code == 403

    client.force_login(member.user)
    inbox = client.get(f"{PAGES}/approvals").text
    assert "rollback web" in inbox and "deploy prod" not in inbox
    page = client.get(f"{PAGES}/approvals/{ours.id}").text
    assert "Approve once" in page and "deploy prod" not in page and "Nothing came" not in page
    assert api.post(f"{API}/approvals/{ours.id}/approve").json()["state"] == "approved"
    assert decision(gate.post(bash("rollback web"))) == "pass"
    again = asked(gate, "rollback web")
    assert api.post(f"{API}/approvals/{again.id}/reject").json()["state"] == "rejected"


def test_who_a_group_does_not_let_approve(gate, api_as, owner, dev, reviewer):
    url = f"{API}/approvals/{asked(gate, 'rollback web').id}"
    set_groups(dev, ["on-call"])
    frozen, former = person("frozen", "on-call"), person("former", "on-call")
    freezes.freeze("person", frozen.email, "Lost laptop.", actor=owner)
    set_groups(former, [])
    auditor = person("auditor", "on-call", role=Role.AUDITOR)
    for member in (dev, frozen, former, auditor, reviewer, person("boss", "managers")):
        assert api_as(member).post(f"{url}/approve").status_code == 403, member
    assert api_as(former).get(url).status_code == 404
    rival = api_as(person("rival", "on-call", org="rival"))
    assert rival.get("/api/v1/orgs/rival/approvals").json()["results"] == []


def test_channels_route_by_rule_and_email_reaches_the_group(gate, owner):
    person("pager", "on-call")
    add_channel("email", name="prod", rules=["prod.*"], actor=owner)
    add_channel("email", name="rest", rules=["deploys"], actor=owner)
    asked(gate, "rollback web")
    assert told() == [("prod", "approval.requested")]
    assert Delivery.objects.get().notice["deciders"] == ["pager@example.com"]


def test_an_unanswered_request_escalates_once_to_a_channel_and_a_group(gate, owner, api_as, client):
    add_channel("email", name="late", topics=["escalation"], rules=["prod.*"], actor=owner)
    add_channel("email", name="other", topics=["escalation"], rules=["x"], actor=owner)
    api = api_as(boss := person("boss", "managers"))
    url = f"approvals/{asked(gate, 'rollback web').id}"
    after(2)
    assert told() == [] and api.get(f"{API}/{url}").status_code == 404
    after(1)
    after(60)
    assert told() == [("late", "approval.escalated")]
    assert Delivery.objects.get().notice["deciders"] == ["boss@example.com"]
    assert Record.objects.get(event="approval.escalated").person == "Hookgate"
    assert api.get(f"{API}/{url}").json()["escalated_at"]
    assert waiting_for(reloaded(boss)).approvals == 1
    client.force_login(boss.user)
    assert "<dt>Escalated</dt>" in client.get(f"{PAGES}/{url}").text
    assert api.post(f"{API}/{url}/approve").json()["state"] == "approved"
    assert decision(gate.post(bash("rollback web"))) == "pass"


def test_what_does_not_escalate(gate, owner, reviewer):
    asked(gate, "deploy with nobody to tell")
    after(10)
    add_channel("email", name="late", topics=["escalation"], actor=owner)
    reject(asked(gate, "deploy refused"), actor=reviewer)
    asked(gate, "tidy")
    Approval.objects.filter(pk=asked(gate, "deploy old").pk).update(expires_at=timezone.now())
    unanswered = asked(gate, "deploy prod")
    after(9)
    assert told() == []
    after(1)
    assert list(Approval.objects.exclude(escalated_at=None)) == [unanswered]


def test_a_flood_of_requests_is_not_a_flood_of_escalations(gate, owner, monkeypatch):
    monkeypatch.setattr("approvals.holds.notifications.announcements.BURST", 2)
    add_channel("email", name="late", topics=["escalation"], actor=owner)
    for number in range(4):
        asked(gate, f"rollback {number}")
    after(3)
    assert len(told()) == 2 and not Approval.objects.filter(escalated_at=None).exists()


def test_the_check_warns_of_a_group_that_cannot_approve(owner):
    def flaws(source=RULES):
        found = approver_flaws(load_policy_set(source), owner.organization, [owner.team])
        return " ".join(map(str, found))

    person("auditor", "on-call", role=Role.AUDITOR)
    assert "group:on-call cannot approve" in flaws() and "group:managers cannot" in flaws()
    person("pager", "On-call", "managers")
    assert flaws() == ""
    assert "too few people" in flaws(RULES + "    approvals: 2\n")


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("approvers: [group: on-call]", "with no space"),
        ('approvers: ["group: "]', "Name the group"),
        ("escalate_to: [managers]", "group:on-call"),
        *((f"escalate_after: {bad}", "whole number") for bad in ("0", "181", "5m", "1.5", "²")),
    ],
)
def test_bad_terms_are_refused(line, problem):
    rule = f"{{id: a, effect: review, reason: R., match: {{command: x}}, {line}}}"
    with pytest.raises(PolicyError, match=problem):
        load_policy_set(f"name: x\nrules: [{rule}]")


def test_a_demand_without_escalation_is_stored_and_keyed_as_it_was():
    stored = b'{"rule":"a","approvers":[],"approvals":1,"self_approval":false}'
    assert msgspec.json.encode(Demand("a")) == stored
