import asyncio
import threading

from approvals.gate import snapshot
from policies.teams.switches import set_switches
from policies.tenants.tokens import issue_token
from tests.support.hooks import bash, decision
from tests.support.programs import eventually


def test_catching_up_finds_a_change_that_came_while_an_older_one_was_loading(
    gate, owner, monkeypatch
):
    fetch, fetched, go_on = snapshot._fetch, threading.Event(), threading.Event()

    def slow_fetch(*arguments):
        org = fetch(*arguments)
        fetched.set()
        go_on.wait(30)
        return org

    async def catch_up():
        asyncio.get_running_loop().call_later(0.5, go_on.set)
        await gate.app.poller.catch_up(30)
        return len(gate.app.snapshots.callers)

    monkeypatch.setattr(snapshot, "_fetch", slow_fetch)
    set_switches(owner.team, {"dry_run": True}, actor=owner)
    eventually(fetched.is_set)
    token = issue_token(owner, "hook", "second", actor=None)[1]
    assert gate.run(catch_up()) == 2
    assert decision(gate.post(bash("ls"), token=token)) == "pass"
