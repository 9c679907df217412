import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from audit.models import Record
from policies.engine.calls import Call, SessionView
from policies.engine.rules import evaluate
from policies.sets import publishing
from policies.sets.effective import policy_of
from policies.teams.changes import change_teams, create_team
from policies.teams.rules import rules_of
from policies.teams.switches import set_switches
from policies.tenants.enrolment import enrol
from policies.tenants.models import Role, Team

API, PAGES = "/api/v1/orgs/acme", "/orgs/acme"
RULE = "rules:\n  - {id: no-touch, effect: deny, reason: No., match: {command: touch}}\n"


def published(owner, name, text=RULE, baseline=False):
    stored = publishing.save_draft(owner.organization, f"name: {name}\n{text}", actor=None)
    publishing.publish(stored, actor=None)
    publishing.set_baseline(stored, baseline, actor=None)
    return stored


def verdict_on(command):
    policy = policy_of(Team.objects.get(slug="web"))
    verdict = evaluate(policy, Call("Bash", {"command": command}, "/r", "/r"), SessionView())
    return verdict.outcome, bool(verdict.binding)


def test_a_new_team_starts_in_dry_run(client, owner, api_as):
    client.force_login(owner.user)
    made = client.post(f"{PAGES}/new-team", {"slug": " Data ", "profile": "strict"}, follow=True)
    assert "Start enforcing" in made.text
    by_api = api_as(owner).post(f"{API}/teams", {"slug": "new"}, format="json")
    assert (by_api.status_code, by_api.json()["dry_run"]) == (201, True)
    assert list(Team.objects.values_list("slug", "profile", "dry_run")) == [
        ("data", "strict", True),
        ("new", "standard", True),
        ("web", "standard", False),
    ]
    assert Record.objects.filter(event="team.created", person=owner.email).count() == 2
    for slug, problem in (("WEB", "already"), ("a b", "lower-case letters"), ("é", "lower-case")):
        refused = client.post(f"{PAGES}/new-team", {"slug": slug, "profile": "minimal"})
        assert refused.status_code == 400 and problem in refused.context["form"].errors["slug"][0]

    team_admin = enrol("acme", "web", "admin@example.com", Role.ADMIN)
    assert api_as(team_admin).post(f"{API}/teams", {"slug": "x"}, format="json").status_code == 403


def test_its_maker_is_offered_a_way_out_of_the_first_runs_team(client, db):
    owner = enrol("acme", "default", "owner@example.com")
    client.force_login(owner.user)
    assert client.get(f"{PAGES}/new-team").context["form"]["join"].value()
    made = client.post(f"{PAGES}/new-team", {"slug": "data", "profile": "standard"}, follow=True)
    assert "Nobody is in this team" in made.text
    client.post(f"{PAGES}/new-team", {"slug": "web", "profile": "standard", "join": "on"})
    owner.refresh_from_db()
    assert owner.team.slug == "web"
    assert not client.get(f"{PAGES}/new-team").context["form"]["join"].value()


def test_many_teams_change_together(client, owner, api_as):
    published(owner, "extra")
    for slug in ("data", "ops"):
        create_team(owner.organization, slug, actor=owner)
    client.force_login(owner.user)
    form = {"teams": ["data", "web"], "profile": "strict", "dry_run": "", "assign": "extra"}
    assert "Saved 2 teams" in client.post(f"{PAGES}/teams", form, follow=True).text
    assert verdict_on("touch a") == ("deny", True)

    body = {"teams": ["data", "ops"], "dry_run": False, "unassign": "extra"}
    api_as(owner).post(f"{API}/team-changes", body, format="json")
    assert {
        team["slug"]: (team["profile"], team["dry_run"], [one["name"] for one in team["sets"]])
        for team in api_as(owner).get(f"{API}/teams").json()["results"]
    } == {
        "data": ("strict", False, []),
        "ops": ("standard", False, []),
        "web": ("strict", False, ["extra"]),
    }


@pytest.mark.parametrize(
    ("body", "status", "problem"),
    [
        ({"teams": ["web", "data"], "dry_run": True}, 403, "the team data"),
        ({"teams": ["web", "core"], "dry_run": True}, 400, "no team named core"),
        ({"teams": ["web"], "dry_run": True, "assign": "theirs"}, 400, "No set named"),
        ({"teams": ["web"], "dry_run": True, "unassign": "base"}, 400, "baseline"),
        ({"teams": ["web"]}, 400, "something to change"),
    ],
)
def test_a_bulk_change_is_refused_whole(owner, api_as, body, status, problem):
    published(enrol("rival", "core", "rival@example.com"), "theirs")
    published(owner, "base", baseline=True)
    create_team(owner.organization, "data", actor=owner)
    admin = enrol("acme", "web", "admin@example.com", Role.ADMIN)
    response = api_as(admin).post(f"{API}/team-changes", body, format="json")
    assert response.status_code == status and problem in response.json()["detail"]
    assert not Record.objects.filter(event="team.updated").exists()


def test_a_rules_switch_changes_its_verdict(owner, api_as):
    api = api_as(owner)
    for rule, command, effect in (
        ("git.skip-hooks", "git commit --no-verify", "deny"),
        ("git.push-reminder", "git push", "warn"),  # only strict has it
    ):
        for switch, verdict in (
            ("dry-run", (effect, False)),
            ("off", ("pass", False)),
            ("on", (effect, True)),
        ):
            url = f"{API}/teams/web/rules/{rule}"
            (shown,) = api.put(url, {"switch": switch}, format="json").json()["results"]
            assert (shown["switch"], verdict_on(command)) == (switch, verdict)


def test_switching_one_rule_of_a_glob_leaves_the_others(client, owner):
    set_switches(owner.team, {"disabled_rules": ["git.*", "pre:config-protection"]}, actor=owner)
    before = {one.active.id: one.switch for one in rules_of(owner.team)}
    client.force_login(owner.user)
    url = f"{PAGES}/teams/web/rules"
    assert "Switched off by git.*." in client.get(url).text
    page = client.post(url, {"rule": "git.clean", "switch": "on"}, follow=True)
    assert "git.* was replaced" in page.text
    client.post(url, {"rule": "config.lint", "switch": "on"})
    after = {one.active.id: one.switch for one in rules_of(owner.team)}
    assert after == before | {"git.clean": "on", "config.lint": "on"}


def test_a_locked_rule_has_no_switch_and_a_developer_has_none(client, owner, api_as):
    published(owner, "base", f"lock: [git.clean]\n{RULE}", baseline=True)
    api, off = api_as(owner), {"switch": "off"}
    rules = {one["id"]: one for one in api.get(f"{API}/teams/web/rules").json()["results"]}
    assert (rules["no-touch"]["origin"], rules["git.clean"]["origin"]) == ("base@1", "builtin")
    client.force_login(owner.user)
    offered = re.findall(r'name="rule" value="(.*?)"', client.get(f"{PAGES}/teams/web/rules").text)
    assert rules.keys() - offered == {"git.clean", "shell.over-limit"}
    assert api.put(f"{API}/teams/web/rules/git.clean", off, format="json").status_code == 403
    assert api.put(f"{API}/teams/web/rules/absent", off, format="json").status_code == 404

    client.force_login(enrol("acme", "web", "dev@example.com", Role.DEVELOPER).user)
    assert 'name="rule"' not in client.get(f"{PAGES}/teams/web/rules").text
    assert client.post(f"{PAGES}/teams/web/rules", {"rule": "no-touch", **off}).status_code == 403


def test_a_form_left_open_undoes_no_other_change(client, owner):
    client.force_login(owner.user)
    page = client.get(f"{PAGES}/teams/web").text
    form = dict(re.findall(r'name="(initial-\w+)"(?: value="(.*?)")?', page))
    set_switches(owner.team, {"disabled_rules": ["git.clean"], "dry_run": True}, actor=owner)
    client.post(f"{PAGES}/teams/web", form | {"profile": "strict"})
    assert Team.objects.values_list("profile", "disabled_rules", "dry_run").get() == (
        "strict",
        ["git.clean"],
        True,
    )


@pytest.mark.usefixtures("unnoted_tokens")
def test_the_grid_makes_as_many_queries_for_one_team_as_for_a_hundred(client, owner, api_as):
    extra, api, counts = published(owner, "extra"), api_as(owner), []
    change_teams(["web"], assign="extra", actor=owner)
    client.force_login(owner.user)
    for more in (0, 99):
        for number in range(more):
            extra.assignments.create(team=owner.organization.teams.create(slug=f"t{number}"))
        with CaptureQueriesContext(connection) as queries:
            page = client.get(f"{PAGES}/teams")
            api.get(f"{API}/teams?limit=100")
        counts.append(len(queries))
    assert counts[0] == counts[1]
    assert len(re.findall(r'<span class="set">\s*extra', page.text)) == 100
