import copy
import random
import re
from pathlib import Path

import pytest
from django.core.exceptions import ValidationError

import policies.packs
from policies.sets.merge import merged
from policies.sets.rule_edits import rules_in, with_rule
from policies.sets.yaml_edits import data_of, rewritten

SOURCE = """\
# Ours, é😀.
name: payments   # never rename
rules:
  # Asked for after the outage.
  - id: one
    Effect: deny  # for now
    reason: >  # folded
      Too # risky.

    match:
      # the old tool too
      command:
        - terraform apply  # new
        - tf apply  # old
      flags: [--force,  # short too
              --yes]
    tests:
    - {tool: mcp__a__b, input: {n: 5, s: "5"}, expect: pass}  # typed

  - {id: two, effect: ask, match: {host: "*"}}  # flow
# The end.
"""
AWKWARD = ["a: b", "#x", "*.pem", "null", "5", "é\n\t'\"", "- x", "[", " x ", "a, b", "~", "\u2028"]


def comments(text):
    return sorted(re.findall(r"# (?!risky).*", text))


@pytest.mark.parametrize(
    ("changes", "old", "new"),
    [
        ({"effect": "review"}, "Effect: deny ", "Effect: review "),
        ({"instead": "Plan."}, "risky.\n", "risky.\n    instead: Plan.\n"),
        ({"effect": None}, "    Effect: deny  # for now\n", "    # for now\n"),
        ({"reason": "*"}, "reason: >  # folded\n      Too # risky.", "# folded\n    reason: '*'"),
        (
            {
                "match": {
                    "command": ["terraform apply", "x", "tf apply"],
                    "flags": ["--force", "--yes"],
                }
            },
            "# new\n",
            "# new\n        - x\n",
        ),
    ],
)
def test_a_change_touches_only_its_own_lines(changes, old, new):
    assert with_rule(SOURCE, 0, changes) == SOURCE.replace(old, new)
    assert with_rule("\ufeff" + SOURCE.replace("\n", "\r\n"), 0, changes) == SOURCE.replace(
        old, new
    )


def test_a_new_rule_is_written_as_a_person_would():
    rule = {"tests": [{"shell": "x", "expect": "deny"}], "match": {"command": "x"}, "id": "a"}
    wanted = "rules:\n  - id: a\n    match:\n      command: x\n    tests:\n      - {shell: x, expect: deny}\n"  # noqa: E501
    for start in ("name: n", "name: n\nrules:\n", "name: n\nrules: []\n", '{"name": "n"}'):
        assert with_rule(start, 0, rule) == f"name: n\n{wanted}"


def test_what_an_anchor_shares_is_refused_rather_than_changed_for_both():
    source = "name: n\nrules:\n- id: a\n  match: &m\n    command: x\n- id: b\n  match: *m\n"
    with pytest.raises(ValidationError, match="in the YAML"):
        with_rule(source, 0, {"match": {"command": "y"}})
    changed = rules_in(with_rule(source, 1, {"match": {"command": "y"}}))
    assert [rule["match"]["command"] for rule in changed] == ["x", "y"]


def collections_in(value):
    if isinstance(value, dict | list):
        yield value
        for item in value.values() if isinstance(value, dict) else value:
            yield from collections_in(item)


@pytest.mark.parametrize("pack", [None, "databases"])
def test_random_changes_give_the_wanted_data_and_lose_no_comment(pack):
    source = Path(policies.packs.__file__).with_name(f"{pack}.yaml").read_text() if pack else SOURCE
    rng, original = random.Random(7), data_of(source)
    for _ in range(20 if pack else 300):
        data = copy.deepcopy(original)
        for _ in range(rng.randint(1, 3)):
            owner = rng.choice([one for one in collections_in(data) if one])
            key = rng.choice(list(owner) if isinstance(owner, dict) else range(len(owner)))
            text = rng.choice(AWKWARD)
            value = rng.choice([text, [text, "b"], {"k": text}, [{"k": [text]}, "c"]])
            if (step := rng.randrange(3)) == 0 and (owner is not data or len(data) > 1):
                del owner[key]
            elif step == 1:
                owner[key] = value
            elif isinstance(owner, dict):
                owner["added"] = value
            else:
                owner.insert(key + rng.randrange(2), value)
        text = rewritten(source, data)
        assert data_of(text) == data
        assert comments(text) == comments(source)


@pytest.mark.parametrize(
    ("theirs", "mine", "both"),
    [
        ("Abc", "abC", "AbC"),
        ("abcx", "abcy", "abcxy"),
        ("aXc", "aXc", "aXc"),
        ("aXc", "aYc", None),
        ("ac", "aYc", None),
    ],
)
def test_two_peoples_changes_are_joined_unless_they_meet(theirs, mine, both):
    def text(letters):
        return letters and "".join(f"{letter}\n" for letter in letters)

    assert merged(text("abc"), text(theirs), text(mine)) == text(both)
