import threading

import pytest

from approvals.decision.checks import table
from tests.support.hooks import bash, reason
from tests.support.policies import conditional_rules, git_adds
from tests.support.programs import eventually


@pytest.mark.fault
def test_a_held_call_that_a_new_policy_makes_costly_is_judged_off_the_loop(
    gate, publish, monkeypatch
):
    judge, finished_on_loop = table.judge, []

    def watched(*given):
        verdict = judge(*given)
        if len(given[0].versions) == 2 and not verdict.cut_off:  # both sets are assigned
            finished_on_loop.append(threading.current_thread() is gate.thread)
        return verdict

    monkeypatch.setattr(table, "judge", watched)
    call = bash(f"deploy prod; {git_adds(30)}; git add secret300")
    held = gate.hold(call, headers={"Hookgate-Timeout": "60"})
    eventually(lambda: gate.app.room.held)
    publish(conditional_rules(300))
    eventually(lambda: finished_on_loop and gate.app.memory.used == 0)
    assert not held.done()
    publish(conditional_rules(301))
    assert "(rule r300)" in reason(held.result(60))
    assert not any(finished_on_loop)
