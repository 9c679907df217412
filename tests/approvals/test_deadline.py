import threading

from policies.engine.rules import Policy
from tests.support.hooks import bash, decision, reason


def test_a_script_that_cannot_be_read_before_the_hooks_timeout_is_denied(gate, monkeypatch):
    script, release, scope = bash("echo padding; " * 2000), threading.Event(), Policy.scope
    assert decision(gate.post(script)) == "pass"
    monkeypatch.setattr(Policy, "scope", lambda *given: release.wait(30) and scope(*given))
    try:
        assert "gate.size" in reason(gate.post(script, headers={"Hookgate-Timeout": "1"}))
    finally:
        release.set()
