"""Who is asking, as the gate tells it to conditions."""

import json
import time

import pytest

from tests.support.agents import shell
from tests.support.hooks import AWS_KEY

LS = shell("ls")


def rule(when):
    only = {"id": "r", "effect": "ask", "match": {"command": "ls"}, "when": when}
    return json.dumps({"name": "asking", "rules": [only]})


@pytest.fixture
def agent(agent):
    agent.switch(disabled_rules=["facts.*"])
    return agent


def test_the_person_and_team_are_the_tokens_and_not_the_bodys(agent, owner):
    agent.apply(rule(f'person.email == "{owner.email.upper()}" && team == "{owner.team.slug}"'))
    assert agent.asks(LS, user_email="else@example.com", team="other")


@pytest.mark.parametrize("key", ["permission_mode", "permissionMode"])
def test_the_permission_mode_is_the_latest_that_was_sent(agent, key):
    agent.apply(rule('permission_mode == "bypassPermissions"'))
    assert not agent.asks(LS)
    assert agent.asks(LS, **{key: "bypassPermissions"})
    assert agent.asks(LS)
    assert not agent.asks(LS, **{key: "default"})


def test_the_model_is_remembered_from_the_start_but_not_from_a_subagent(agent):
    agent.apply(rule('model == "big"'))
    agent.sends("SessionStart", model="big")
    assert agent.asks(LS)
    assert not agent.asks(LS, model="small", agent_id="a1")
    assert agent.asks(LS)
    assert not agent.asks(LS, session="s2")
    for unsound in ({"id": "x"}, 7, "", "x" * 1000, AWS_KEY):
        assert agent.asks(LS, model=unsound)


def test_token_totals_are_those_of_the_last_stop(agent):
    agent.apply(rule("session.usage.total_tokens > 100"))
    agent.sends("Stop", usage={"input_tokens": 60, "output_tokens": "lots"})
    assert not agent.asks(LS)
    agent.sends("Stop", usage={"input_tokens": 90, "output_tokens": 20})
    agent.sends("Stop")
    assert agent.asks(LS)
    assert not agent.asks(LS, session="s2")


def test_now_is_when_the_call_arrives(agent):
    soon = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 3600))
    agent.apply(rule(f'now > timestamp("{soon}")'))
    assert not agent.asks(LS)
    agent.wait(7200)
    assert agent.asks(LS)
