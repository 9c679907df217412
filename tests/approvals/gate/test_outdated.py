"""The header `Hookgate-Setup`."""

import pytest

from approvals.connect import bundle, hooks
from approvals.connect.agents import AGENTS
from approvals.connect.connection import Connection
from policies.teams.switches import set_switches
from tests.support.hooks import bash, event


def prompt(gate, setup, session="s1", **fields):
    body = event("UserPromptSubmit", session, prompt="Go on.", **fields)
    return gate.post(body, headers={"Hookgate-Setup": setup}).json()


@pytest.mark.parametrize("padding", [0, 70_000], ids=["on the loop", "in the pool"])
def test_an_old_script_is_named_once_in_each_session(gate, padding):
    old = "by=connect,script=00000000,on_error=pass"
    assert gate.post(bash("ls"), headers={"Hookgate-Setup": old}).json() == {}
    (said,) = prompt(gate, old, padding=" " * padding).values()
    assert "script is not the one" in said and "/orgs/acme/connect again" in said
    assert prompt(gate, old) == {}
    assert prompt(gate, old, "s2") == {"systemMessage": said}


@pytest.mark.parametrize(
    "setup", ["", "=,=", "on_error=maybe", f"script={bundle.version()},on_error=pass"]
)
def test_nothing_is_said_to_a_machine_that_is_up_to_date_or_does_not_say(gate, setup):
    assert prompt(gate, setup) == {}


def test_a_change_of_on_error_is_named(gate, owner):
    settings = hooks.settings_for(AGENTS["claude"], Connection("https://hookgate.example.com"))
    managed = settings["hooks"]["UserPromptSubmit"][0]["hooks"][0]["headers"]["Hookgate-Setup"]
    assert prompt(gate, managed) == {}
    assert "they fail closed" in prompt(gate, "by=connect,on_error=deny")["systemMessage"]
    set_switches(owner.team, {"profile": "strict"}, actor=owner)
    gate.catch_up()
    said = prompt(gate, managed)["systemMessage"]
    assert "they fail open, and your team chose to fail closed" in said and "installed" in said
