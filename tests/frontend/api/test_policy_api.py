import json
import re
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest
from django.db import connection

from approvals.simulation.replay import advance
from audit.models import Record
from policies.models import StoredSet
from policies.replay import runs
from policies.sets import drafts, publishing
from policies.tenants.enrolment import enrol
from policies.tenants.models import Role, TeamRole
from tests.support.hooks import FORBIDDEN, PAYLOADS, bash, post
from tests.support.records import store

SOURCE = "name: ours  # kept\n"
RULE = {
    "effect": "deny",
    "match": {"command": "make x"},
    "tests": [{"shell": "make x", "expect": "deny"}],
}


@pytest.fixture
def calls_of(api_as):
    def calls_of(member):
        client = api_as(member)

        def call(method, path, status=200, **body):
            url = f"/api/v1/orgs/{member.organization.slug}/{path}"
            answer = client.generic(method, url, json.dumps(body), "application/json")
            assert answer.status_code == status, answer.content
            return answer.content and answer.json()

        return call

    return calls_of


@pytest.fixture
def call(calls_of, owner):
    return calls_of(owner)


def test_a_rule_is_written_tried_replayed_published_and_rolled_back(call, owner):
    content = msgspec.Raw(b'{"input": {"command": "make x"}}')
    record = store(owner, tool="Bash", payload=content)
    made = call("POST", "policy-sets", 201, source=SOURCE)
    ours = f"policy-sets/{made['id']}"
    call("POST", f"{ours}/versions", 201, revision=1, teams=["web"])
    assert call("PUT", f"{ours}/draft/rules/x", 409, revision=1, rule=RULE)["error"] == "conflict"
    draft = call("PUT", f"{ours}/draft/rules/x", revision=2, rule=RULE)
    assert draft["source"].startswith(SOURCE)
    assert call("POST", "policy-sets/check", source=draft["source"]) == {
        "problems": [],
        "rules": 1,
        "tests": 1,
    }
    tried = call("POST", "playground", text="make x", draft=made["id"])
    assert (tried["published"]["verdict"], tried["draft"]["verdict"]) == ("pass", "deny")

    replay = call("POST", f"{ours}/replays", 202, days=7)
    advance(replay["id"])
    assert call("GET", f"replays/{replay['id']}")["state"] == "done"
    assert call("GET", f"replays/{replay['id']}/report")["by_rule"] == [
        {"rule": "x", "published": "pass", "draft": "deny", "count": 1}
    ]
    (result,) = call("GET", f"replays/{replay['id']}/results?rule=x")["results"]
    assert result["decision"] == str(record.id)

    assert "+  - id: x" in call("GET", f"{ours}/diff")["diff"]
    assert call("POST", f"{ours}/versions", 201, revision=3, note="Why.")["number"] == 2
    assert call("POST", "playground", text="make x")["published"]["rule"] == "x"
    assert call("POST", f"{ours}/versions/1/roll-back", 201, revision=4)["source"] == SOURCE
    assert "-  - id: x" in call("GET", f"{ours}/diff?new=3")["diff"]
    assert call("GET", f"{ours}/diff?old=1&new=3")["diff"] == ""
    assert [one["number"] for one in call("GET", f"{ours}/versions")["results"]] == [3, 2, 1]
    assert call("PUT", f"{ours}/teams/web", dry_run=True)["assignments"][0]["dry_run"] is True
    call("DELETE", f"{ours}/teams/web", 204)
    assert call("PUT", f"{ours}/baseline", baseline=True)["baseline"] is True
    assert Record.objects.filter(event="policy.drafted").count() == 2

    match = call("GET", f"decisions/{record.id}/rule")["matches"][0]
    made = call("POST", f"decisions/{record.id}/rule", 201, **match, effect="ask", set_name="new")
    assert made["rule"] == "make-x"
    call("POST", f"policy-sets/{made['policy_set']['id']}/draft/discard", 204, revision=2)
    assert call("GET", "policy-sets?name=new")["results"] == []


def test_bad_input_is_named_and_changes_nothing(call):
    ours = f"policy-sets/{call('POST', 'policy-sets', 201, source=SOURCE)['id']}"
    for method, path, body, told in [
        ("POST", "policy-sets", {"source": 'name: "a\\0"'}, "control characters"),
        ("POST", "policy-sets", {"source": "name: a\nrulez: []"}, "line 2"),
        ("PUT", f"{ours}/draft", {"source": SOURCE}, "revision"),
        ("PUT", f"{ours}/draft/rules/x", {"revision": 1, "rule": {"effect": 5}}, "no `match`"),
        ("PUT", f"{ours}/draft/rules/x", {"revision": 1, "rule": None}, "no rule x"),
        ("PUT", f"{ours}/draft/rules/x", {"revision": 1, "rule": {"": "\ud800"}}, "cannot"),
        ("POST", f"{ours}/versions", {"revision": 1, "teams": ["nope"]}, "no such team"),
        ("POST", f"{ours}/replays", {"days": 0}, "days"),
        ("POST", "playground", {"text": '{"tool_name": '}, "not valid JSON"),
        ("POST", "playground", {"text": json.dumps(post("Bash", {}))}, "pre-tool"),
    ]:
        assert told in call(method, path, 400, **body)["detail"]
    call("GET", f"{ours}/versions/{10**30}", 404)
    assert StoredSet.objects.values_list("draft", "current").get() == (SOURCE, None)


def test_the_playground_reads_every_agents_body(call):
    pasted = "\ufeff" + json.dumps(bash(FORBIDDEN), indent=2).replace("\n", "\r\n")
    for text in (pasted, f"{{ {FORBIDDEN}; }}"):
        assert call("POST", "playground", text=text)["published"]["rule"] == "git.skip-hooks"
    for client in ("claude", "codex", "copilot", "cursor", "gemini", "grok", "qwen"):
        files = sorted((PAYLOADS / client).glob("*.json"))
        named = re.compile('(?i)"(pre_?tool_?use|BeforeTool)"')
        body = next(one for one in files if named.search(one.read_text()))
        tried = call("POST", "playground", text=body.read_text(), client=client)
        assert tried["published"]["trace"]["effects"]["kind"]


def test_a_set_is_changed_only_by_an_admin_of_every_team_that_it_binds(calls_of, owner):
    stored = publishing.save_draft(owner.organization, SOURCE, actor=None)
    publishing.publish_to(stored, [owner.team], actor=None)
    lead = enrol("acme", "data", "lead@example.com", Role.DEVELOPER)
    TeamRole.objects.create(member=lead, team=lead.team, role=Role.ADMIN)
    reviewer = calls_of(enrol("acme", "web", "reviewer@example.com", Role.REVIEWER))
    rival = calls_of(enrol("rival", "web", "rival@example.com"))
    ours, replay = f"policy-sets/{stored.id}", runs.start(stored, actor=owner)
    for call, status in ((calls_of(lead), 403), (reviewer, 403), (rival, 404)):
        call("PUT", f"{ours}/draft", status, source=SOURCE, revision=2)
        call("PUT", f"{ours}/draft/rules/x", status, rule=RULE, revision=2)
        for step in ("versions", "versions/1/roll-back", "draft/discard"):
            call("POST", f"{ours}/{step}", status, revision=2)
        call("POST", f"{ours}/replays", status, teams=["web"])
        call("DELETE", f"{ours}/teams/web", status)
        call("GET", f"replays/{replay.id}/results", 403 if call is reviewer else 404)
    for path in ("draft", "diff"):
        reviewer("GET", f"{ours}/{path}", 403)
    reviewer("POST", "playground", 403, text="ls", draft=str(stored.id))
    rival("POST", "playground", 400, text="ls", draft=str(stored.id))


def test_of_saves_at_the_same_moment_one_wins(transactional_db, owner):
    stored = publishing.save_draft(owner.organization, SOURCE, actor=None)

    def save(number):
        try:
            mine = StoredSet.objects.get()
            drafts.edit_draft(mine, f"{SOURCE}# {number}\n", revision=stored.revision, actor=owner)
        except publishing.Stale:
            return None
        finally:
            connection.close()
        return mine.draft

    with ThreadPoolExecutor(4) as pool:
        assert [*filter(None, pool.map(save, range(4)))] == [StoredSet.objects.get().draft]
