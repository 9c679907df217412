import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.core.exceptions import PermissionDenied
from django.db import OperationalError, connection
from django.utils import timezone

from approvals.gate import poller
from approvals.gate.request import Request
from approvals.holds import approval_requests, freezes
from approvals.holds.access import approvals_for
from approvals.holds.common import AlreadyDecided
from approvals.holds.models import Approval
from approvals.holds.reviews import approve, reject, withdraw
from approvals.holds.statistics import RuleFigures, figures_by_rule
from approvals.sessions.stores import RedisStore
from audit.models import Record
from policies.teams.switches import set_switches
from policies.tenants.enrolment import enrol
from policies.tenants.models import Role
from policies.tenants.tokens import issue_token, revoke_token
from tests.support.hooks import AWS_KEY, bash, decision, payload, reason, told
from tests.support.programs import Redis, eventually

DEPLOY = bash("deploy prod")


def pending():
    return eventually(Approval.objects.filter(state="pending").first)


def held(gate, count=1):
    """Waits until that many calls are waiting, and gives their request."""
    room = gate.app.room
    eventually(lambda: room.held == count)
    return pending()


def yes(approval, member, *more, in_browser=False):
    return approve(approval, *more, actor=member, in_browser=in_browser)


def test_an_approved_call_passes_once_and_every_step_is_on_the_trail(gate, reviewer):
    answer = gate.hold(DEPLOY)
    approval = held(gate)
    assert not answer.done()
    assert (approval.rule, approval.summary, approval.session) == ("deploys", "deploy prod", "s1")
    assert approval.agent_waiting
    yes(approval, reviewer)
    assert answer.result(30).json() == {}

    record = gate.record(answer.result())
    assert (record.verdict, record.enforced, record.answer) == ("review", True, "pass")
    assert record.content["approval"] == {"id": str(approval.id), "state": "approved"}
    steps = Record.objects.filter(event__startswith="approval.", session="s1").order_by("seq")
    assert [(step.event, step.person) for step in steps] == [
        ("approval.requested", "dev@example.com"),
        ("approval.approved", "reviewer@example.com"),
        ("approval.used", "dev@example.com"),
    ]
    assert decision(gate.post(DEPLOY)) == "deny"
    assert pending() != approval


def test_a_rejections_note_reaches_the_model_held_or_on_the_retry(gate, reviewer):
    answer = gate.hold(DEPLOY)
    reject(held(gate), f"Use staging, not {AWS_KEY}", actor=reviewer)
    assert decision(answer.result(30)) == "deny"
    assert "Use staging, not [redacted:aws-access-key]" in reason(answer.result())

    gate.post(DEPLOY)
    reject(pending(), "Still no.", actor=reviewer)
    assert "Still no." in reason(gate.post(DEPLOY))
    assert "Still no." not in reason(gate.post(DEPLOY))


def test_when_time_runs_out_the_request_stays_open_for_the_same_call(gate, reviewer, settings):
    settings.HOOKGATE_HOLD_SECONDS = 0.3
    denied = gate.hold(DEPLOY).result(30)
    approval = pending()
    assert decision(denied) == "deny"
    assert "will pass once it is approved" in reason(denied)
    assert f"/orgs/acme/approvals/{approval.id}" in reason(denied)
    gate.post(DEPLOY)
    assert Approval.objects.count() == 1

    yes(approval, reviewer, "Go ahead.")
    theirs = issue_token(reviewer, "hook", "laptop", actor=reviewer)[1]
    for other in (
        gate.post(bash("deploy prod ")),
        gate.post(bash("deploy prod", cwd="/home/dev/project/sub")),
        gate.post(DEPLOY | {"session_id": "s2"}, headers={"Hookgate-Workspace": "/home/dev"}),
        gate.post(DEPLOY, token=theirs),
    ):
        assert decision(other) == "deny"
    retry = gate.post(DEPLOY | {"session_id": "later"})
    assert decision(retry) == "pass"
    assert "Go ahead." in told(retry)["additionalContext"]


@pytest.mark.parametrize(("timeout", "hold"), [(1, 0), (5, 4), (30, 27), (600, 120)])
def test_a_hold_ends_before_the_agents_timeout(timeout, hold, monkeypatch):
    monkeypatch.setattr("approvals.gate.request.Request.elapsed", 0)
    request = Request(None, None, told_timeout=timeout)
    assert request.hold_left == hold
    assert hold < request.time_left < timeout


def test_repeats_join_and_one_approval_lets_one_of_them_run(gate, start_gate, reviewer):
    other = start_gate()
    answers = [gate.hold(DEPLOY), gate.hold(DEPLOY), other.hold(DEPLOY, token=gate.token)]
    held(other)
    yes(held(gate, 2), reviewer)
    assert sorted(decision(answer.result(30)) for answer in answers) == ["deny", "deny", "pass"]
    assert Approval.objects.get().uses == 1


def test_an_approval_for_a_while_lasts_until_it_expires(gate, reviewer):
    gate.post(DEPLOY)
    yes(pending(), reviewer, "", 30)
    assert [decision(gate.post(DEPLOY)) for _ in range(3)] == ["pass"] * 3
    Approval.objects.update(expires_at=timezone.now())
    assert decision(gate.post(DEPLOY)) == "deny"


def test_what_nobody_decides_expires_and_its_text_goes_later(gate, reviewer):
    gate.post(DEPLOY)
    approval = pending()
    Approval.objects.update(expires_at=timezone.now())
    with pytest.raises(AlreadyDecided):
        yes(approval, reviewer)
    approval_requests.sweep()
    approval = Approval.objects.get()
    assert (approval.state, approval.summary) == ("expired", "deploy prod")
    Approval.objects.update(expires_at=timezone.now() - timedelta(days=2))
    approval_requests.sweep()
    assert Approval.objects.values_list("summary", "body").get() == ("", "")


def test_a_team_that_keeps_no_text_shows_the_call_only_until_it_is_closed(gate, owner, reviewer):
    set_switches(owner.team, {"metadata_only": True}, actor=owner)
    gate.catch_up()
    gate.post(DEPLOY)
    assert pending().content["input"] == {"command": "deploy prod"}
    yes(pending(), reviewer)
    assert "deploy prod" not in gate.record(gate.post(DEPLOY)).summary
    assert "deploy prod" not in str(Approval.objects.values())


@pytest.mark.parametrize("newer", ["denial", "freeze", "revocation", "second rule"])
def test_something_newer_beats_an_approval(gate, owner, dev, reviewer, publish, newer):
    answer = gate.hold(DEPLOY)
    approval = held(gate)
    if newer == "freeze":
        freezes.freeze("person", dev.email, "Incident.", actor=reviewer)
    elif newer == "revocation":
        revoke_token(dev.tokens.get(), actor=dev)
    else:
        effect = "deny" if newer == "denial" else "review"
        publish(
            f"name: b\nrules: [{{id: b, effect: {effect}, reason: R., match: {{command: deploy}}}}]"
        )
    yes(approval, reviewer)
    assert decision(answer.result(30)) == "deny"
    assert decision(gate.post(DEPLOY)) == "deny"
    assert Approval.objects.get(pk=approval.pk).uses == 0


def test_a_freeze_ends_a_held_call_and_other_changes_do_not(gate, owner):
    answer = gate.hold(DEPLOY)
    held(gate)
    set_switches(owner.team, {"disabled_rules": ["banned"]}, actor=owner)
    gate.catch_up()
    held(gate)
    freezes.freeze("organization", "", "Incident.", actor=owner)
    assert "gate.freeze" in reason(answer.result(30))


def test_a_call_that_is_also_denied_or_in_dry_run_is_not_held(gate, owner):
    assert "banned" in reason(gate.hold(bash("deploy && wipe")).result(30))
    set_switches(owner.team, {"dry_run": True}, actor=owner)
    gate.catch_up()
    assert gate.hold(DEPLOY).result(30).json() == {}
    assert not Approval.objects.exists()


def test_who_may_approve(gate, dev, reviewer, second):
    outsiders = [
        dev,
        enrol("acme", "web", "peer@example.com", Role.DEVELOPER),
        enrol("acme", "data", "elsewhere@example.com", Role.ADMIN),
    ]
    gate.post(bash("rotate"))
    for member in (*outsiders, reviewer):
        with pytest.raises(PermissionDenied):
            yes(pending(), member, in_browser=True)
    assert yes(pending(), second).state == "approved"


def test_two_approvals_are_two_people_and_every_rule_must_be_met(gate, owner, reviewer, second):
    gate.post(bash("launch"))
    assert yes(pending(), reviewer, "", 60).state == "pending"
    with pytest.raises(AlreadyDecided):
        yes(pending(), reviewer)
    assert decision(gate.post(bash("launch"))) == "deny"
    assert not yes(pending(), second).lasting
    assert decision(gate.post(bash("launch"))) == "pass"

    gate.post(bash("deploy && rotate"))
    assert yes(pending(), reviewer).state == "pending"
    assert yes(pending(), owner).state == "approved"


def test_a_developer_confirms_only_in_a_browser_and_only_where_the_rule_allows(gate, dev):
    ask = {"event": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "ask-me"}}
    assert decision(gate.hold(bash("ask-me")).result(30)) == "ask"
    for body, client in ((ask, "generic"), (bash("tidy"), "claude")):
        answer = gate.hold(body, client, headers={"Hookgate-Timeout": "60"})
        with pytest.raises(PermissionDenied, match="token"):
            yes(held(gate), dev)
        yes(pending(), dev, in_browser=True)
        assert gate.record(answer.result(30)).answer == "pass"
    gate.post(bash("tidy && deploy"))
    assert yes(pending(), dev, in_browser=True).state == "pending"


def test_a_lax_rule_of_the_same_id_does_not_meet_a_strict_ones_demand(gate, dev, publish):
    lax = "{id: named, effect: review, reason: R., self_approval: true, match: {command: rotate}}"
    publish(f"name: lax\nrules: [{lax}]")
    gate.catch_up()
    gate.post(bash("rotate"))
    assert yes(pending(), dev, in_browser=True).state == "pending"


def test_a_grok_body_on_the_claude_route_is_held_for_groks_timeout(gate):
    body = payload("grok/composed.pre_tool_use.old_camel_only") | {
        "toolInput": {"command": "deploy"}
    }
    answer = gate.hold(body, "claude")
    approval = held(gate)
    assert approval.held_until - approval.created_at < timedelta(seconds=5)
    assert answer.result(30).json()["decision"] == "deny"


def test_a_call_denied_for_a_slow_database_spends_no_approval(gate, reviewer, monkeypatch):
    gate.post(DEPLOY)
    yes(pending(), reviewer)
    release = threading.Event()
    with monkeypatch.context() as patch:
        patch.setattr(approval_requests, "record_event", lambda *_, **__: release.wait(30))
        assert decision(gate.post(DEPLOY, headers={"Hookgate-Timeout": "1"})) == "deny"
        release.set()
    assert decision(gate.post(DEPLOY)) == "pass"


def test_an_approval_can_be_withdrawn(gate, reviewer):
    gate.post(DEPLOY)
    approval = yes(pending(), reviewer, "", 480)
    withdraw(approval, actor=reviewer)
    assert decision(gate.post(DEPLOY)) == "deny"
    with pytest.raises(AlreadyDecided):
        withdraw(approval, actor=reviewer)


def test_a_session_can_be_frozen_while_its_first_call_is_held(gate, reviewer):
    answer = gate.hold(DEPLOY)
    freezes.freeze("session", held(gate).session, "Incident.", actor=reviewer)
    assert "gate.freeze" in reason(answer.result(30))


def test_a_service_token_counts_as_its_maker(gate, owner):
    token = issue_token(owner, "hook", "ci", service_team=owner.team, actor=owner)[1]
    gate.post(DEPLOY, token=token)
    with pytest.raises(PermissionDenied):
        yes(pending(), owner, in_browser=True)


def test_of_two_reviewers_who_click_together_one_wins(gate, reviewer, second):
    gate.post(DEPLOY)
    approval, together = pending(), threading.Barrier(2)

    def click(decide):
        together.wait()
        try:
            return decide().state
        except AlreadyDecided:
            return None
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as pool:
        clicks = [lambda: yes(approval, reviewer), lambda: reject(approval, actor=second)]
        (winner,) = filter(None, pool.map(click, clicks))
    assert (Approval.objects.get().state, approval.votes.count()) == (winner, 1)


def test_an_approval_of_cut_input_covers_no_other_call(gate, reviewer):
    cut = '{"command":"deploy prod && echo aaa [truncated]'
    body = payload("grok/composed.pre_tool_use.old_camel_only")
    body |= {"toolInput": cut, "toolInputTruncated": True}
    assert "smaller pieces" in gate.post(body, "grok").json()["reason"]
    assert pending().content["truncated"]
    yes(pending(), reviewer)
    assert gate.post(body, "grok").json()["decision"] == "deny"


def test_losing_the_database_ends_held_calls_with_a_denial(gate, monkeypatch):
    def away():
        raise OperationalError("gone")

    answer = gate.hold(DEPLOY)
    held(gate)
    monkeypatch.setattr(poller, "recently_decided", away)
    assert decision(answer.result(30)) == "deny"
    assert "did not answer" in reason(answer.result())


def test_a_fault_of_ours_while_holding_is_still_a_denial(gate, monkeypatch):
    monkeypatch.setattr(approval_requests, "_request", lambda wanted: 1 / 0)
    assert decision(gate.hold(DEPLOY).result(30)) == "deny"


def test_losing_redis_ends_held_calls_with_a_denial(start_gate, house):
    with Redis() as redis:
        gate = start_gate(RedisStore(redis.url))
        answer = gate.hold(DEPLOY)
        held(gate)
        redis.stop()
        assert decision(answer.result(30)) == "deny"


def test_past_the_limits_a_call_is_denied_at_once(gate, monkeypatch):
    monkeypatch.setattr(gate.app.room.calls, "each", 0)
    monkeypatch.setattr(approval_requests, "PENDING_LIMIT", 1)
    assert "Too many calls are being held" in reason(gate.hold(DEPLOY).result(30))
    assert "Too many of this person's" in reason(gate.hold(bash("deploy two")).result(30))


def test_the_figures_show_how_each_rules_requests_ended(gate, owner, reviewer):
    for number, (decide, seconds) in enumerate([(yes, 1), (yes, 20), (None, 60)]):
        gate.post(bash(f"deploy {number}"))
        approval = decide(pending(), reviewer) if decide else reject(pending(), actor=reviewer)
        decided_at = approval.created_at + timedelta(seconds=seconds)
        Approval.objects.filter(pk=approval.pk).update(decided_at=decided_at)
    gate.post(bash("launch"))
    assert figures_by_rule(approvals_for(owner)) == [
        RuleFigures("deploys", 3, 2, 1, 0, 20, 1),
        RuleFigures("pair", 1, 0, 0, 0, None, 0),
    ]
