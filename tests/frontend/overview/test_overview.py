import html
import re
from datetime import timedelta
from uuid import UUID

import msgspec
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from approvals.holds.reports import report_wrong_block, settle
from audit.findings import finding_for
from audit.ingest.entries import first_id_at, new_id, to_microseconds
from audit.integrity import chain
from audit.rollups.folding import catch_up
from policies.teams.changes import create_team
from policies.teams.switches import set_switches
from policies.tenants.enrolment import enrol
from policies.tenants.models import Role
from tests.support.records import entry_of, store

API = "/api/v1/orgs/acme"


def decided(member, times=1, days_ago=0, **fields):
    moment, entries = timezone.now() - timedelta(days=days_ago), []
    for _ in range(times):
        id = UUID(int=first_id_at(moment).int | new_id().int % 2**80)
        entry = entry_of(member, **fields)
        entries.append(msgspec.structs.replace(entry, id=id, at=to_microseconds(moment)))
    chain.append(member.organization_id, entries)
    catch_up(member.organization_id)


@pytest.fixture
def people(owner):
    """A reviewer of `web` who works in `data`, a developer in each, and a rival."""
    enrol("acme", "web", "reviewer@example.com", Role.REVIEWER)
    reviewer = enrol("acme", "data", "reviewer@example.com")
    web, data = (
        enrol("acme", one, f"{one}@example.com", Role.DEVELOPER) for one in ("web", "data")
    )
    decided(web, 1, verdict="deny", rule="a", duration_us=100)
    decided(web, 2, days_ago=2, duration_us=249)
    decided(reviewer, 4, verdict="ask", rule="b", duration_us=9_000_000)
    decided(data, 8, verdict="deny", rule="a", enforced=False, duration_us=250)
    decided(data, 16, days_ago=10, verdict="warn", rule="c")
    decided(data, 1, event="Stop")
    decided(enrol("rival", "web", "rival@example.com"), 3, verdict="deny", rule="theirs")
    return {"owner": owner, "reviewer": reviewer, "developer": web}


def test_each_role_counts_what_it_may_read(people, api_as):
    for role, query, counts in (
        ("owner", "", [15, 5, 8]),
        ("owner", "period=day", [13, 5, 8]),
        ("owner", "period=month&team=DATA", [28, 4, 8]),
        ("reviewer", "", [7, 5, 0]),
        ("reviewer", "team=data", [4, 4, 0]),
        ("developer", "", [3, 1, 0]),
        ("developer", "team=data", [0, 0, 0]),
    ):
        figures = api_as(people[role]).get(f"{API}/overview?{query}").json()
        assert list(figures["counts"].values()) == counts, (role, query)
    api = api_as(people["owner"])
    figures = api.get(f"{API}/overview").json()
    assert [tuple(one.values()) for one in figures["top_rules"]] == [
        ("a", "deny", 9),
        ("b", "ask", 4),
    ]
    assert figures["dry_run_rules"] == [{"rule": "a", "verdict": "deny", "count": 8}]
    assert figures["latency"]["p99"] == {"from_us": 250, "under_us": 500, "count": 8}
    for query in ("period=year", "team=absent", "team=%00"):
        assert api.get(f"{API}/overview?{query}").status_code == 400


@pytest.mark.parametrize("role", ["owner", "reviewer"])
def test_every_figure_links_to_as_many_records(client, people, api_as, role):
    client.force_login(people[role].user)
    api, page = api_as(people[role]), client.get("/orgs/acme?period=month").text
    links = re.findall(r'href="/orgs/acme/decisions\?(since=.*?)"[^>]*>(.*?)</a>', page, re.S)
    assert len(links) >= 20
    for query, inside in links:
        title = re.search("<title>.*: (.*)</title>", inside)
        numbers = re.findall(r"\d+", title[1]) if title else re.findall(r"(?:^|>)(\d+)", inside)[:1]
        found = api.get(f"{API}/decisions?decided=1&{html.unescape(query)}").json()["results"]
        assert len(found) == sum(map(int, numbers)), query


def test_silence_is_of_a_persons_own_agents(owner, api_as):
    quiet, busy, _ = (
        enrol("acme", "web", f"{name}@example.com", Role.DEVELOPER)
        for name in ("quiet", "busy", "new")
    )
    decided(quiet, days_ago=4, client="claude")
    decided(quiet, client="claude", service="ci")
    decided(quiet, client="claude", session="hookgate-doctor-1")
    decided(busy, days_ago=9, client="codex")
    decided(busy, days_ago=2, client="claude", event="Stop")
    silent = api_as(owner).get(f"{API}/overview").json()["silent"]
    assert ([one["person"] for one in silent["people"]], silent["never_seen"]) == ([quiet.email], 2)
    mine = api_as(busy).get(f"{API}/overview").json()["silent"]
    assert mine == {"count": 0, "never_seen": 0, "people": []}


def test_noise_and_findings_follow_what_people_did(owner, api_as):
    records = [store(owner, verdict="deny", answer="deny", rule=rule) for rule in "abbc"]
    reports = [report_wrong_block(record, actor=owner) for record in records]
    settle(reports[-1], False, actor=owner)
    finding_for(records[0], "analysis.secret", "high", "A key", about="").save()
    figures = api_as(owner).get(f"{API}/overview").json()
    assert [(one["rule"], one["reports"]) for one in figures["noisiest_rules"]] == [
        ("b", 2),
        ("a", 1),
    ]
    assert (figures["waiting"]["reports"], figures["open_findings"]["high"]) == (3, 1)
    developer = enrol("acme", "web", "dev@example.com", Role.DEVELOPER)
    theirs = api_as(developer).get(f"{API}/overview").json()
    assert (theirs["noisiest_rules"], theirs["open_findings"]["high"]) == ([], 0)


def test_it_says_when_the_totals_are_behind(owner, api_as, monkeypatch):
    monkeypatch.setattr("frontend.overview.totals.LAG", timedelta(0))
    api = api_as(owner)
    assert api.get(f"{API}/overview").json()["behind"]
    catch_up(owner.organization_id)
    assert not api.get(f"{API}/overview").json()["behind"]


@pytest.mark.usefixtures("unnoted_tokens")
def test_it_makes_as_many_queries_for_one_rule_as_for_a_hundred(client, owner):
    client.force_login(owner.user)
    counts = []
    for rules in (1, 100):
        entries = [entry_of(owner, verdict="deny", rule=f"r{number}") for number in range(rules)]
        chain.append(owner.organization_id, entries)
        catch_up(owner.organization_id)
        with CaptureQueriesContext(connection) as queries:
            client.get("/orgs/acme")
        counts.append(len(queries))
    assert counts[0] == counts[1]
    assert all("LIMIT 1" in one["sql"] for one in queries if "audit_record" in one["sql"])


def test_the_checklist_follows_what_has_happened(db, client, api_as):
    owner = enrol("acme", "default", "owner@example.com")
    api = api_as(owner)
    client.force_login(owner.user)

    def done():
        return [name for name, value in api.get(f"{API}/checklist").json().items() if value]

    decided(owner, session="hookgate-doctor-1")
    assert done() == []
    team = create_team(owner.organization, "web", actor=owner)
    decided(owner, event="SessionStart")
    assert done() == ["made_a_team", "connected_an_agent"]
    store(owner)
    assert "3 of 4 done" in client.get("/orgs/acme").text
    assert "3 of 4" not in client.post("/orgs/acme/checklist", {"hidden": ""}, follow=True).text
    api.put(f"{API}/checklist", {"hidden": False}, format="json")
    assert "3 of 4 done" in client.get("/orgs/acme").text
    set_switches(team, {"dry_run": False}, actor=owner)
    assert done()[-1] == "left_dry_run" and "First steps" not in client.get("/orgs/acme").text

    developer = enrol("acme", "web", "dev@example.com", Role.DEVELOPER)
    assert api_as(developer).get(f"{API}/checklist").status_code == 403


def test_the_menu_shows_what_the_role_can_open_and_ones_other_organizations(client, owner):
    developer = enrol("acme", "web", "dev@example.com", Role.DEVELOPER)
    enrol("globex", "core", owner.email)
    for member, more in ((owner, True), (developer, False)):
        client.force_login(member.user)
        menu = client.get("/orgs/acme/teams").text.partition("<main")[0]
        links = re.findall(r'<li>\s*<a href="(.*?)"', menu)
        assert {client.get(link).status_code for link in links} == {200}
        assert ("/orgs/acme/trail" in links, "/orgs/globex" in links) == (more, more)
        assert re.findall(r'href="([^"]*)" aria-current', menu) == ["/orgs/acme/teams"]
