"""Tests in policy files, with earlier steps, a context and an asker."""

import json

import pytest

from policies.engine.calls import Call, Step
from policies.engine.history import Context
from policies.engine.rules import (
    PolicyError,
    TeamSettings,
    check_policy_set,
    compile_policy,
    load_policy_set,
    play,
)
from policies.packs import builtin_sets


def check(rule, **test):
    rule = {"id": "r", "effect": "deny", "match": {"command": "ls"}, **rule}
    rule["tests"] = [{"shell": "ls", "expect": "deny", **test}]
    check_policy_set(load_policy_set(json.dumps({"name": "n", "rules": [rule]})), builtin_sets())


@pytest.mark.parametrize(
    ("rule", "test"),
    [
        ({"when": 'person.email == "ann@example.com"'}, {"person": "Ann@example.com"}),
        ({"when": '"ops" in person.groups'}, {"groups": ["web", "Ops"]}),
        ({"when": 'team == "web" && model == "m"'}, {"team": "web", "model": "m"}),
        ({"when": 'permission_mode == "plan"'}, {"permission_mode": "plan"}),
        ({"when": "now.getHours() == 17"}, {"now": "2026-12-24 18:00 Europe/Berlin"}),
        ({"when": "now.getHours() == 17"}, {"now": "2026-12-24T18:00:00+01:00"}),
        ({"when": "now.getHours() == 17"}, {"now": "2026-12-24 17:00"}),
        ({"when": "session.usage.total_tokens > 9"}, {"usage": {"output_tokens": 10}}),
        ({"when": 'cwd == workspace + "/infra/prod"'}, {"cwd": "infra/prod"}),
        ({"when": 'cwd == "/srv/a" && workspace == "/srv"'}, {"cwd": "./a/", "workspace": "/srv"}),
        ({"when": 'workspace == "/srv/a"'}, {"cwd": "/srv/a"}),
        ({"when": 'count("shell", 60) == 2'}, {"before": ["pwd", {"command": "id"}]}),
        ({"when": 'count("failed", 60) == 1'}, {"before": {"shell": "id", "failed": True}}),
        ({"match": {"marks": "secret-read"}}, {"before": ["cat ~/.aws/credentials"]}),
        (
            {"match": {"marks": "untrusted-text"}},
            {"before": [{"tool": "WebFetch", "input": {"url": "https://example.com"}}]},
        ),
    ],
)
def test_a_test_sets_the_scene_that_the_rule_asks_about(rule, test):
    check(rule, **test)
    check(rule, expect="pass")


def test_a_test_without_a_time_runs_at_a_fixed_one():
    check({"when": 'now == timestamp("2026-06-10T12:00:00Z")'})


@pytest.mark.parametrize(
    ("test", "message"),
    [
        ({"now": "tomorrow"}, "is not a time"),
        ({"now": "2026-12-24 18:00 Mars/Base"}, "unknown time zone"),
        ({"now": "2026-12-24T18:00Z Europe/Berlin"}, "not both"),
        ({"now": "0001-01-01"}, "out of range"),
        ({"context": {"brunch": "main"}}, "Did you mean `branch`"),
        ({"context": {"remotes": "x"}}, "Expected `key: value` pairs"),
        ({"usage": {"input_tokens": "many"}}, "whole number"),
        ({"before": [{"output": "x"}]}, "A step takes one of"),
        ({"before": [{"shell": "a", "command": "b"}]}, "A step takes one of"),
        ({"before": [{"shell": "a", "output": {"a": "b"}}]}, "needs some text"),
        ({"before": ["ls"] * 51}, "50 entries at most"),
    ],
)
def test_a_mistake_in_a_test_is_named(test, message):
    with pytest.raises(PolicyError, match=message):
        check({}, **test)


def test_playing_leaves_a_history_and_changes_nothing_given():
    policy = compile_policy(builtin_sets(), [], TeamSettings())
    call = Call("Bash", {"command": "sh fix.sh"}, "/work")
    steps = [Step("Read", {"file_path": "/work/fix.sh"}, "git status\n")]
    played, session = play(policy, call, steps, Context(branch="main"))
    assert "git status" in played.history.files["/work/fix.sh"].text
    assert played.history.context.branch == "main"
    assert set(session.seen) == {"/work/fix.sh"}
    assert call == Call("Bash", {"command": "sh fix.sh"}, "/work")
