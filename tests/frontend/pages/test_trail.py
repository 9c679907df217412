import csv
import io
import json
import re
from datetime import timedelta

import msgspec
import pytest
from django.utils import timezone
from django.utils.html import strip_tags
from jsonschema import Draft202012Validator
from ocsf_json_schema import OcsfJsonSchemaEmbedded, get_ocsf_schema

from audit import search
from audit.changes import record_change
from audit.export import ocsf
from audit.findings import finding_for
from audit.ingest.entries import first_id_at, to_microseconds
from audit.ingest.refusals import RefusalCounter, refusals_since
from audit.integrity import chain
from audit.models import Record
from frontend.queries.filters import DecisionFilter
from policies.teams.switches import set_switches
from policies.tenants.enrolment import enrol
from policies.tenants.models import Role
from policies.tenants.trail import set_trail
from tests.support.hooks import NEWLY_STOPPED, bash, decision, post
from tests.support.records import entry_of, store

ACME = "/api/v1/orgs/acme"


def found(api, route="decisions", **query):
    response = api.get(f"{ACME}/{route}", query)
    assert response.status_code == 200, response.text
    return [row.get("summary", row["event"]) for row in response.json()["results"]]


def streamed(response):
    assert response.status_code == 200
    return b"".join(response.streaming_content).decode()


def test_each_filter(owner, api_as, monkeypatch):
    api = api_as(owner)
    store(owner, summary="other", paths=("/w/.envrc", "/auth/src"), hosts=("notexample.com",))
    fields = {"session": "s", "client": "codex", "tool": "Bash", "verdict": "deny", "rule": "r"}
    places = {"paths": ("/x", "/w/src/auth/.env"), "hosts": ("api.example.com", "x"), "host": "pc"}
    body = msgspec.Raw(b'{"output":"say \\"deep\\""}')
    wanted = store(owner, summary="Needle 100%", payload=body, **fields, **places)
    for name, value in [
        *fields.items(),
        *(("q", text) for text in ("needle", "0%", 'say "deep"')),
        *(("path", path) for path in (".env", "src/auth", "/w/src/auth/.env", "SRC\\auth\\")),
        *(("host", host) for host in ("pc", "example.com", "API.example.com")),
        ("since", wanted.at.isoformat()),
    ]:
        assert found(api, **{name: value}) == ["Needle 100%"], (name, value)
    assert found(api, until=wanted.at.isoformat()) == ["other"]
    assert len(found(api, team="web", person="Owner@example.com")) == 2
    assert found(api, q="n_edle") == found(api, path="auth/.en") == found(api, host="example") == []
    monkeypatch.setattr(search, "READ_WHOLE", 0)
    assert found(api, q="needle") == ["Needle 100%"]
    for bad in ({"since": "soon"}, {"until": "0001-01-01"}, {"q": "a\0"}, {"verdict": "no"}):
        assert api.get(f"{ACME}/decisions", bad).status_code == 400


@pytest.mark.parametrize("query", ["", "q=day", "path=src", "host=example.com", "action=send"])
def test_paging_runs_on_from_recent_records_into_old_ones(owner, api_as, query):
    ages = [0, 1, 13, 15, 16, 90, 400]
    for days in ages:
        then = timezone.now() - timedelta(days=days)
        entry = entry_of(owner, summary=f"day {days}", paths=("/src/a",), hosts=("example.com",))
        entry.payload = doing("send local", "send unknown")
        entry.id, entry.at = first_id_at(then), to_microseconds(then)
        chain.append(owner.organization_id, [entry])
    api, url, seen = api_as(owner), f"{ACME}/decisions?limit=2&{query}", []
    while url:
        page = api.get(url).json()
        seen, url = seen + [row["summary"] for row in page["results"]], page["next"]
    assert seen == [f"day {days}" for days in ages]


def test_each_role_pages_through_and_exports_only_its_own_share(owner, api_as):
    dev = enrol("acme", "data", "dev@example.com", Role.DEVELOPER)
    reviewer = enrol("acme", "data", "reviewer@example.com", Role.REVIEWER)
    rival = enrol("rival", "data", "dev@example.com")
    for number, who in enumerate([owner, dev, reviewer, rival] * 2):
        store(who, summary=str(number))
    for who, share in ((owner, "654210"), (reviewer, "6521"), (dev, "51")):
        api, url, seen = api_as(who), f"{ACME}/decisions?limit=3", ""
        while url:
            page = api.get(url).json()
            seen, url = seen + "".join(row["summary"] for row in page["results"]), page["next"]
        lines = streamed(api.get(f"{ACME}/decisions/export.jsonl")).splitlines()
        assert seen == "".join(json.loads(line)["summary"] for line in lines) == share
    assert found(api_as(reviewer), team="data") == list("6521")
    assert "organization.created" not in found(api_as(reviewer), "changes")
    assert found(api_as(owner), "changes", event="trail.exported") == ["trail.exported"] * 3
    for path in ("", "/feed", "/export.csv", "/settings", "/destinations"):
        assert api_as(reviewer).get(f"{ACME}/trail{path}").status_code == 403
        assert api_as(rival).get(f"{ACME}/trail{path}").status_code == 404


def test_the_feed_misses_no_late_record(owner, api_as):
    api, late = api_as(owner), entry_of(owner, summary="late")
    store(owner)
    cursor = api.get(f"{ACME}/trail/feed").json()["cursor"]
    chain.append(owner.organization_id, [late])
    assert found(api, "trail/feed", after=cursor) == ["late"]
    assert api.get(f"{ACME}/trail/feed", {"after": cursor + 1}).json()["cursor"] == cursor + 1


def test_csv_cells_stay_text(owner, api_as):
    texts = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "\uff1d1"]
    for text in [*texts, 'a,"b"\nc']:
        store(owner, summary=text)
    text = streamed(api_as(owner).get(f"{ACME}/trail/export.csv", HTTP_ACCEPT="text/csv"))
    cells = [row["summary"] for row in csv.DictReader(io.StringIO(text)) if row["kind"] == "hook"]
    assert cells == [*(f"'{one}" for one in texts), 'a,"b"\nc']


def test_ocsf_follows_the_published_schema(owner, api_as, client):
    client.force_login(owner.user)
    for answer in ("pass", "ask", "deny", "HTTP 429"):
        store(owner, answer=answer, rule="r", session="s", paths=("/a",), hosts=("b",), tool="Bash")
    store(owner, event="Stop")
    lines = streamed(api_as(owner).get(f"{ACME}/trail/export.ocsf")).splitlines()
    schemas, events = OcsfJsonSchemaEmbedded(get_ocsf_schema(ocsf.VERSION)), map(json.loads, lines)
    names = {3002: "authentication", 3004: "entity_management", 6003: "api_activity"}
    unseen = set(names)
    for event in events:
        schema = schemas.get_class_schema(names[event["class_uid"]], event["metadata"]["profiles"])
        Draft202012Validator(schema).validate(event)
        unseen.discard(event["class_uid"])
    assert not unseen


def test_settings_are_checked_and_need_their_role(owner, api_as):
    admin = enrol("acme", "web", "admin@example.com", Role.ADMIN, org_wide=True)
    for who, changes, status in (
        (admin, {"legal_hold": False}, 403),
        (admin, {"secret_patterns": ["("]}, 400),
        (admin, {"secret_patterns": [r"\w+"]}, 400),
        (admin, {"secret_patterns": [r"acme_\d+"]}, 200),
        (owner, {"record_days": 0}, 400),
        (owner, {"record_days": 30, "payload_days": 60}, 400),
        (owner, {"record_days": 30}, 200),
    ):
        response = api_as(who).patch(f"{ACME}/trail/settings", changes, format="json")
        assert response.status_code == status, changes
    change = api_as(owner).get(f"{ACME}/changes?event=trail.updated").json()["results"][0]
    assert (change["before"], change["after"]) == ({"record_days": None}, {"record_days": 30})


def test_a_timeline_shows_each_thing_in_place(client, owner):
    client.force_login(owner.user)
    store(owner, session="s", event="UserPromptSubmit", summary="the-prompt")
    for name in ("one", "two"):
        store(owner, session="s", call_id=name, summary=f"call-{name}", subagent=name[1:] * 2)
    record_change(owner.organization_id, owner, "approval.approved", "the-step", session="s")
    result = store(owner, session="s", call_id="one", event="PostToolUseFailure")
    finding_for(result, "r", "high", "the-finding", about="").save()
    text = client.get("/orgs/acme/timeline?session=s").text
    assert re.findall(r"(?:the|call)-[a-z]+|Failed|No result|Subagent", text) == [
        *("the-prompt", "Subagent", "call-one", "Failed", "the-finding"),
        *("Subagent", "call-two", "No result", "the-step"),
    ]
    client.force_login(enrol("acme", "web", "dev@example.com", Role.DEVELOPER).user)
    assert client.get("/orgs/acme/timeline?session=s").status_code == 404


def test_a_timeline_says_failed_where_the_agent_has_no_failure_event(client, owner):
    client.force_login(owner.user)
    store(owner, session="s", call_id="a")
    failed = msgspec.Raw(b'{"failed":true}')
    store(owner, session="s", call_id="a", event="PostToolUse", payload=failed)
    assert ">Failed</a>" in client.get("/orgs/acme/timeline?session=s").text


def test_the_chart_counts_what_the_filters_match(client, owner):
    client.force_login(owner.user)
    for verdict, summary in (("deny", "a-cat"), ("pass", "a-cat"), ("pass", "a-cat"), ("pass", "")):
        store(owner, verdict=verdict, summary=summary)
    for query, passes in (("", 3), ("q=a-cat", 2), ("since=2020-01-01", 3)):
        chart = client.get(f"/orgs/acme/decisions/volume?{query}").context["chart"]
        assert chart.totals == [("deny", 1), ("pass", passes)]


def test_sign_ins_are_recorded_and_failures_only_counted(client, owner, api_as):
    client.post("/sign-in", {"login": owner.email, "password": "wrong"})
    client.force_login(owner.user)
    client.post("/sign-out")
    events = Record.objects.filter(event__contains="signed").order_by("seq")
    assert [one.event for one in events] == ["member.signed-in", "member.signed-out"]
    assert api_as(owner).get(f"{ACME}/trail").json()["refused"] == {"sign-in": 1}


def test_a_flood_of_strangers_is_one_count(transactional_db):
    counter = RefusalCounter()
    for _ in range(5000):
        counter.count("gate.token", None)
    counter.close()
    assert refusals_since(None, timezone.now() - timedelta(days=1)) == {"gate.token": 5000}


@pytest.mark.parametrize("metadata_only", [False, True])
def test_the_gate_keeps_only_what_the_organization_chose(gate, owner, metadata_only):
    set_trail(owner.organization, {"secret_patterns": [r"acme_\d+"]}, actor=owner)
    set_switches(owner.team, {"metadata_only": metadata_only}, actor=owner)
    gate.catch_up()
    command = "cat /srv/plans.txt; git commit --no-verify -m acme_4821"
    before = gate.post(bash(command))
    after = gate.post(post("Bash", {"command": command, "timeout": 1}, "plans of acme_77"))
    assert decision(before) == "deny"
    journal = "".join(path.read_text() for path in (gate.folder / "journal").glob("*.jsonl"))
    assert "acme_" not in journal
    assert ("plans" in journal) != metadata_only
    request, result = gate.record(before), gate.record(after)
    assert request.input_hash == result.input_hash != ""
    assert request.content["why"]["reason"]
    assert ("/srv/plans.txt" in request.payload.paths) != metadata_only


def test_what_an_agent_sends_cannot_take_its_record_out_of_place(gate):
    assert (
        gate.record(gate.post(bash("TOKEN=sess-4821 ls", session="sess-4821"))).session
        == "sess-4821"
    )
    assert gate.record(gate.post(bash("ls", session="token=a " * 4000))).summary == "ls"


def doing(*pairs):
    actions = [dict(zip(("action", "target"), pair.split(), strict=True)) for pair in pairs]
    return msgspec.Raw(msgspec.json.encode({"trace": {"effects": {"actions": actions}}}))


def test_an_action_and_a_target_are_found_as_a_pair(owner, api_as):
    dev = enrol("acme", "data", "dev@example.com", Role.DEVELOPER)
    mixed = doing("destroy local", "change production", "change local", "change local")
    store(owner, summary="mixed", payload=mixed, paths=("/a/b",))
    store(dev, summary="bad", payload=doing("destroy production"))
    store(enrol("rival", "web", "rival@example.com"), payload=doing("destroy production"))
    forged = {"input": msgspec.json.decode(doing("destroy production")), "trace": "[clipped]"}
    store(owner, summary="forged", payload=msgspec.Raw(msgspec.json.encode(forged)))
    api = api_as(owner)
    assert found(api, action="destroy") == found(api, target="production") == ["bad", "mixed"]
    assert found(api, action="destroy", target="production") == ["bad"]
    assert found(api, action="change") == found(api, action="destroy", path="b") == ["mixed"]
    assert found(api, action="destroy", q="mix") == ["mixed"]
    assert found(api, action="grant") == found(api, action="grant", q="mix") == []
    assert found(api_as(dev), action="destroy") == ["bad"]
    assert api.get(f"{ACME}/decisions", {"action": "smash"}).status_code == 400
    exported = streamed(api.get(f"{ACME}/decisions/export.jsonl", {"target": "local"}))
    assert [json.loads(line)["summary"] for line in exported.splitlines()] == ["mixed"]


def test_the_chart_counts_a_call_with_two_matching_actions_once(owner):
    store(owner, payload=doing("destroy local", "destroy production"))
    store(owner, payload=doing("change local"))
    for query in ({"action": "destroy"}, {"action": "destroy", "target": "local"}):
        assert [count for *_, count in DecisionFilter(query).search(owner).volume("day")] == [1]


@pytest.mark.parametrize("metadata_only", [False, True])
def test_a_call_is_found_and_shown_by_what_it_does(gate, owner, api_as, client, metadata_only):
    set_switches(owner.team, {"metadata_only": metadata_only}, actor=owner)
    gate.catch_up()
    gate.post(bash("ls"))
    record = gate.record(gate.post(bash(NEWLY_STOPPED)))
    asked = {"action": "destroy", "target": "production"}
    results = api_as(owner).get(f"{ACME}/decisions", asked).json()["results"]
    assert [row["id"] for row in results] == [str(record.id)]
    client.force_login(owner.user)
    page = " ".join(strip_tags(client.get(f"/orgs/acme/decisions/{record.id}").text).split())
    assert "destroys, on production" in page and "guessed from its words" in page
    for text in ("zorbctl", "db.prod.example.com"):
        assert (text in page) == (text in record.payload.body) == (not metadata_only)
