import pytest
from django.core.exceptions import ValidationError

from policies.engine.rules import load_policy_set
from policies.sets.rule_edits import with_test

COMMAND = "echo 'é: #x' \"y\"\n\ttrue, [null] " + "long" * 40
RULE = "name: a\nrules:\n- id: one  # kept\n  effect: deny\n  reason: R.\n  match: {command: x}\n"


@pytest.mark.parametrize(
    ("source", "count"),
    [
        (RULE, 1),
        ("\ufeff" + RULE.replace("\n", "\r\n"), 1),
        (RULE + "  Tests:\n  - {shell: x, expect: deny}\n", 2),
        (RULE + "  tests:\n      - shell: x\n        expect: deny\n", 2),
        (RULE + "  tests: [{shell: x, expect: deny}]\n", 2),
        (RULE + "  tests: []\n", 1),
        ("name: a  # kept\nrules: [{id: one, effect: deny, reason: R., match: {command: x}}]", 1),
    ],
)
def test_a_test_joins_its_rule_in_any_layout(source, count):
    changed = with_test(source, "one", {"shell": COMMAND, "expect": "pass"})
    tests = load_policy_set(changed).rules[0].tests
    assert (len(tests), tests[0].call.input["command"]) == (count, COMMAND)
    assert "# kept" in changed


def test_a_test_keeps_the_types_of_a_tools_input():
    given = {"limit": 5, "all": True, "name": "5", "none": None}
    changed = with_test("name: a\n", None, {"tool": "mcp__a__b", "input": given, "expect": "pass"})
    assert load_policy_set(changed).tests[0].call.input == given


def test_a_rule_that_has_left_the_draft_is_an_error():
    with pytest.raises(ValidationError, match="no longer has"):
        with_test(RULE, "two", {})
