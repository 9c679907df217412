import pytest

from policies.engine.calls import Call, Exemption, SessionView
from policies.engine.rules import (
    Layer,
    PolicyError,
    TeamSettings,
    check_exemption,
    check_workspace_glob,
    compile_policy,
    evaluate,
    load_policy_set,
)
from policies.packs import builtin_sets

OUTSIDE = "delete.outside"
CACHE = Exemption("cache", OUTSIDE, command="rm -rf /srv/cache")
DATA = Exemption("data", OUTSIDE, path="/srv/data/**")
BOTH = Exemption("both", OUTSIDE, command="rm", path="/srv/data/**")
WHOLE = Exemption("whole", OUTSIDE)
PUSH = Exemption("push", "git.force-push", command="git push --force")


def judge(command, exemptions=(), layers=()):
    policy = compile_policy(builtin_sets(), layers, TeamSettings())
    call = Call("Bash", {"command": command}, "/home/dev/project")
    return evaluate(policy, call, SessionView(exemptions=exemptions))


@pytest.mark.parametrize(
    ("command", "exemptions", "outcome", "used"),
    [
        ("sudo rm -fr /srv/cache", [CACHE], "pass", ["cache"]),
        ("rm -rf /srv/cache; rm -rf /srv/data", [CACHE], "deny", []),
        ("rm -rf /srv/cache /srv/data", [CACHE], "deny", []),
        ("rm -rf /srv/cache; rm -rf /srv/data/a", [CACHE, DATA], "pass", ["cache", "data"]),
        ("rm -rf /srv/data/a", [CACHE, DATA, WHOLE], "pass", ["data"]),
        ("rm -rf /srv/data/a /srv/other", [DATA], "deny", []),
        ("rm -rf /srv/data/../other", [DATA], "deny", []),
        ("rm -rf /srv/data/a", [BOTH], "pass", ["both"]),
        ("find /srv/data/a -delete", [BOTH], "deny", []),
        ("rm -rf /srv/cache", [BOTH], "deny", []),
        ("rm -rf /srv/a /srv/b", [WHOLE], "pass", ["whole"]),
        ("git push -f origin main", [WHOLE], "deny", []),
        ("git push -f origin main", [PUSH], "pass", ["push"]),
        ("rm -rf build", [WHOLE], "pass", []),
        ("rm -rf /srv/cache", [Exemption("bad", OUTSIDE, command="rm '")], "deny", []),
    ],
)
def test_an_exemption_excuses_only_what_it_names(command, exemptions, outcome, used):
    verdict = judge(command, exemptions)
    assert (verdict.outcome, verdict.exempted) == (outcome, used)
    assert any("exception covers" in note.text for note in verdict.notes) is bool(used)


def test_the_denial_names_what_is_not_excused():
    assert judge("rm -rf /srv/cache; rm -rf /srv/data", [CACHE]).lead.matched == "delete /srv/data"


def test_a_locked_rule_needs_its_own_grant():
    layers = [Layer(load_policy_set("name: base\nlock: [delete.*]"), baseline=True)]
    assert judge("rm -rf /srv/a", [WHOLE], layers).outcome == "deny"
    granted = Exemption("x", OUTSIDE, locked_too=True)
    assert judge("rm -rf /srv/a", [granted], layers).exempted == ["x"]


@pytest.mark.parametrize(("command", "path"), [("rm '", ""), ("a && b", ""), ("", "../x")])
def test_a_bad_pattern_is_refused(command, path):
    with pytest.raises(PolicyError):
        check_exemption(command, path)


@pytest.mark.parametrize("glob", ["../x", "/src/[z-a]", "{a,b}" * 9, " "])
def test_a_bad_workspace_glob_is_refused(glob):
    check_workspace_glob("~/src/pay*")
    with pytest.raises(PolicyError):
        check_workspace_glob(glob)


def review_rule(keys, effect="review"):
    rule = f"{{id: r, effect: {effect}, match: {{command: make}}, {keys}}}"
    return load_policy_set(f"name: s\nrules: [{rule}]")


def test_a_hit_says_who_may_approve():
    rules = review_rule("approvers: [Ops@Example.com, role:Admin], approvals: 2, self_approval: on")
    hit = judge("make", layers=[Layer(rules)]).binding
    assert hit.approvers == ("ops@example.com", "role:admin")
    assert (hit.approvals, hit.self_approval) == (2, True)


@pytest.mark.parametrize(
    ("keys", "effect", "message"),
    [
        ("approvers: [admin]", "review", "Did you mean `role:admin`"),
        ("approvers: [role:developer]", "review", "not an email address or a role"),
        ("approvers: [role: admin]", "review", "with no space"),
        ("approvals: 3", "review", "cannot be `3`"),
        ("approvers: a@example.com, approvals: 2", "review", "names one"),
        ("self_approval: maybe", "review", "cannot be `maybe`"),
        ("approvals: 2", "deny", "needs `effect: review`"),
    ],
)
def test_bad_review_terms_are_refused(keys, effect, message):
    with pytest.raises(PolicyError, match=message):
        review_rule(keys, effect)
