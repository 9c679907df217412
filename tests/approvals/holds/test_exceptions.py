from datetime import timedelta

import pytest
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import OperationalError
from django.utils import timezone

from approvals.holds import exceptions, freezes, reports
from approvals.holds.common import AlreadyDecided
from approvals.holds.models import Approval, RuleException
from approvals.holds.reviews import approve
from audit.models import Record, TrailSettings
from policies.engine.rules import PolicyError
from policies.sets import publishing
from policies.teams.switches import set_switches
from policies.tenants.enrolment import enrol
from policies.tenants.models import Role
from policies.tenants.tokens import issue_token
from tests.support.hooks import FORBIDDEN, bash, decision, event, reason


@pytest.fixture
def granted(gate, dev, reviewer):
    def granted(rule, by=reviewer, **terms):
        asked = exceptions.ask_for_exception(rule, "It is needed.", **terms, actor=dev)
        exceptions.grant(asked, actor=by)
        gate.catch_up()
        return asked

    return granted


def verdicts(gate, *commands, **options):
    return [decision(gate.post(bash(command), **options)) for command in commands]


def test_an_exception_covers_one_rule_one_person_and_its_command(gate, granted, owner):
    exception = granted("banned", command="wipe cache $")
    commands = ["wipe cache", "wipe data", "wipe cache && wipe data", f"wipe cache && {FORBIDDEN}"]
    assert verdicts(gate, *commands) == ["pass", "deny", "deny", "deny"]
    assert verdicts(gate, "wipe cache", token=issue_token(owner, "hook", "t", actor=None)[1]) == [
        "deny"
    ]
    record = gate.record(gate.post(bash("sudo wipe cache")))
    assert record.content["exceptions"] == [str(exception.id)]
    assert (
        RuleException.objects.get().uses
        == Record.objects.filter(event="exception.used").count()
        == 2
    )


def test_an_exception_can_cover_a_team_and_a_path(gate, granted, second):
    granted("delete.outside", path="/srv/cache", whole_team=True)
    theirs = issue_token(second, "hook", "t", actor=None)[1]
    assert verdicts(gate, "rm -rf /srv/cache", "rm -rf /srv", token=theirs) == ["pass", "deny"]


def test_an_exception_ends_by_count_by_time_or_by_hand(gate, granted, dev, monkeypatch):
    granted("banned", max_uses=2)
    answers = gate.post_together([bash("wipe cache")] * 5)
    assert sorted(map(decision, answers)) == ["deny"] * 3 + ["pass"] * 2

    exceptions.revoke(granted("banned"), actor=dev)
    gate.catch_up()
    assert verdicts(gate, "wipe cache") == ["deny"]

    timed = granted("banned")
    assert verdicts(gate, "wipe cache") == ["pass"]
    RuleException.objects.filter(pk=timed.pk).update(expires_at=timezone.now() - timedelta(1))
    assert verdicts(gate, "wipe cache") == ["deny"]


def test_an_exception_is_not_used_up_by_a_call_that_is_held_and_does_not_run(gate, granted, second):
    granted("banned", max_uses=1)
    assert verdicts(gate, "wipe && deploy") == ["deny"]
    approve(Approval.objects.get(), actor=second, in_browser=False)
    assert verdicts(gate, "wipe && deploy", "wipe") == ["pass", "deny"]


def test_the_organizations_own_patterns_apply_to_what_people_type(house, dev):
    TrailSettings.objects.create(org_id=dev.organization_id, secret_patterns=["ACME-[0-9]{8}"])
    asked = exceptions.ask_for_exception("banned", "use ACME-12345678", actor=dev)
    token = issue_token(dev, "hook", "ACME-12345678", actor=dev)[0]
    assert "12345678" not in asked.reason + token.name


def test_without_the_database_only_an_unlimited_exception_holds(gate, granted, monkeypatch):
    def away(*_):
        raise OperationalError("gone")

    granted("banned", command="wipe cache a", max_uses=5)
    granted("banned", command="wipe cache b")
    monkeypatch.setattr(exceptions, "spend", away)
    assert verdicts(gate, "wipe cache a", "wipe cache b") == ["deny", "pass"]


def test_who_may_grant(gate, granted, owner, dev, publish):
    admin = enrol("acme", "web", "admin@example.com", Role.ADMIN)
    with pytest.raises(PermissionDenied):
        granted("banned", by=dev)
    with pytest.raises(PermissionDenied):
        granted("pair")
    earlier = granted("git.skip-hooks")
    with pytest.raises(AlreadyDecided):
        exceptions.refuse(earlier, actor=owner)
    assert verdicts(gate, FORBIDDEN) == ["pass"]

    publishing.set_baseline(publish("name: base\nlock: [git.*]\n"), True, actor=owner)
    with pytest.raises(PermissionDenied):
        granted("git.skip-hooks", by=admin)
    gate.catch_up()
    assert verdicts(gate, FORBIDDEN) == ["deny"]
    granted("git.skip-hooks", by=owner)
    assert verdicts(gate, FORBIDDEN) == ["pass"]


@pytest.mark.parametrize(
    "terms",
    [{"rule": "nope"}, {"rule": "git.*"}, {"reason": " "}, {"hours": 0}, {"command": "'open"}],
)
def test_a_bad_request_is_refused(house, dev, terms):
    with pytest.raises(ValidationError):
        exceptions.ask_for_exception(**({"rule": "banned", "reason": "Why."} | terms), actor=dev)


def test_a_confirmed_wrong_block_becomes_a_test_that_holds_up_publishing(gate, house, owner, dev):
    record = gate.record(gate.post(bash("wipe --help 'é\n'")))
    report = reports.report_wrong_block(record, "Only help.", actor=dev)
    with pytest.raises(AlreadyDecided):
        reports.report_wrong_block(record, actor=dev)
    with pytest.raises(ValidationError, match="Confirm"):
        reports.save_as_test(report, actor=owner)
    reports.settle(report, True, actor=owner)
    reports.save_as_test(report, actor=owner)

    house.refresh_from_db()
    assert "# The ordinary case." in house.draft
    with pytest.raises(PolicyError, match="pass"):
        publishing.publish(house, actor=owner)
    fixed = house.draft.replace(
        "{command: wipe}", "{command: wipe}, unless: {command: wipe --help}"
    )
    assert publishing.publish(
        publishing.save_draft(owner.organization, fixed, actor=owner), actor=owner
    )


def test_a_built_in_rules_test_goes_in_a_set_of_the_teams(gate, owner, dev):
    report = reports.report_wrong_block(gate.record(gate.post(bash(FORBIDDEN))), actor=dev)
    reports.settle(report, True, actor=owner)
    reports.save_as_test(report, actor=owner)
    with pytest.raises(PolicyError, match="deny"):
        publishing.publish(owner.organization.policy_sets.get(name="web-wrong-blocks"), actor=owner)
    with pytest.raises(ValidationError, match="No rule stopped"):
        reports.report_wrong_block(gate.record(gate.post(bash("ls"))), actor=dev)


@pytest.mark.parametrize(
    ("scope", "target", "frozen"),
    [
        ("session", "s1", [True, False, False, False]),
        ("person", "Dev@Example.com", [True, True, False, False]),
        ("team", "web", [True, True, True, False]),
        ("organization", "", [True, True, True, True]),
    ],
)
def test_a_freeze_denies_every_call_in_its_scope_even_in_dry_run(
    gate, owner, scope, target, frozen
):
    members = [
        owner,
        enrol("acme", "data", "d@example.com"),
        enrol("rival", "web", "dev@example.com"),
    ]
    peer, elsewhere, rival = (issue_token(one, "hook", "t", actor=None)[1] for one in members)
    set_switches(owner.team, {"dry_run": True}, actor=owner)
    gate.record(gate.post(bash("ls")))
    freeze = freezes.freeze(scope, target, "Incident.", actor=owner)
    gate.catch_up()

    calls = [("s1", None), ("s2", None), ("s1", peer), ("s1", elsewhere), ("s1", rival)]
    answers = [gate.post(bash("ls", session=session), token=token) for session, token in calls]
    assert [decision(answer) == "deny" for answer in answers] == [*frozen, False]
    assert "Incident." in reason(answers[0])
    assert gate.record(answers[0]).enforced
    assert gate.post(event("Stop")).json() == {}

    freezes.lift(freeze, actor=owner)
    gate.catch_up()
    assert verdicts(gate, "ls") == ["pass"]


def test_who_may_freeze_and_lift(owner, dev, reviewer, second):
    for scope, target, actor in (
        ("person", owner.email, dev),
        ("team", "web", reviewer),
        ("organization", "", enrol("acme", "web", "admin@example.com", Role.ADMIN)),
    ):
        with pytest.raises(PermissionDenied):
            freezes.freeze(scope, target, "Why.", actor=actor)
    frozen = freezes.freeze("person", second.email, "Why.", actor=reviewer)
    with pytest.raises(PermissionDenied):
        freezes.lift(frozen, actor=second)
    with pytest.raises(ValidationError, match="no such session"):
        freezes.freeze("session", "unknown", "Why.", actor=owner)
