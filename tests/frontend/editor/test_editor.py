"""The editor's pages, used as a browser without JavaScript uses them."""

import re
from html import unescape
from html.parser import HTMLParser

import msgspec
import pytest
from django.db import connection
from django.template.loader import render_to_string
from django.test import Client
from django.test.utils import CaptureQueriesContext

from approvals.simulation.replay import advance
from audit.models import Record
from frontend.editor.rule_form import RuleForm
from policies.engine.rules import load_policy_set
from policies.engine.rules.conditions import Condition
from policies.models import StoredSet
from policies.packs import builtin_sets
from policies.replay import runs
from policies.sets import publishing
from policies.sets.compiled import parsed
from policies.sets.drafts import check
from policies.sets.rule_edits import rules_in
from policies.tenants.enrolment import enrol
from policies.tenants.models import Role
from tests.support.hooks import PAYLOADS, PROJECT
from tests.support.records import store

SOURCE = """\
name: ours  # ours
rules:
  # Since the outage.
  - id: deploy
    effect: deny  # for now
    reason: Not by agents.
    match:
      command: make deploy  # any target
      env: {STAGE: prod}
    tests:
      - {shell: STAGE=prod make deploy, expect: deny}  # the outage
      - {shell: [make, make deploy], expect: pass}
  - id: other
    effect: warn
    match: {host: example.com}
"""


class Fields(HTMLParser):
    """What the page's forms would send."""

    def __init__(self, html):
        super().__init__()
        self.values, self.area, self.select = {}, None, None
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        name = attrs.get("name")
        if tag == "input" and (attrs.get("type") != "checkbox" or "checked" in attrs):
            self.values.setdefault(name, []).append(attrs.get("value", ""))
        elif tag == "textarea":
            self.area, self.values[name] = name, [""]
        elif tag == "select":
            self.select = name
        elif tag == "option" and ("selected" in attrs or self.select not in self.values):
            self.values[self.select] = [attrs.get("value")]

    def handle_data(self, data):
        if self.area:
            self.values[self.area] = [data.removeprefix("\n")]

    def handle_endtag(self, tag):
        self.area = None


class Editor:
    def __init__(self, member, stored, query=""):
        self.client, self.url = Client(), f"/orgs/acme/policies/{stored.id}"
        self.client.force_login(member.user)
        self.fields = Fields(self.client.get(self.url + query).text).values

    @property
    def source(self):
        return self.fields["source"][0]

    def send(self, typed=None, do="", live=False):
        self.fields |= {name: [text] for name, text in (typed or {}).items()}
        sent = {k: [one.replace("\n", "\r\n") for one in v] for k, v in self.fields.items()}
        headers = {"HX-Request": "true"} if live else {}
        page = self.client.post(self.url, sent | {"do": do}, headers=headers, follow=True)
        kept = self.fields if live and 'id="rule"' not in page.text else {}
        self.fields = {"source": self.fields["source"]} | kept | Fields(page.text).values
        return page


@pytest.fixture
def stored(owner):
    return publishing.save_draft(owner.organization, SOURCE, actor=None)


@pytest.fixture
def editor(owner, stored):
    return Editor(owner, stored)


@pytest.fixture
def signed_in(client, owner):
    client.force_login(owner.user)
    return client


def draft():
    return StoredSet.objects.get().draft


def recorded(member, tool, given, **fields):
    content = {"input": given, "cwd": PROJECT} | fields.pop("content", {})
    payload = msgspec.Raw(msgspec.json.encode(content))
    return store(member, tool=tool, client="claude", workspace=PROJECT, payload=payload, **fields)


def test_the_form_changes_what_was_typed_and_keeps_comments_and_deeper_keys(editor):
    typed = {
        "rule.effect": "review",
        "rule.approvals": "2",
        "rule.match.0.command": "make deploy\n\nm d",
    }
    assert "Draft saved" in editor.send(typed, "save").text
    assert draft() == (
        SOURCE.replace("deny", "review")
        .replace("agents.\n", "agents.\n    approvals: 2\n")
        .replace("make deploy  #", "[make deploy, m d]  #")
    )
    editor.send({"rule.effect": "deny", "rule.match.0.command": "make deploy"}, "save")
    assert draft() == SOURCE.replace("make deploy  #", "[make deploy]  #")


def test_emptying_a_field_and_typing_it_again_leaves_no_trace(editor):
    for name in ("rule.test.0.shell", "rule.match.0.command", "rule.id"):
        (text,) = editor.fields[name]
        editor.send({name: ""}, live=True)
        assert editor.source != SOURCE
        editor.send({name: text}, live=True)
        assert editor.source == SOURCE


def test_the_form_and_the_yaml_follow_each_other(editor):
    editor.send({"rule.reason": "From the form."}, live=True)
    editor.send({"source": editor.source.replace("From the form", "By hand")}, live=True)
    assert editor.fields["rule.reason"] == ["By hand."]
    moved = editor.source.replace(
        "rules:\n", "rules:\n  - {id: a, effect: ask, match: {tool: a}}\n"
    )
    editor.send({"source": moved, "rule.instead": "Both at once."}, "save")
    rule = parsed(draft()).rules[1]
    assert (rule.id, rule.reason, rule.instead) == ("deploy", "By hand.", "Both at once.")


def test_the_forms_changes_never_land_on_another_rule(editor):
    without = "name: ours\nrules:\n" + SOURCE[SOURCE.index("  - id: other") :]
    editor.send({"source": without, "rule.reason": "Typed."}, "save")
    assert draft().startswith(without)
    assert [rule.id for rule in parsed(draft()).rules if rule.reason == "Typed."] == ["deploy"]


def test_rules_conditions_and_tests_are_added_and_removed(editor):
    editor.send(do="drop-test:test.1")
    editor.send(do="open:1")
    editor.send(do="remove")
    editor.send(do="new")
    editor.send({"rule.id": "keys"}, "add:match.0.reads")
    editor.send({"rule.match.0.reads": "*.key"}, "add:match.1.command")
    editor.send(
        {"rule.match.1.command": "keys", "rule.test.0.shell": "cat a.key"}, "add:unless.0.reads"
    )
    typed = {
        "rule.unless.0.reads": "t.key",
        "rule.test.1.shell": "cat t.key",
        "rule.test.1.expect": "pass",
    }
    assert "2 rules, and 3 tests" in editor.send(typed, "save").text
    assert draft().endswith(
        "# the outage\n  - id: keys\n    effect: deny\n"
        "    match:\n      - reads: '*.key'\n      - command: keys\n"
        "    unless:\n      reads: t.key\n"
        "    tests:\n      - {shell: cat a.key, expect: deny}\n"
        "      - {shell: cat t.key, expect: pass}\n"
    )


def test_the_form_alters_nothing_else_in_any_built_in_rule():
    folder = PAYLOADS.parents[2] / "policies" / "packs"
    rules = [rule for pack in folder.glob("*.yaml") for rule in rules_in(pack.read_text())]
    assert len(rules) == sum(len(pack.rules) for pack in builtin_sets())
    for form in map(RuleForm, rules):
        assert form.changes(form.values | {"reason": "New."}) == {"reason": "New."}


@pytest.mark.parametrize(
    ("source", "told"),
    [
        ("name: ours\nrules: [", "not valid YAML"),
        ("", "The file is empty"),
        ("- a\n", "pairs"),
        ("name: ours\nrules: [5, [], {tests: [a, []], match: [a]}]", "pairs"),
        ("name: ours\n\0", "not valid YAML"),
        (SOURCE.replace("warn", "wran"), "Did you mean <code>warn</code>"),
        (SOURCE.replace("name: ours", "name: theirs"), "make a new set"),
    ],
)
def test_text_that_cannot_be_saved_stays_in_the_editor(editor, source, told):
    page = editor.send({"source": source}, "save")
    assert (page.status_code, draft()) == (400, SOURCE)
    assert told in page.text
    assert editor.source.strip() == source.strip()
    for action in ("open:2", "drop-test:test.0", "remove", "new", "open:x", "add:x"):
        assert (
            editor.send({"rule.reason": action, "rule.test.0.expect": "pass"}, action).status_code
            == 200
        )


def test_two_admins_changes_are_joined_or_shown_but_never_lost(owner, stored, editor):
    second = Editor(enrol("acme", "web", "second@example.com", Role.OWNER), stored, "?rule=other")
    second.send({"rule.effect": "ask"}, "save")
    assert "has changed this set" in editor.send({"rule.reason": "Mine."}, live=True).text
    assert editor.send(do="save").status_code == 409
    assert "Mine." not in draft()
    editor.send(do="save")
    assert draft() == SOURCE.replace("warn", "ask").replace("Not by agents", "Mine")

    second.send(do="open:0")
    for typed in ({"rule.reason": "Theirs."}, {}):
        page = second.send(typed, "save")
        assert (page.status_code, "Mine." in draft(), "Theirs." in second.source) == (
            409,
            True,
            True,
        )
    assert "owner@example.com changed this set" in page.text
    second.send(do=f"replace:{StoredSet.objects.get().revision}")
    assert "Theirs." in draft()


def test_only_the_draft_that_was_shown_is_published(signed_in, owner, stored):
    url = f"/orgs/acme/policies/{stored.id}/publish"
    shown = Fields(signed_in.get(url).text).values | {"teams": "web", "note": "Why."}
    publishing.save_draft(
        owner.organization, SOURCE.replace("expect: deny", "expect: ask"), actor=None
    )
    page = signed_in.post(url, shown)
    assert (page.status_code, "expect: ask" in page.text) == (409, True)
    assert signed_in.post(url, Fields(page.text).values).status_code == 400
    assert not stored.versions.exists()

    revision = publishing.save_draft(owner.organization, SOURCE, actor=None).revision
    assert (
        "Published ours@1" in signed_in.post(url, shown | {"revision": revision}, follow=True).text
    )
    assert (stored.versions.get().note, stored.assignments.get().team) == ("Why.", owner.team)


def test_a_set_is_assigned_and_a_draft_discarded(signed_in, owner, stored):
    url = f"/orgs/acme/policies/{stored.id}"
    publishing.publish(stored, actor=None)
    signed_in.post(f"{url}/teams", {"team": "web", "workspace_glob": "**/pay", "dry_run": "on"})
    assert "web in <code>**/pay</code> (dry run)" in signed_in.get("/orgs/acme/policies").text
    assert "No team follows" in signed_in.post(f"{url}/teams/web/remove", follow=True).text
    assert "every team" in signed_in.post(f"{url}/baseline", {"baseline": "on"}, follow=True).text
    revision = publishing.save_draft(owner.organization, "name: ours", actor=None).revision
    signed_in.post(f"{url}/discard", {"revision": revision - 1})
    assert draft() == "name: ours"
    signed_in.post(f"{url}/discard", {"revision": revision})
    assert draft() == SOURCE
    assert "already" in signed_in.post("/orgs/acme/policies", {"name": "OURS"}).text


@pytest.mark.parametrize(
    ("tool", "given", "match"),
    [
        (
            "Bash",
            {"command": "cd x && sudo terraform apply -auto-approve"},
            "command:terraform apply",
        ),
        (
            "Write",
            {"file_path": f"{PROJECT}/infra/a.tf", "content": "a: '#'\n"},
            "writes:./infra/a.tf",
        ),
        ("Read", {"file_path": "/home/dev/.npmrc"}, "reads:~/.npmrc"),
        ("WebFetch", {"url": "https://example.com/a"}, "host:example.com"),
        ("mcp__tracker__close", {"number": 5, "why": ""}, "mcp:tracker/close"),
        ("TodoWrite", {"todos": []}, "tool:TodoWrite"),
    ],
)
def test_a_decision_becomes_a_rule_whose_test_holds(signed_in, owner, tool, given, match):
    url = f"/orgs/acme/decisions/{recorded(owner, tool, given).id}"
    assert "Make a rule from this" in signed_in.get(url).text
    for count in ("1 rule, and 1 test", "2 rules, and 2 tests"):
        form = Fields(signed_in.get(f"{url}/rule").text).values | {"match": match, "effect": "ask"}
        assert count in signed_in.post(f"{url}/rule", form, follow=True).text
    assert StoredSet.objects.get().name == "web-rules"


def test_the_first_match_on_offer_is_not_the_whole_program(signed_in, owner):
    command = "kubectl -n prod delete deploy api"
    why = {"why": {"matched": command}}
    record = recorded(owner, "Bash", {"command": f"make build && {command}"}, content=why)
    form = signed_in.get(f"/orgs/acme/decisions/{record.id}/rule").context["form"]
    assert form["match"].value() == f"command:{command} $"


def test_publishing_says_where_it_will_stop_nothing(signed_in, owner, stored):
    owner.organization.teams.update(dry_run=True)
    form = {"revision": stored.revision, "teams": "web"}
    published = signed_in.post(f"/orgs/acme/policies/{stored.id}/publish", form, follow=True)
    assert "It is in dry run for web" in published.text


def test_a_wrong_block_becomes_an_exemption(signed_in, owner, stored):
    why = {"why": {"source": "builtin"}}
    record = recorded(
        owner, "Bash", {"command": "npm publish"}, rule="package.publish", content=why
    )
    form = {"match": "command:npm publish", "effect": "exempt", "set_name": "ours"}
    signed_in.post(f"/orgs/acme/decisions/{record.id}/rule", form)
    checked = check(draft(), actor=owner)
    assert (checked.problems, checked.tests, draft().startswith(SOURCE)) == ((), 4, True)


def test_the_playground_shows_both_verdicts_and_writes_nothing(signed_in, stored):
    text = "STAGE=prod make deploy '<script>'"
    form = {"text": text, "team": "web", "draft": stored.id, "shell": "bash", "client": "claude"}
    with CaptureQueriesContext(connection) as queries:
        page = signed_in.post("/orgs/acme/playground", form)
    trial = page.context["trial"]
    assert (trial.published.verdict, trial.draft.verdict, trial.draft.rule) == (
        "pass",
        "deny",
        "deploy",
    )
    assert "does not follow this set yet" in page.text
    assert "<script>" not in page.text
    assert {query["sql"].split()[0] for query in queries} <= {"SELECT", "DECLARE", "SHOW"}
    assert not Record.objects.filter(kind="hook").exists()


def test_a_developer_sees_what_is_published_and_no_draft(client, owner, stored):
    publishing.publish(stored, actor=None)
    publishing.save_draft(owner.organization, SOURCE + "# unannounced", actor=None)
    publishing.save_draft(owner.organization, "name: unannounced", actor=None)
    client.force_login(enrol("acme", "web", "dev@example.com", Role.DEVELOPER).user)
    url = f"/orgs/acme/policies/{stored.id}"
    for path in (
        "/orgs/acme/policies",
        "/orgs/acme/playground",
        url,
        f"{url}/versions/1",
        f"{url}/teams",
    ):
        page = client.get(path, follow=True)
        assert (page.status_code, "unannounced" in page.text) == (200, False)
    for step in (
        "",
        "/try",
        "/replays",
        "/publish",
        "/discard",
        "/versions/1",
        "/teams",
        "/baseline",
    ):
        assert client.post(url + step).status_code == 403


@pytest.mark.usefixtures("unnoted_tokens")
def test_lists_make_as_many_queries_for_one_row_as_for_many(signed_in, api_as, owner, stored):
    api, counts = api_as(owner), []
    api.get("/api/v1/orgs/acme/teams")  # a token's first use is written down
    for rows in (range(1), range(1, 12)):
        for row in rows:
            member = enrol("acme", f"team{row}", f"dev{row}@example.com")
            recorded(member, "Bash", {"command": "make deploy"})
            for name in ("ours", f"set{row}"):
                one = publishing.save_draft(owner.organization, f"name: {name} # {row}", actor=None)
                publishing.publish_to(one, [member.team], actor=None)
            one = publishing.save_draft(
                owner.organization, SOURCE.replace("env", "# env"), actor=None
            )
            replay = runs.start(one, actor=owner)
            advance(replay.id)
        assert replay.results.count() == rows.stop
        ours = [f"/{stored.id}/versions", f"/{stored.id}/replays", ""]
        with CaptureQueriesContext(connection) as queries:
            for path in (
                *(f"policies{one}" for one in ours),
                f"policies/{stored.id}/teams",
                f"replays/{replay.id}",
                "playground",
            ):
                assert signed_in.get(f"/orgs/acme/{path}").status_code == 200
            for path in (*(f"policy-sets{one}" for one in ours), f"replays/{replay.id}/results"):
                assert api.get(f"/api/v1/orgs/acme/{path}").status_code == 200
        counts.append(len(queries))
    assert counts[0] == counts[1]


SCENES = """\
name: ours
rules:
  - id: main
    effect: deny
    match: {command: git push, branch: main}
    tests:
      - shell: sh fix.sh
        before:
          - git fetch  # first
          - {command: git status, output: On branch main, failed: false}
          - tool: Write
            input:
              file_path: fix.sh
              content: |
                git push
          - {tool: WebFetch, input: {url: "https://example.com"}}
        context: {branch: main, remotes: {origin: a, fork: b}}
        Groups: [a, b]
        seen: [x]
        expect: deny
  - {id: saw, mark: data, match: {reads: a.csv}, tests: [{shell: cat a.csv, expect: mark}]}
"""


def test_a_tests_scene_survives_the_form_and_changes_only_where_typed(editor):
    editor.send({"source": SCENES}, live=True)
    editor.send({"rule.reason": "No."}, live=True)
    assert editor.source == SCENES.replace("deny\n", "deny\n    reason: No.\n", 1)
    typed = {
        "rule.reason": "",
        "rule.test.0.before.0.text": "git pull",
        "rule.test.0.before.1.text": "git branch",
        "rule.test.0.before.2.text": "go.sh",
        "rule.test.0.context.remotes.origin": "c",
        "rule.test.0.groups": "a\n\n",
    }
    editor.send(typed, live=True)
    assert editor.source == (
        SCENES.replace("git fetch", "git pull")
        .replace("git status", "git branch")
        .replace("path: fix.sh", "path: go.sh")
        .replace("origin: a", "origin: c")
        .replace("[a, b]", "[a]")
    )
    editor.send({"rule.test.0.before.0.kind": "Read", "rule.test.0.before.0.output": "1"})
    editor.send({"rule.test.0.before.1.text": "", "rule.test.0.before.1.output": ""})
    first, *others = rules_in(editor.source)[0]["tests"][0]["before"]
    assert first == {"tool": "Read", "input": {"file_path": "git pull"}, "output": "1"}
    assert [step["tool"] for step in others] == ["Write", "WebFetch"]


def test_a_rule_and_its_tests_scene_are_built_in_the_form_alone(editor, owner):
    editor.send(do="new")
    for name in ("match.0.branch", "match.0.folder", "test.0.context.branch", "test.0.groups"):
        editor.send(do=f"add:{name}")
    editor.send({"rule.test.0.context.branch": "main", "rule.test.0.groups": "ops"})
    editor.send(do="add:test.0.before.0.text")
    assert editor.fields["rule.test.0.context.branch"] == ["main"]  # although it has no command yet
    typed = {
        "rule.match.0.command": "make",
        "rule.match.0.branch": "main",
        "rule.match.0.folder": "infra/**",
        "rule.when": '"ops" in person.groups && count("shell", 9) == 1',
        "rule.test.0.shell": "make",
        "rule.test.0.cwd": "infra",
        "rule.test.0.before.0.text": "ls",
    }
    editor.send(typed, "save")
    assert rules_in(draft())[2]["tests"] == [
        {"shell": "make", "cwd": "infra", "expect": "deny", "groups": ["ops"]}
        | {"context": {"branch": "main"}, "before": ["ls"]}
    ]
    assert not check(draft(), actor=owner).problems


def test_a_rule_that_only_marks(editor, owner):
    editor.send({"rule.effect": "pass", "rule.mark": "deployed"}, "save")
    assert rules_in(draft())[0]["tests"][0]["expect"] == "mark"
    assert not check(draft(), actor=owner).problems
    editor.send({"source": SCENES}, "open:1")
    assert editor.fields["rule.effect"] == ["pass"]
    editor.send({"rule.mark": "more"})
    assert editor.source == SCENES.replace("mark: data", "mark: more")


def test_the_examples_in_the_help_are_sound_conditions():
    html = render_to_string("editor/_condition_help.html")
    examples = re.findall("<code>(.*)</code>", html)
    assert examples
    for example in examples:
        Condition(unescape(example))


def test_fields_that_the_effect_hides_do_not_block_saving(editor):
    review = {"rule.effect": "review", "rule.approvers": "role:admin", "rule.approvals": "2"}
    review |= {"rule.escalate_after": "5", "rule.escalate_to": "group:On call\r\n"}
    editor.send(review, live=True)
    assert "approvers" in editor.source
    rule = load_policy_set(editor.source).rules[0]
    assert (rule.escalate_after, rule.escalate_to) == (5, ("group:on call",))
    editor.send({"rule.effect": "deny"}, live=True)
    assert editor.send(do="save").status_code == 200
    assert draft() == SOURCE


@pytest.mark.parametrize("source", [SOURCE, "name: ours\n", "name: ours\nrules: []\n"])
def test_two_admins_new_rules_stay_their_own(owner, source):
    stored = publishing.save_draft(owner.organization, source, actor=None)
    first, second = Editor(owner, stored), Editor(owner, stored)
    for editor, command in ((first, "theirs"), (second, "mine")):
        editor.send(do="new")
        page = editor.send({"rule.match.0.command": command}, "save")
    assert "yours is now <code>new-rule-2</code>" in page.text
    assert second.send({"rule.effect": "warn"}, "save").status_code == 200
    assert rules_in(draft())[-2:] == [
        {"id": "new-rule", "effect": "deny", "match": {"command": "theirs"}},
        {"id": "new-rule-2", "effect": "warn", "match": {"command": "mine"}},
    ]


def test_new_rules_of_two_sets_get_different_ids(owner):
    for name in ("one", "two", "three"):
        stored = publishing.save_draft(owner.organization, f"name: {name}\n", actor=None)
        editor = Editor(owner, stored)
        editor.send(do="new")
        editor.send({"rule.match.0.command": name}, "save")
    ids = [rule["id"] for one in StoredSet.objects.all() for rule in rules_in(one.draft)]
    assert sorted(ids) == ["new-rule", "new-rule-2", "new-rule-3"]
