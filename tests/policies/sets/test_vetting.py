"""What loads and passes its tests, and still cannot work."""

from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from approvals.analysis.pipeline import ANALYSES
from policies.engine.rules import PolicyError, load_policy_set
from policies.engine.rules.dependencies import READ_STORED_TEXT
from policies.models import StoredSet
from policies.packs import builtin_sets
from policies.sets import drafts, publishing
from policies.sets.effective import policy_of
from policies.sets.library import starters
from policies.sets.vetting import vet
from policies.tenants.enrolment import enrol
from policies.tenants.models import Role


def rule(fields="", match="{tool: Bash}", effect="deny"):
    return f"rules:\n  - {{id: r, effect: {effect}, match: {match}, {fields}}}"


def when(condition, more=""):
    return rule(f"when: '{condition}', {more}")


def published(owner, name, text, baseline=False):
    stored = publishing.save_draft(owner.organization, f"name: {name}\n{text}", actor=None)
    publishing.publish(stored, baseline=baseline, actor=None)
    return stored


def said(found):
    return " ".join(one.message for one in found)


@pytest.fixture
def company(owner):
    published(
        owner,
        "base",
        "lock: [git.force-push]\nrules: [{id: m, mark: ours, match: {tool: x}}]",
        True,
    )
    published(owner, "team", "rules: [{id: theirs, mark: seen, match: {command: x}}]")
    enrol("acme", "web", "dev@example.com", Role.DEVELOPER)
    enrol("acme", "ops", "ops@example.com", Role.REVIEWER)
    return owner


REFUSED = {
    when("session.nothing.here > 1"): "`session` has no `nothing`",
    when('session["nothing"] > 1'): "`session` has no `nothing`",
    when('command.arg == "x"'): "Did you mean `args`",
    when('mcp.name == "x"'): "`mcp` has no `name`",
    when('cwd.name == "x"'): "`cwd` has no `name`",
    when("settings.most > 1"): "`settings` has no `most`",
    when("size(paths)"): "neither true nor false",
    when('tool == "x" && (cwd > 1 || true)'): "different types",
    when('paths.contains("x")'): "different types",
    when('count("denials", 60) > 1'): "Nothing is counted as `denials`",
    when('kind == "bash"'): "`kind` is never `bash`",
    when('target in ["local", "prod"]'): "`target` is never `prod`",
    when('"Ours" in session.marks'): "Nothing sets the mark `Ours`",
    rule(match="{tool: UserPromptSubmit}"): "is a hook event",
    rule(match="{tool: Bash|PreToolUse}"): "is a hook event",
    rule(match='{tool: "Bash(git push:*)"}'): "No tool has the name",
    rule(match="{marks: analysis.injections}"): "Did you mean `analysis.injection`",
    rule(match="{marks: git.force-push}"): "Nothing sets the mark",
    rule(match="{recent: {denials: {at_least: 1, within: 9}}}"): "Did you mean `denied`",
    "tune: {analysis.injection: {effect: deny}}": "marks: analysis.injection",
    "tune: {git.force-push: {effect: warn}}": "has locked `git.force-push`",
    "tune: {git.force-push: {unless: {branch: x}}}": "has locked `git.force-push`",
}
WARNED = {
    rule("locked: true"): "only in a baseline",
    "lock: [git.clean]": "only in a baseline",
    "lock: [theirs]": "`theirs` cannot be locked",
    rule(match="{marks: nobody-sets-this}"): "Nothing sets the mark",
    rule("unless: {marks: nobody-*}"): "Nothing sets the mark",
    rule("mark: ours"): "cannot set the mark `ours`",
    rule(match="{tool: Stop}"): "is a hook event",
    rule("approvers: [dev@example.com]", effect="review"): "dev@example.com cannot approve",
    rule("approvers: [gone@example.com]", effect="review"): "nobody can approve",
    rule("approvers: [role:owner], approvals: 2", effect="review"): "too few people",
    when('team == "wbe"'): "There is no team `wbe`",
    when('"temps" in person.groups'): "Nobody is in the group `temps`",
    "tune: {git.*: {effect: warn}}": "has locked `git.force-push`",
}
SOUND = [
    when('has(input.a.b) && input.n > 1 && command.env.X == "1" && "-f" in command.flags'),
    when('command.args[0] == "session.nothing" || session.usage.total_tokens > 1'),
    when('actions.exists(action, action.target == "local" && action.action != "x")'),
    when('(size(paths) > settings.most ? "a" : "b") == "a"', "settings: {most: 1}"),
    when('!("seen" in session.marks && team == "web") && count("denied", 60) > int(script)'),
    when('now.getHours("Europe/Berlin") > 18 && script.matches("a && b")'),
    rule(match="{marks: [analysis.*, secret-read, seen, OURS]}"),
    rule(match='{tool: "Bash|mcp__(a|b)__.*"}'),
    rule("approvers: [OPS@example.com, role:owner], approvals: 2", effect="review"),
    "tune: {git.force-push: {effect: deny}, git.clean: {effect: warn}}",
]


def test_each_is_refused_warned_of_or_left_alone(company):
    for text in (*REFUSED, *WARNED, *SOUND):
        checked = drafts.check(f"name: new\n{text}", actor=company)
        for found, table in ((checked.problems, REFUSED), (checked.warnings, WARNED)):
            assert bool(found) == (text in table), (text, checked)
            assert table.get(text, "") in said(found), text


def test_the_built_in_rules_and_the_library_have_none():
    for one in (*builtin_sets(), *(load_policy_set(s.source) for s in starters().values())):
        vetted = vet(one, None)
        assert not (vetted.problems or vetted.warnings), one.name
    assert ANALYSES.keys() - READ_STORED_TEXT == {"analysis.secret"}


def test_a_baseline_cannot_lock_or_count_on_a_teams_rule(company):
    def checked(text):
        return drafts.check(f"name: new\n{text}", baseline=True, actor=company)

    assert "not a baseline" in said(checked("lock: [theirs]").problems)
    assert "only a team's set" in said(checked(rule("locked: true", "{marks: seen}")).warnings)
    sound = checked("lock: [m]\ntune: {git.force-push: {effect: ask}}")
    assert not (sound.problems or sound.warnings)


def test_where_a_set_applies_decides_who_can_approve_and_what_it_can_loosen(company):
    text = rule("approvers: [ops@example.com]", effect="review")
    stored = published(company, "new", text + "\n  - {id: a, effect: allow, match: {command: x}}")
    publishing.assign(stored, company.team, workspace_glob="pay", actor=None)
    warnings = said(drafts.check(stored.draft, actor=company).warnings)
    assert "nobody can approve for web" in warnings and "only tightens" in warnings


def test_a_set_that_was_published_with_a_flaw_loads_and_can_be_changed(owner, client):
    source = "name: old\n" + when("session.nothing.here > 1")
    stored = publishing.save_draft(owner.organization, source, actor=None)
    with pytest.raises(PolicyError, match="has no `nothing`"):
        publishing.publish(stored, actor=None)
    stored.current = first = stored.versions.create(number=1, source=source)
    stored.save()
    publishing.assign(stored, owner.team, actor=None)
    assert "r" in [one.id for one in policy_of(owner.team).rules]
    client.force_login(owner.user)
    assert "does not work" in client.get(f"/orgs/acme/policies/{stored.id}/versions").text
    published(owner, "old", "description: Changed.\n" + when("session.nothing.here > 1"))
    published(owner, "old", rule())
    assert publishing.roll_back(first, actor=None).number == 4


def test_the_editor_publish_the_api_and_the_command_line_agree(owner, client, api_as, tmp_path):
    client.force_login(owner.user)
    api, sets = api_as(owner), "/api/v1/orgs/acme/policy-sets"
    for name, text, words, fatal in (
        ("bad", rule(match="{tool: UserPromptSubmit}"), "is a hook event", True),
        ("odd", rule("locked: true"), "only in a baseline", False),
    ):
        (file := tmp_path / name).write_text(source := f"name: {name}\n{text}")
        stored = drafts.create_set(owner.organization, source, actor=owner)
        for tab in ("", "/publish"):
            page = client.get(f"/orgs/acme/policies/{stored.id}{tab}").text
            assert words in page and "No problems" not in page
        checked = api.post(f"{sets}/check", {"source": source}, format="json").json()
        assert words in checked["problems" if fatal else "warnings"][0]["message"]
        answer = api.post(f"{sets}/{stored.id}/versions", {"revision": 1}, format="json")
        assert answer.status_code == (400 if fatal else 201) and words in answer.text
        for action in ("test", "apply"):
            arguments, errors = ("policy", action, str(file), "--org", "acme"), StringIO()
            if fatal:
                with pytest.raises(CommandError, match=words):
                    call_command(*arguments)
            else:
                call_command(*arguments, stdout=StringIO(), stderr=errors)
                assert words in errors.getvalue()
    assert StoredSet.objects.get(name="bad").current is None


def test_publish_makes_a_baseline_for_an_admin_of_the_organization_only(company, client):
    admin = enrol("acme", "web", "admin@example.com", Role.ADMIN)
    source = "name: new\ntune: {git.force-push: {effect: ask}}"
    stored = drafts.create_set(company.organization, source, actor=admin)
    url, form = f"/orgs/acme/policies/{stored.id}/publish", {"revision": 1, "baseline": "on"}
    client.force_login(admin.user)
    assert 'name="baseline"' not in client.get(url).text
    assert client.post(url, form).status_code == 403
    client.force_login(company.user)
    assert "As a baseline it can be published" in client.get(url).text
    assert client.post(url, {"revision": 1}).status_code == 400
    assert "cannot be put in dry run" in client.post(url, form | {"dry_run": "on"}).text
    assert client.post(url, form).status_code == 302
    assert StoredSet.objects.get(name="new").baseline


def test_an_id_that_another_set_of_the_team_has_is_warned_of(owner):
    first, second = (published(owner, name, rule()) for name in ("first", "second"))
    publishing.assign(first, owner.team, actor=None)
    assert not drafts.check(second.draft, actor=owner).warnings
    publishing.assign(second, owner.team, actor=None)
    assert "`first` has a rule `r` too" in said(drafts.check(second.draft, actor=owner).warnings)
