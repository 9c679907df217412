import threading

from approvals.decision import decide, record
from policies.engine.rules import Policy
from policies.sets import publishing
from policies.teams.switches import set_switches
from policies.tenants.enrolment import enrol
from policies.tenants.models import Team
from policies.tenants.tokens import issue_token
from tests.support.hooks import FORBIDDEN, bash, decision, reason


def test_a_script_that_cannot_be_read_before_the_hooks_timeout_is_denied(gate, monkeypatch):
    script, release, scope = bash("echo padding; " * 2000), threading.Event(), Policy.scope
    assert decision(gate.post(script)) == "pass"
    monkeypatch.setattr(Policy, "scope", lambda *given: release.wait(30) and scope(*given))
    try:
        assert "gate.size" in reason(gate.post(script, headers={"Hookgate-Timeout": "1"}))
    finally:
        release.set()


def crash(*_, **__):
    raise ValueError


def test_a_call_that_locked_rules_never_saw_is_denied_even_in_dry_run(gate, owner, monkeypatch):
    stored = publishing.save_draft(owner.organization, "name: a\nlock: [git.*]\n", actor=owner)
    publishing.publish(stored, actor=owner)
    publishing.set_baseline(stored, True, actor=owner)
    set_switches(owner.team, {"dry_run": True}, actor=owner)
    gate.catch_up()
    monkeypatch.setattr(decide, "run_checks", crash)
    assert "gate.error" in reason(gate.post(bash("ls")))


def test_a_denial_outlives_any_fault_in_recording_it(gate, monkeypatch):
    assert "git.skip-hooks" in reason(gate.post(bash(FORBIDDEN, session="token=abcd " * 4000)))
    monkeypatch.setattr(record, "_input_hash", lambda _, event: crash() if event.input else "")
    denied, passed = gate.post(bash(FORBIDDEN)), gate.post(bash("ls"))
    assert "git.skip-hooks" in reason(denied)
    assert decision(passed) == "pass"
    assert [gate.record(one).tool for one in (denied, passed)] == ["unknown"] * 2
    monkeypatch.setattr(record, "_input_hash", crash)
    assert "gate.malformed" in reason(gate.post(b"{"))
    assert "gate.error" in reason(gate.post(bash("ls")))


def test_one_organizations_bad_data_holds_up_no_other(gate, owner):
    Team.objects.update(profile="unheard-of")
    owner.organization.announce_change()
    token = issue_token(enrol("rival", "web", "r@example.com"), "hook", "t", actor=None)[1]
    assert "git.skip-hooks" in reason(gate.post(bash(FORBIDDEN), token=token))
    assert "git.skip-hooks" in reason(gate.post(bash(FORBIDDEN)))
