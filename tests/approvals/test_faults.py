import threading

from approvals.gate import deciding, responding
from approvals.gate.judging import Judge
from policies import publishing
from policies.engine.rules import Policy
from policies.switches import set_switches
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
    monkeypatch.setattr(Judge, "judge", crash)
    assert "gate.error" in reason(gate.post(bash("ls")))


def test_a_denial_outlives_any_fault_in_recording_it(gate, monkeypatch):
    assert "git.skip-hooks" in reason(gate.post(bash(FORBIDDEN, session="token=abcd " * 4000)))
    monkeypatch.setattr(responding, "conclude", crash)
    assert "git.skip-hooks" in reason(gate.post(bash(FORBIDDEN)))
    assert "gate.malformed" in reason(gate.post(b"{"))
    assert decision(gate.post(bash("ls"))) == "pass"
    monkeypatch.setattr(deciding, "respond", crash)
    assert "gate.error" in reason(gate.post(bash("ls")))


def test_one_organizations_bad_data_holds_up_no_other(gate, owner):
    Team.objects.update(profile="unheard-of")
    owner.organization.announce_change()
    token = issue_token(enrol("rival", "web", "r@example.com"), "hook", "t", actor=None)[1]
    assert "git.skip-hooks" in reason(gate.post(bash(FORBIDDEN), token=token))
    assert "git.skip-hooks" in reason(gate.post(bash(FORBIDDEN)))
