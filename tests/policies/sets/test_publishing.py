import pytest
from django.core.exceptions import PermissionDenied, ValidationError
from django.core.management import call_command

from audit.models import Record
from policies.engine.calls import Call, SessionView
from policies.engine.rules import PolicyError, evaluate
from policies.sets import publishing
from policies.sets.effective import policy_of
from policies.teams.switches import set_switches
from policies.tenants.enrolment import enrol
from policies.tenants.models import Role


def rule_set(command, name="house", more=""):
    rule = f"{{id: no-{command}, effect: deny, reason: Not here., match: {{command: {command}}}}}"
    return f"name: {name}\n{more}rules:\n  - {rule}\n"


def publish(member, source):
    stored = publishing.save_draft(member.organization, source, actor=member)
    publishing.publish(stored, "a note", actor=member)
    return stored


def stopped(team, command, cwd="/home/dev/project"):
    call = Call("Bash", {"command": command}, cwd)
    binding = evaluate(policy_of(team), call, SessionView()).binding
    return bool(binding and binding.outcome.stops)


def test_only_a_published_and_assigned_set_binds(owner):
    other = enrol("acme", "data", "other@example.com").team
    stored = publish(owner, rule_set("one"))
    assert not stopped(owner.team, "one")
    publishing.assign(stored, owner.team, actor=owner)
    publishing.save_draft(owner.organization, rule_set("two"), actor=owner)
    assert [stopped(owner.team, "one"), stopped(owner.team, "two")] == [True, False]
    assert not stopped(other, "one")
    publishing.unassign(stored, owner.team, actor=owner)
    assert not stopped(owner.team, "one")


def test_versions_never_change_and_a_rollback_is_a_new_one(owner):
    publishing.assign(publish(owner, rule_set("one")), owner.team, actor=owner)
    publish(owner, rule_set("two"))
    stored = publish(owner, rule_set("two"))
    first, second = stored.versions.all()
    assert (second.author, second.note) == ("owner@example.com", "a note")
    assert "\n+  - {id: no-two" in publishing.diff(first, second)
    with pytest.raises(TypeError):
        first.save()

    publishing.save_draft(owner.organization, rule_set("unfinished"), actor=owner)
    publishing.roll_back(first, actor=owner)
    stored.refresh_from_db()
    assert stored.draft == rule_set("unfinished")
    assert [stopped(owner.team, "one"), stopped(owner.team, "two")] == [True, False]
    assert policy_of(owner.team).versions == ("house@3",)
    assert Record.objects.filter(event="policy.published").count() == 3


def test_a_set_whose_test_fails_is_not_published(owner):
    source = rule_set("one").replace("}}\n", "}, tests: [{shell: two, expect: deny}]}\n")
    stored = publishing.save_draft(owner.organization, source, actor=owner)
    with pytest.raises(PolicyError, match="ine 3"):
        publishing.publish(stored, actor=owner)
    assert not stored.versions.exists()


def test_a_baseline_binds_every_team_and_its_locks_beat_their_switches(owner):
    stored = publish(owner, rule_set("one", more="lock: [git.force-push]\n"))
    publishing.set_baseline(stored, True, actor=owner)
    team = enrol("acme", "new", "new@example.com").team
    assert stopped(team, "one")
    assert not stopped(enrol("rival", "new", "new@example.com").team, "one")
    set_switches(team, {"dry_run": True, "disabled_rules": ["git.*"]}, actor=owner)
    assert [stopped(team, "one"), stopped(team, "git push -f")] == [False, True]


def test_an_assignment_can_be_limited_or_on_trial(owner):
    publishing.assign(publish(owner, rule_set("one")), owner.team, dry_run=True, actor=owner)
    limited = publish(owner, rule_set("two", name="payments"))
    publishing.assign(limited, owner.team, workspace_glob="**/payments", actor=owner)
    assert not stopped(owner.team, "one")
    assert not stopped(owner.team, "two")
    assert stopped(owner.team, "two", cwd="/home/dev/payments")
    set_switches(owner.team, {"trial_rules": ["no-two"]}, actor=owner)
    assert not stopped(owner.team, "two", cwd="/home/dev/payments")


def test_a_set_is_changed_only_by_an_admin_of_all_that_it_binds(owner):
    admin = enrol("acme", "data", "admin@example.com", Role.ADMIN)
    stored = publish(admin, rule_set("one"))
    publishing.assign(stored, admin.team, actor=admin)
    for forbidden in (
        lambda: publish(enrol("acme", "data", "r@example.com", Role.REVIEWER), rule_set("a", "b")),
        lambda: publishing.assign(stored, owner.team, actor=admin),
        lambda: publishing.set_baseline(stored, True, actor=admin),
    ):
        with pytest.raises(PermissionDenied):
            forbidden()
    publishing.assign(stored, owner.team, actor=owner)
    with pytest.raises(PermissionDenied):
        publish(admin, rule_set("two"))
    with pytest.raises(ValidationError):
        publishing.assign(stored, enrol("rival", "web", "x@example.com").team, actor=None)


def test_a_workspace_glob_that_cannot_be_compiled_is_refused(owner):
    stored = publish(owner, rule_set("one"))
    with pytest.raises(ValidationError, match="cannot hold"):
        publishing.assign(stored, owner.team, workspace_glob="../pay", actor=owner)
    assert not owner.team.assignments.exists()


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        (" GitHub.com/Acme/* \r\n", "github.com/acme/*"),
        ("git@github.com:acme/shop.git", "github.com/acme/shop"),
        ("https://dev:pw@github.com/acme/pay*/", "github.com/acme/pay*"),
        ("*/shop", "*/shop"),
        ("acme/shop", "*/acme/shop"),
        *((bad, None) for bad in ("shop", "github.com", "*/a, */b", "*/[z-a]", "C:\\x")),
    ],
)
def test_a_repository_glob_is_tidied_or_refused(owner, given, kept):
    stored = publish(owner, rule_set("one"))
    if kept:
        assert publishing.assign(stored, owner.team, repo_glob=given, actor=owner).repo_glob == kept
    else:
        with pytest.raises(ValidationError, match="repository"):
            publishing.assign(stored, owner.team, repo_glob=given, actor=owner)


def test_the_api_and_the_command_assign_by_repository(owner, api_as, capsys):
    stored = publish(owner, rule_set("one"))
    url = f"/api/v1/orgs/acme/policy-sets/{stored.id}/teams/web"
    (one,) = api_as(owner).put(url, {"repo_glob": "*/shop"}, format="json").json()["assignments"]
    assert one["repo_glob"] == "*/shop"
    call_command("policy", "assign", "--org", "acme", "--team", "web", "--repo", "*/pay")
    said = capsys.readouterr().out
    assert "web in repository */shop" in said and "web in repository */pay" in said
