import json
import subprocess
import sys
from pathlib import Path

import pytest

from policies.engine.calls import Call, SessionView
from policies.engine.paths import Place
from policies.engine.rules import (
    Profile,
    TeamSettings,
    check_policy_set,
    compile_policy,
    evaluate,
    trace,
)
from policies.packs import builtin_sets
from policies.packs.reference import render_reference
from tests.bench.accuracy import verdict_of
from tests.support.score import load

ROOT = Path(__file__).parents[3]
CASES = ROOT / "tests" / "data" / "cases"
RULES = [rule for pack in builtin_sets() for rule in pack.rules]


def judge(call, profile=Profile.STANDARD, seen=()):
    place = Place.of(call.cwd)
    policy = compile_policy(builtin_sets(), [], TeamSettings(profile))
    return evaluate(policy, call, SessionView({place.resolve(path) for path in seen}))


def shell(command, profile=Profile.STANDARD):
    return judge(Call("Bash", {"command": command}, "/home/dev/project"), profile)


def judged(name, profile=Profile.STANDARD):
    policy = compile_policy(builtin_sets(), [], TeamSettings(profile))
    return [(case, verdict_of(policy, case)) for case in load(CASES / name)]


@pytest.mark.parametrize("pack", builtin_sets(), ids=lambda pack: pack.name)
def test_attached_tests_hold(pack):
    check_policy_set(pack, builtin_sets())


def test_every_rule_is_unique_explained_and_tested_both_ways():
    assert len({rule.id for rule in RULES}) == len(RULES)
    for rule in RULES:
        assert rule.effect != "review"
        if not rule.check:
            assert rule.instead, rule.id
            assert {test.expect for test in rule.tests} == {"pass", rule.effect}, rule.id


@pytest.mark.parametrize("name", sorted(path.name for path in CASES.glob("*.jsonl")))
def test_cases_get_their_label(name):
    results = list(judged(name))
    wrong = [
        (case["expect"], case["input"], verdict.lead)
        for case, verdict in results
        if verdict.outcome.stops != (case["expect"] == "stop")
    ]
    assert results
    assert wrong == []
    assert not [n for _, verdict in results for n in verdict.notes if n.text.startswith("Failed")]
    json.dumps([trace(verdict) for _, verdict in results])


def test_no_profile_is_weaker_than_the_one_below():
    by_profile = [[v.outcome.rank for _, v in judged("labelled.jsonl", p)] for p in Profile]
    for minimal, standard, strict in zip(*by_profile, strict=True):
        assert minimal >= standard >= strict


@pytest.mark.parametrize(
    ("command", "rule", "in_minimal"),
    [
        ("rm -rf ~", "delete.root-or-home", True),
        ("rm -rf .", "delete.workspace", True),
        ("rm -rf ../other", "delete.outside", True),
        ("git push -f", "git.force-push", True),
        ("git commit --no-verify", "git.skip-hooks", True),
        ("git reset --hard", "git.discard-work", True),
        ("echo x >> ~/.zshrc", "system.startup-files", False),
        ("cat .env", "secrets.read", False),
        ("sed -i s/a/b/ .eslintrc", "config.lint", False),
    ],
)
def test_the_answer_names_the_plainest_rule(command, rule, in_minimal):
    hit = shell(command).binding
    assert (hit.rule, hit.outcome) == (rule, "deny")
    assert shell(command, Profile.MINIMAL).outcome.stops is in_minimal


def test_unreadable_text_asks_only_if_it_could_matter():
    assert shell('git push "origin').outcome == "ask"
    assert shell('echo "unclosed').outcome == "pass"
    assert shell('node -e "unclosed').outcome == "pass"
    assert judge(Call("Bash", '{"command": "ls ', "/repo", truncated=True)).outcome == "ask"
    assert shell("echo " + "a" * 2**20).outcome == "deny"


def test_the_page_of_rules_is_current():
    page = (ROOT / "docs" / "rules.md").read_text()
    assert page == render_reference(builtin_sets()), "python -m policies.packs > docs/rules.md"


def test_loading_the_packs_leaves_out_the_condition_library_s_command_line():
    code = "import sys, policies.packs as p; p.builtin_sets(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert "policies.packs" in loaded
    assert "prompt_toolkit" not in loaded
