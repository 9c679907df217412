import pytest

from policies.engine.calls import Call, SessionView
from policies.engine.rules import (
    Layer,
    Profile,
    TeamSettings,
    compile_policy,
    evaluate,
    load_policy_set,
)

BUILTIN = load_policy_set(
    """
name: core
rules:
  - id: core.push
    aliases: [old:push]
    effect: ask
    profiles: standard
    match: {command: git push}
  - id: core.gate
    check: true
    effect: deny
    settings: {cap: {standard: 10, strict: 0}, skip: [a]}
""",
    builtin=True,
)
LOCK = "lock: [core.*]"
LOOSEN = "tune: {core.push: {effect: warn}}"
TIGHTEN = "tune: {core.push: {effect: deny}}"
EXCUSE = "tune: {core.push: {unless: {command: git push}}}"
OWN = "rules: [{id: own, effect: deny, locked: true, match: {command: git}}]"
ALLOW = "rules: [{id: core.push, effect: allow, match: {command: git}}]"
EVERY_SWITCH = {"profile": Profile.MINIMAL, "disabled": ("*",), "dry_run": True}


def layer(body, **options):
    return Layer(load_policy_set(f"name: set\n{body}"), **options)


def policy(*layers, **settings):
    return compile_policy([BUILTIN], layers, TeamSettings(**settings))


def push(policy):
    return evaluate(policy, Call("Bash", {"command": "git push"}, "/src/pay/api"), SessionView())


@pytest.mark.parametrize(
    ("layers", "settings", "recorded", "answered"),
    [
        ([], {}, "ask", "ask"),
        ([], {"profile": Profile.STRICT}, "ask", "ask"),
        ([], {"profile": Profile.MINIMAL}, "pass", None),
        ([], {"disabled": ("core.*",)}, "pass", None),
        ([], {"disabled": ("old:push",)}, "pass", None),
        ([], {"trial": ("core.push",)}, "ask", None),
        ([], {"dry_run": True}, "ask", None),
        ([layer(LOCK, baseline=True)], EVERY_SWITCH, "ask", "ask"),
        ([layer(LOCK)], EVERY_SWITCH, "pass", None),
        ([layer(LOCK, baseline=True, dry_run=True)], EVERY_SWITCH, "pass", None),
        ([layer(OWN, baseline=True)], EVERY_SWITCH, "deny", "deny"),
        ([layer(OWN)], EVERY_SWITCH, "pass", None),
        ([layer(OWN, dry_run=True)], {"disabled": ("core.*",)}, "deny", None),
        ([layer(ALLOW)], {}, "ask", "ask"),
        ([layer(LOOSEN)], {}, "warn", "warn"),
        ([layer(EXCUSE)], {}, "pass", None),
        ([layer(LOOSEN), layer(LOCK, baseline=True)], {}, "ask", "ask"),
        ([layer(EXCUSE), layer(LOCK, baseline=True)], {}, "ask", "ask"),
        ([layer(TIGHTEN), layer(LOCK, baseline=True)], {}, "deny", "deny"),
        ([layer(LOOSEN, dry_run=True)], {}, "ask", "ask"),
        ([layer(TIGHTEN, dry_run=True)], {}, "ask", "ask"),
        ([layer(TIGHTEN, workspace_glob="/src/p*"), layer(LOOSEN)], {}, "deny", "deny"),
        ([layer(TIGHTEN, workspace_glob="*/pay")], {}, "deny", "deny"),
        ([layer(TIGHTEN, workspace_glob="/src/web")], {}, "ask", "ask"),
        ([layer(LOOSEN, workspace_glob="/src/**")], {}, "ask", "ask"),
        ([layer(LOOSEN, repo_glob="*")], {}, "ask", "ask"),
        ([layer(TIGHTEN, repo_glob="*/pay"), layer(LOOSEN)], {}, "deny", "deny"),
        ([layer(ALLOW, repo_glob="*")], {"profile": Profile.MINIMAL}, "pass", None),
        ([layer(ALLOW, workspace_glob="/src/**")], {"profile": Profile.MINIMAL}, "pass", None),
    ],
)
def test_layers_and_switches(layers, settings, recorded, answered):
    verdict = push(policy(*layers, **settings))
    assert verdict.outcome == recorded
    assert (verdict.binding and verdict.binding.outcome) == answered


def test_a_set_on_trial_records_the_effect_that_it_would_give():
    hits = push(policy(layer(TIGHTEN, dry_run=True))).hits
    assert [(hit.outcome, hit.enforced) for hit in hits] == [("ask", True), ("deny", False)]


def test_a_locked_rule_that_fails_denies():
    broken = "rules: [{id: b, effect: ask, locked: true, match: {tool: Bash}, when: 1 / 0 == 1}]"
    hit = push(policy(layer(broken, baseline=True, version=3))).binding
    assert (hit.rule, hit.outcome, hit.source, hit.locked) == ("b", "deny", "set@3", True)


def test_a_rule_in_code_gets_its_tuned_settings():
    tuned = layer("tune: {core.gate: {effect: warn, settings: {cap: {strict: 3}}}}")
    assert policy().active("core.gate", "/a").settings == {"cap": 10, "skip": ("a",)}
    assert policy(profile=Profile.STRICT).active("core.gate", "/a").settings["cap"] == 0
    assert policy(tuned).active("core.gate", "/a").settings["cap"] == 10
    active = policy(tuned, profile=Profile.STRICT, dry_run=True).active("core.gate", "/a")
    hit = active.hit("a.py")
    assert (active.settings["cap"], hit.outcome, hit.enforced) == (3, "warn", False)
    assert policy(disabled=("core.gate",)).active("core.gate", "/a") is None


def test_every_rule_is_listed_with_its_state():
    listed = policy(layer(OWN, version=2), profile=Profile.MINIMAL, trial=("own",))
    assert listed.versions == ("set@2",)
    assert [(rule.id, rule.source, rule.state) for rule in listed.rules] == [
        ("core.push", "builtin", "off by profile"),
        ("core.gate", "builtin", "enforcing"),
        ("own", "set@2", "dry run"),
    ]
