"""Allowing one rule for one session."""

from datetime import timedelta

import pytest
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import connection
from django.utils import timezone

from approvals.holds import exceptions, freezes
from approvals.holds.allowances import allow
from approvals.holds.models import Approval, RuleException, Vote
from approvals.holds.reviews import approve
from audit.models import Record
from policies.sets import publishing
from policies.tenants.enrolment import enrol
from policies.tenants.groups import set_groups
from policies.tenants.models import Role
from policies.tenants.tokens import issue_token
from tests.approvals.holds.conftest import RULES
from tests.support.hooks import bash, decision, told
from tests.support.programs import eventually

API = "/api/v1/orgs/acme"


def call(command, session="s1"):
    return bash(command) | {"session_id": session}


def asked(gate, command, session="s1"):
    assert decision(gate.post(call(command, session))) == "deny"
    return Approval.objects.latest("id")


def allowed(approval, member, *more, in_browser=False):
    return allow(approval, *more, actor=member, in_browser=in_browser)


def verdict_on(gate, command, session="s1"):
    gate.catch_up()
    return decision(gate.post(call(command, session)))


def test_it_releases_the_sessions_waiting_calls_and_no_others(gate, reviewer):
    commands = ("deploy a", "deploy b", "deploy c", "deploy d && launch")
    first, *others, mixed = (gate.hold(call(one)) for one in commands)
    elsewhere = gate.hold(call("deploy e", "s2"))
    eventually(lambda: gate.app.room.held == 5)
    allowance = allowed(Approval.objects.get(summary="deploy a"), reviewer, "Go on.", 5)
    assert "Go on." in told(first.result(30))["additionalContext"]
    assert [one.result(30).json() for one in others] == [{}, {}]
    record = gate.record(others[0].result())
    assert record.content["approval"]["state"] == "allowed"
    assert record.content["exceptions"] == [str(allowance.id)]
    assert {one.summary: one.standing for one in Approval.objects.all()} == {
        "deploy a": "approved",
        "deploy b": "allowed",
        "deploy c": "allowed",
        "deploy d && launch": "pending",
        "deploy e": "pending",
    }
    assert not mixed.done() and not elsewhere.done()
    assert timedelta(minutes=4) < allowance.expires_at - timezone.now() <= timedelta(minutes=5)
    granted = Record.objects.get(event="exception.approved")
    assert (granted.person, granted.session) == (reviewer.email, "s1")
    assert verdict_on(gate, "deploy f") == "pass"
    assert verdict_on(gate, "deploy b", "s2") == "deny"


def test_it_covers_one_rule_session_and_person_until_it_ends(gate, reviewer):
    allowance = allowed(asked(gate, "deploy a"), reviewer)
    assert [verdict_on(gate, one) for one in ("deploy a", "deploy b")] == ["pass", "pass"]
    assert [verdict_on(gate, one) for one in ("launch", "deploy && wipe")] == ["deny", "deny"]
    assert [verdict_on(gate, "deploy a", one) for one in ("s2", "")] == ["deny", "deny"]
    ours, gate.token = gate.token, issue_token(reviewer, "hook", "laptop", actor=reviewer)[1]
    assert verdict_on(gate, "deploy a") == "deny"
    gate.token = ours
    assert RuleException.objects.get().uses == 2
    reviewer.organization.announce_change()
    RuleException.objects.filter(pk=allowance.pk).update(expires_at=timezone.now())
    assert verdict_on(gate, "deploy a") == "deny"


def test_a_group_allows_and_revokes_by_api_and_sees_no_other_exception(gate, publish, dev, api_as):
    publish(RULES.replace("second@example.com", "group:on-call"))
    set_groups(member := enrol("acme", "sre", "pager@example.com", Role.DEVELOPER), ["on-call"])
    exceptions.ask_for_exception("banned", "Please.", actor=dev)
    gate.catch_up()
    api, url = api_as(member), f"{API}/approvals/{asked(gate, 'rotate a').id}/allow-session"
    for bad in ({"minutes": 0}, {"minutes": 61}, {"rule": "banned"}, {"hours": 1}):
        assert api.post(url, bad, format="json").status_code == 400
    assert not Vote.objects.exists()
    (id,) = api.post(url, {"rule": " Named", "minutes": 5}, format="json").json()["allowances"]
    assert api.post(url).status_code == 409
    (row,) = api.get(f"{API}/exceptions").json()["results"]
    assert (row["id"], row["session"], row["standing"], row["path"]) == (id, "s1", "active", "")
    assert verdict_on(gate, "rotate b") == "pass"
    assert api.post(f"{API}/exceptions/{id}/revoke").json()["standing"] == "revoked"
    assert [verdict_on(gate, one) for one in ("rotate a", "rotate b")] == ["deny", "deny"]


def test_it_needs_as_many_people_as_the_rule_and_the_shortest_time_wins(gate, reviewer, second):
    approve(once := asked(gate, "launch a"), actor=reviewer, in_browser=False)
    assert allowed(once, second) is None
    assert [verdict_on(gate, one) for one in ("launch a", "launch b")] == ["pass", "deny"]
    assert allowed(both := asked(gate, "launch b"), reviewer, "", 5) is None
    assert verdict_on(gate, "launch b") == "deny"
    assert allowed(both, second, "", 60).expires_at <= timezone.now() + timedelta(minutes=5)
    assert verdict_on(gate, "launch c") == "pass"


def test_it_obeys_self_approval_and_freezes(gate, owner, dev, reviewer, second):
    for command, in_browser in (("deploy a", True), ("tidy a", False)):
        with pytest.raises(PermissionDenied):
            allowed(asked(gate, command), dev, in_browser=in_browser)
    assert allowed(asked(gate, "tidy a"), dev, in_browser=True)
    allowed(pair := asked(gate, "launch"), reviewer)
    freezes.freeze("person", reviewer.email, "Lost laptop.", actor=owner)
    assert allowed(pair, second) is None
    with pytest.raises(PermissionDenied, match="freeze"):
        allowed(asked(gate, "deploy b"), reviewer)
    assert verdict_on(gate, "tidy b") == "pass"
    freezes.freeze("session", "s1", "Stop.", actor=owner)
    assert verdict_on(gate, "tidy b") == "deny"


def test_a_lock_suspends_it_and_leaves_it_to_organization_admins(gate, owner, reviewer):
    allowance = allowed(asked(gate, "deploy a"), reviewer)
    source = "name: base\nrules:\n- {id: deploys, effect: review, reason: R., locked: true,"
    stored = publishing.save_draft(
        owner.organization, source + " match: {command: deploy}}", actor=owner
    )
    publishing.publish(stored, actor=owner)
    publishing.set_baseline(stored, True, actor=owner)
    assert verdict_on(gate, "deploy b") == "deny"
    assert exceptions.Suspensions().of(allowance) == ["deploys"]
    with pytest.raises(PermissionDenied, match="locked"):
        allowed(asked(gate, "deploy b"), reviewer)
    assert allowed(asked(gate, "deploy b"), owner).locked_too
    assert verdict_on(gate, "deploy c") == "pass"


@pytest.mark.parametrize("stricter", ["effect: deny", "effect: review\n    approvals: 2"])
def test_it_does_not_waive_a_rule_that_has_become_stricter(gate, publish, reviewer, stricter):
    earlier = asked(gate, "deploy a", "s2")
    allowance = allowed(asked(gate, "deploy b"), reviewer)
    publish(RULES.replace("effect: review", stricter, 1))
    assert verdict_on(gate, "deploy c") == "deny"
    assert exceptions.Suspensions().of(allowance) == ["deploys"]
    with pytest.raises(ValidationError, match="has changed"):
        allowed(earlier, reviewer)


def test_it_needs_a_session_and_one_rule(gate, second):
    with pytest.raises(ValidationError, match="no session"):
        allowed(asked(gate, "deploy", ""), second)
    with pytest.raises(ValidationError, match="deploys or named"):
        allowed(asked(gate, "deploy && rotate"), second)


def test_an_older_gate_reads_it_as_covering_nothing(gate, reviewer):
    allowed(asked(gate, "deploy"), reviewer)
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT path FROM {RuleException._meta.db_table}")
        assert "\x01" in cursor.fetchone()[0]
