import re
from pathlib import Path

import pytest

from policies.engine.rules import PolicyError, check_policy_set, load_policy_set, unknown_rule_ids
from policies.packs import builtin_sets

SAMPLE = """\
name: payments
rules:
  - id: prod-apply
    effect: review
    reason: Production changes need a second person.
    profiles: [standard, strict]
    match:
      command: terraform apply
    unless:
      command: terraform apply -refresh-only
    when: cwd.endsWith("/prod")
    tests:
      - {shell: "cd x && terraform -chdir=. apply", cwd: /repo/prod, expect: review}
      - {shell: terraform apply --refresh-only, cwd: /repo/prod, expect: pass}
      - {shell: terraform apply -refresh-only=false, cwd: /repo/prod, expect: stop}
      - {shell: terraform apply, cwd: /repo/dev, expect: pass}
"""
WHEN = 'cwd.endsWith("/prod")'
MATCH = "command: terraform apply\n"


def publish(source):
    policy_set = load_policy_set(source)
    check_policy_set(policy_set, builtin_sets())
    return policy_set


def problems(source):
    with pytest.raises(PolicyError) as refusal:
        publish(source)
    return refusal.value.problems


@pytest.mark.parametrize(
    "source",
    [
        SAMPLE,
        "\ufeff" + SAMPLE,
        SAMPLE.replace("\n", "\r\n"),
        SAMPLE.replace("\n", "  \n\n"),
        SAMPLE.replace("effect: review", "Effect: REVIEW").replace("command:", "COMMAND:"),
        "---\n" + SAMPLE + "  -\n---\n",
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(source):
    policy_set = publish(source)
    [rule] = policy_set.rules
    assert (policy_set.name, rule.id, rule.effect) == ("payments", "prod-apply", "review")
    assert len(rule.tests) == 4


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("effect:", "efect:", 4, "Did you mean `effect`?"),
        ("effect: review", "effect: reveiw", 4, "Did you mean `review`?"),
        ("effect: review", "effect: review\n    effect: deny", 5, "given twice"),
        ("effect: review", "effect: review\n    EFFECT: deny", 5, "given twice"),
        ("    effect: review\n", "", 3, "has no `effect`"),
        ("effect: review", "check: true", 4, "Only built-in"),
        ("    match:", "\tmatch:", 7, "not valid YAML"),
        ("Production", "Pro\x07duction", 5, "not valid YAML"),
        (MATCH, "comand: x\n", 8, "Did you mean `command`?"),
        (MATCH, "command: []\n", 8, "empty"),
        (MATCH, "\n", 7, "empty"),
        (MATCH, "command: curl | sh\n", 8, "one command"),
        (MATCH, "content: '(?=x)'\n", 8, "RE2"),
        (MATCH, "tool: 'a('\n", 8, "regular expression"),
        (MATCH, "host: https://example.com\n", 8, "name alone"),
        (MATCH, "writes: !secrets\n", 8, "quotes"),
        (MATCH, "writes: '[z-a]'\n", 8, "regular expression"),
        (MATCH, "command: '[z-a] x'\n", 8, "regular expression"),
        (MATCH, "env: {'[z-a]': x}\n", 8, "regular expression"),
        (WHEN, "cwd ==", 11, "not valid CEL"),
        (WHEN, "cdw == 'a'", 11, "Did you mean `cwd`?"),
        (WHEN, "cwd.endswith('a')", 11, "Did you mean `endsWith`?"),
        (WHEN, "cwd.matches('(')", 11, "regular expression"),
        (WHEN, "paths.all(a, paths.all(b, paths.all(c, true)))", 11, "nested 2 deep"),
        (WHEN, "paths.map(a, a + a) == []", 11, "any size"),
        (WHEN, "true || " * 200 + "true", 11, "characters at most"),
        ("/repo/dev", "/x/prod", 16, "expected pass, got review"),
        ("rules:", "lock: [git.force-psuh]\nrules:", 2, "Did you mean `git.force-push`?"),
        ("rules:", "tune: {config.lint: {settings: {a: 1}}}\nrules:", 2, "no setting `a`"),
        ("rules:", "rules:\n  - {id: Prod-Apply, effect: ask, match: {tool: x}}", 4, "line 3"),
    ],
)
def test_a_fault_is_named_with_its_line(old, new, line, cause):
    [problem] = problems(SAMPLE.replace(old, new, 1))
    assert problem.line == line
    assert cause in problem.message


def test_every_bad_rule_is_reported():
    found = problems("name: a\nrules:\n- {id: a}\n- {id: b, efect: deny}\n")
    assert [problem.line for problem in found] == [3, 4]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("", "empty"),
        ("- a", "pairs"),
        ("name: a\n---\nname: b", "second YAML document"),
        ("name: &a [*a]", "no anchor"),
        ("name: " + "[" * 100_000, "nest"),
        (
            "a0: &a0 [x, x]\n"
            + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)),
            "aliases",
        ),
        ("name: a\nrules:\n" + "- x\n" * 5001, "5,000 rules"),
    ],
    ids=lambda value: value[:12],
)
def test_a_file_of_the_wrong_shape_is_refused(source, cause):
    assert cause in problems(source)[0].message


def test_unknown_ids_are_told_from_globs_and_aliases():
    patterns = ["git.*", "pre:config-protection", "Git.Force-Push", "git.forcepush", "gti.*"]
    assert unknown_rule_ids(patterns, builtin_sets()) == [
        "No rule has the id `git.forcepush`. Did you mean `git.force-push`?",
        "No rule has the id `gti.*`. Did you mean `git.*`?",
    ]


def test_the_examples_in_the_reference_can_be_published():
    page = (Path(__file__).parents[4] / "docs" / "policies.md").read_text()
    examples = re.findall(r"```yaml\n(name:.*?)```", page, re.DOTALL)
    assert len([publish(example) for example in examples]) >= 3
