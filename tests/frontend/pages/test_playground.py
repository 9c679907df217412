"""The playground with a session and an asker. The commands are data and are never run."""

import io
import json
from urllib.parse import quote

import pytest
from django.core.management import CommandError, call_command

from policies.engine.rules import load_policy_set
from policies.scenarios import recorded
from policies.sets import publishing, suggestions
from policies.sets.drafts import check
from policies.teams.switches import set_switches
from policies.tenants.enrolment import enrol
from policies.tenants.groups import set_groups
from policies.tenants.models import Role
from tests.support.hooks import AWS_KEY, GITHUB_TOKEN, PROJECT, bash, event, post, pre

SOURCE = """name: ours
rules:
- {id: no-main, effect: deny, match: {command: git push, branch: main}}
- {id: ours, effect: deny, match: {command: git fetch}, unless: {repo: github.com/acme/*}}
- {id: staging, effect: deny, match: {command: make apply}, unless: {folder: infra/staging/**}}
- {id: marked, effect: ask, match: {command: make send, marks: secret-read}}
- {id: costly, effect: ask, match: {command: make more}, when: session.usage.total_tokens > 100}
- id: who
  effect: ask
  match: {command: make ship}
  when: >
    "contractors" in person.groups || person.email == "new@example.com" || model == "small"
    || permission_mode == "bypassPermissions"
- id: freeze
  effect: deny
  match: {command: make release}
  when: team == "web" && now < timestamp("2020-01-01T00:00:00Z")
"""
PAGE, API = "/orgs/acme/playground", "/api/v1/orgs/acme/playground"
FORM = {"team": "web", "shell": "bash", "client": "claude"}
STATUS = {"shell": "git status", "output": "On branch main\n"}
KEY = {"tool": "Read", "input": {"file_path": "/home/dev/.aws/credentials"}}
CASES = [
    ("git push", {}, ""),
    ("git push", {"context": {"branch": "main"}}, "no-main"),
    ("git push", {"context": {"branch": "main"}, "before": ["git checkout -b fix"]}, ""),
    ("git push", {"before": ["git switch main"]}, "no-main"),
    ("git push", {"before": [STATUS]}, "no-main"),
    ("git fetch", {"context": {"remotes": {"origin": "git@github.com:acme/web.git"}}}, ""),
    ("git fetch", {"context": {"remotes": {"origin": "git@github.com:evil/web.git"}}}, "ours"),
    ("make apply", {"cwd": "infra/staging"}, ""),
    ("make apply", {"cwd": "/srv/app/infra/staging", "workspace": "/srv/app"}, ""),
    ("make apply", {"cwd": "infra/prod"}, "staging"),
    ("cd ../prod && make apply", {"cwd": "infra/staging"}, "staging"),
    ("make send", {"before": [KEY]}, "marked"),
    ("make send", {"marks": ["secret-read"]}, "marked"),
    ("make more", {"usage": {"input_tokens": 101}}, "costly"),
    ("make ship", {"groups": ["staff"], "person": "old@example.com", "model": "large"}, ""),
    ("make ship", {"groups": ["staff", "Contractors"]}, "who"),
    ("make ship", {"person": "new@example.com"}, "who"),
    ("make ship", {"person": "Temp@example.com"}, "who"),
    ("make ship", {"model": "small"}, "who"),
    ("make ship", {"permission_mode": "bypassPermissions"}, "who"),
    ("make release", {}, ""),
    ("make release", {"now": "2020-01-01 00:30 Europe/Berlin"}, "freeze"),
]


@pytest.fixture
def signed_in(client, owner):
    client.force_login(owner.user)
    return client


@pytest.fixture
def stored(owner):
    set_groups(enrol("acme", "web", "temp@example.com", Role.DEVELOPER), ["Contractors"])
    stored = publishing.save_draft(owner.organization, SOURCE, actor=None)
    publishing.publish_to(stored, [owner.team], actor=None)
    stored.refresh_from_db()
    return stored


def as_form(given):
    form = FORM | given | given.get("context", {}) | given.get("usage", {})
    form["remotes"] = "\n".join(map(" ".join, form.get("remotes", {}).items()))
    form["before"] = json.dumps(given["before"]) if "before" in given else ""
    form |= {name: ", ".join(given.get(name, ())) for name in ("groups", "marks")}
    return {name: value for name, value in form.items() if not isinstance(value, dict)}


def explain(*arguments):
    call_command("explain", *arguments, stdout=(printed := io.StringIO()))
    return printed.getvalue()


def as_flags(given, folder):
    flags = []
    for name, value in given.items():
        if name == "before":
            (folder / "steps").write_text(json.dumps(value))
            flags.append(f"--steps={folder / 'steps'}")
        elif isinstance(value, list):
            flags += [f"--{name[:-1]}={one}" for one in value]
        else:
            value = json.dumps(value) if isinstance(value, dict) else value
            flags.append(f"--{name.replace('_', '-')}={value}")
    return flags


def test_the_page_try_the_api_and_explain_take_the_same_session_and_asker(
    signed_in, api_as, owner, stored, tmp_path
):
    for text, given, rule in CASES:
        form = as_form(given) | {"text": text}
        trying = f"/orgs/acme/policies/{stored.id}/try"
        flags = as_flags({"cwd": ".", "workspace": PROJECT} | given, tmp_path)
        got = [
            signed_in.post(PAGE, form).context["trial"].published.rule,
            signed_in.post(trying, form).context["trial"].draft.rule,
            api_as(owner).post(API, {"text": text} | given, "json").json()["published"]["rule"],
            json.loads(explain(text, "--json", "--org=acme", "--team=web", *flags))["rule"],
        ]
        assert got == [rule] * 4, (text, given)


@pytest.mark.parametrize(
    "typed",
    [
        "\ufeff\r\n# first\r\n[ -f x ]\r\n\r\n  git switch main\r\n",
        "\ufeff- ls\r\n-\r\n- Shell: git status\r\n  output: |\r\n    On branch main\r\n",
        "before:\n  - git switch main",
    ],
)
def test_steps_are_read_as_people_type_them(signed_in, stored, typed):
    page = signed_in.post(PAGE, FORM | {"text": "git push", "before": typed})
    assert page.context["trial"].published.rule == "no-main"
    assert [fold["open"] for fold in page.context["form"].folds] == [True, False, False]


@pytest.mark.parametrize(
    ("field", "typed", "said"),
    [
        ("before", "- ls\n- {shel: ls}", "Line 2: Unknown key “shel”"),
        ("before", "- {shell: ls", "not valid YAML"),
        ("before", "- {output: x}", "A step takes one of"),
        ("before", "ls\n" * 51, "50 earlier steps at most"),
        ("remotes", "a b c", "one remote to a line"),
        ("now", "tomorrow", "is not a time"),
        ("now", "2026-12-24 18:00 Berlin", "Europe/Berlin"),
        ("workspace", "project", "whole path"),
    ],
)
def test_bad_input_is_explained_beside_its_field_and_kept(signed_in, field, typed, said):
    page = signed_in.post(PAGE, FORM | {"text": "ls", field: typed})
    form = page.context["form"]
    assert (page.status_code, page.context["trial"], form[field].value()) == (400, None, typed)
    assert said in form.errors[field][0]
    assert any(fold["open"] for fold in form.folds)


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"before": ["ls", {"tool": ["x"]}]}, "before: Step 2: `tool` needs some text"),
        ({"before": "ls"}, "before: Expected a list"),
        ({"before": [{"shell": "ls", "output": "x" * 200_001}]}, "200,000 characters"),
        ({"context": {"brnch": "main"}}, "Did you mean `branch`?"),
        ({"context": {"branch": 1}}, "context: `branch` cannot be used"),
        ({"context": {"remotes": ["x"]}}, "context: `remotes` cannot be used"),
        ({"usage": {"tokens": 1}}, "usage: Unknown key"),
    ],
)
def test_the_api_names_what_is_wrong(api_as, owner, given, said):
    answer = api_as(owner).post(API, {"text": "ls"} | given, "json")
    assert answer.status_code == 400
    assert said in answer.json()["detail"]


def test_explain_takes_commands_and_pairs_and_says_which_steps_would_be_stopped(tmp_path):
    (policy := tmp_path / "ours.yaml").write_text(SOURCE)
    ours = f"--policy={policy}"
    printed = explain("git push", ours, "--before=git push -f", "--context", "branch=main")
    assert "no-main" in printed
    assert "Step 1 would itself get deny" in printed
    assert "Verdict: pass" in explain(
        "git fetch", ours, "--context=remotes.origin=https://github.com/acme/a"
    )
    assert "Verdict: pass" in explain("make apply", ours, "--cwd=infra/staging")
    for flag in ("--context=main", "--context={", "--usage=input_tokens=many", "--now=soon"):
        with pytest.raises(CommandError):
            explain("ls", flag)


def test_a_pasted_body_brings_its_permission_mode(signed_in, stored):
    text = json.dumps(bash("make ship", permission_mode="bypassPermissions"))
    assert signed_in.post(PAGE, FORM | {"text": text}).context["trial"].published.rule == "who"


def with_context(gate, body, **context):
    return gate.post(body, headers={"Hookgate-Context": quote(json.dumps(context))})


def ran(gate, command, output=""):
    gate.post(post("Bash", {"command": command}, {"stdout": output}))


def opened(signed_in, record):
    """The page for the record, and its verdict once it is sent as it stands."""
    page = signed_in.get(f"{PAGE}?decision={record.id}")
    values = {field.name: field.value() or "" for field in page.context["form"]}
    return page, signed_in.post(PAGE, values).context["trial"].published


@pytest.fixture
def pushed(gate, stored):
    gate.catch_up()
    with_context(gate, event("SessionStart"), branch="fix", kube_context="kind-dev")
    ran(gate, "cat notes.txt", "private notes")
    ran(gate, "git switch main")
    for number in range(3):
        ran(gate, f"echo {number}", "noise")
    return gate.record(gate.post(bash("git push")))


def test_a_record_opens_with_its_steps_and_context(signed_in, pushed, monkeypatch):
    assert f"{PAGE}?decision={pushed.id}" in signed_in.get(f"/orgs/acme/decisions/{pushed.id}").text
    page, again = opened(signed_in, pushed)
    initial = page.context["form"].initial
    assert (again.rule, initial["branch"], initial["person"]) == ("no-main", "fix", pushed.person)
    assert "- git switch main\n- echo 0\n" in initial["before"]

    monkeypatch.setattr(recorded, "MAX_STEPS", 2)
    page, again = opened(signed_in, pushed)
    assert again.rule == "no-main"
    assert "Of the 5 calls that ran before it, 2 are here." in page.text
    monkeypatch.setattr(recorded, "LOOK_BACK", 2)
    assert "Some of its session is missing" in opened(signed_in, pushed)[0].text


def test_a_later_context_is_not_undone_by_an_earlier_step(signed_in, gate, pushed):
    with_context(gate, event("UserPromptSubmit", prompt="go on"), branch="other")
    record = gate.record(gate.post(bash("git push")))
    assert (record.verdict, opened(signed_in, record)[1].verdict) == ("pass", "pass")


def test_another_tools_record_and_a_redacted_secrets_mark_come_along(signed_in, gate, stored):
    gate.catch_up()
    ran(gate, "./show", AWS_KEY)
    page, again = opened(signed_in, gate.record(gate.post(bash("make send"))))
    assert (again.rule, AWS_KEY in page.text) == ("marked", False)
    write = gate.record(gate.post(pre("Write", {"file_path": "~/.zshrc", "content": "é\n"})))
    assert opened(signed_in, write)[1].rule == write.rule != ""


def test_only_a_readable_and_whole_record_opens(client, signed_in, gate, owner, pushed):
    set_switches(owner.team, {"metadata_only": True}, actor=None)
    gate.catch_up()
    bare = gate.record(gate.post(bash("ls")))
    assert "cannot be tried again" in signed_in.get(f"{PAGE}?decision={bare.id}").text
    assert signed_in.get(f"{PAGE}?decision=nonsense").status_code == 400
    client.force_login(enrol("acme", "web", "dev@example.com", Role.DEVELOPER).user)
    assert client.get(f"{PAGE}?decision={pushed.id}").status_code == 404


def test_a_rule_from_a_record_is_tested_with_only_the_steps_that_bear_on_it(owner, pushed):
    chosen = suggestions.Suggestion("command", "git push")
    made, _ = suggestions.make_rule("new", pushed, chosen, "ask", actor=owner)
    (test,) = load_policy_set(made.draft).rules[0].tests
    assert [step.input["command"] for step in test.before] == ["git switch main"]
    assert (test.context.branch, test.context.kube_context) == ("fix", "kind-dev")
    assert "notes" not in made.draft
    assert pushed.person not in made.draft


def test_a_trial_is_saved_as_a_test_with_its_steps_and_context(signed_in, owner, stored):
    remote = f"https://x:{GITHUB_TOKEN}@github.com/acme/web.git"
    given = {"before": [STATUS], "cwd": "web", "context": {"remotes": {"origin": remote}}}
    form = as_form(given) | {"text": "git push", "draft": stored.id}
    assert "Save as a test" in signed_in.post(PAGE, form).text
    assert signed_in.post(PAGE, form | {"save": ""}).url == f"/orgs/acme/policies/{stored.id}"
    late = as_form({"now": "2019-01-01"}) | {"text": "make release", "draft": stored.id}
    signed_in.post(PAGE, late | {"save": ""})
    stored.refresh_from_db()
    second, first = load_policy_set(stored.draft).tests
    assert (first.expect, first.before[0].output) == ("deny", STATUS["output"])
    assert (first.call.cwd, first.call.workspace) == (f"{PROJECT}/web", PROJECT)
    assert first.context.remotes == {"origin": "https://github.com/acme/web.git"}
    assert (first.call.asker.team, second.call.asker.team) == ("", "web")
    assert check(stored.draft, actor=owner).problems == ()


def test_a_trial_that_would_not_hold_as_a_test_is_not_saved(signed_in, owner, stored):
    other = publishing.save_draft(owner.organization, "name: other", actor=None)
    form = FORM | {"text": "make apply", "draft": other.id, "save": ""}
    assert "It was not saved" in signed_in.post(PAGE, form).text
    other.refresh_from_db()
    assert "tests" not in other.draft
