"""Pages give and read times in the person's zone. The API and exports stay in UTC."""

import html
import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from django.utils import timezone

from audit.ingest.entries import first_id_at, to_microseconds
from audit.integrity import chain
from audit.rollups.folding import catch_up
from audit.rollups.models import VerdictTotal
from policies.tenants.enrolment import enrol
from policies.tenants.models import Role, User
from tests.support.records import entry_of
from tests.support.routes import CALLS

#: New York's clocks went forward two days before.
NOW = datetime(2027, 3, 16, 12, tzinfo=UTC)


def test_every_page_names_the_zone_and_no_export_or_api_route_follows_it(world):
    User.objects.update(time_zone="Asia/Kathmandu")
    for call in CALLS:
        if call.method != "GET" or "$org" not in call.address or "api-reference" in call.address:
            continue
        text = call.send(world, "developer" if call.audience == "the developer" else "owner").whole
        if call.in_api or "export" in call.address:
            assert "+05:45" not in text, call
        elif "<main" in text and "playground" not in call.address:
            assert "Asia/Kathmandu" in text, call
            assert not re.search(r"\(UTC\)|\(\)</th>|\d\s+UTC", text), call


@pytest.fixture
def person(db, client, monkeypatch):
    monkeypatch.setattr(timezone, "now", lambda: NOW)
    member = enrol("zoned", "web", "zoned@example.com", Role.DEVELOPER)
    client.force_login(member.user)
    return member


def decide(member, *moments):
    made = [entry_of(member, id=first_id_at(at), at=to_microseconds(at)) for at in moments]
    chain.append(member.organization_id, made)
    catch_up(member.organization_id)


def test_a_choice_beats_the_browser_and_nonsense_changes_nothing(person, client):
    decide(person, NOW - timedelta(hours=1))

    def shown():
        return re.search(r">16 Mar (\d\d:\d\d)", client.get("/orgs/zoned/decisions").text)[1]

    for cookie, time in (("../etc", "11:00"), ("Europe", "11:00"), ("Asia%2FTokyo", "20:00")):
        client.cookies["zone"] = cookie
        assert shown() == time
    for chosen, status, time in (
        ("America/New_York", 302, "07:00"),
        ("Mars/Olympus", 400, "07:00"),
        ("", 302, "20:00"),
    ):
        assert client.post("/account/zone", {"time_zone": chosen}).status_code == status
        assert shown() == time


def test_a_filter_is_read_in_the_zone_on_a_page_and_its_export_alone(person, client, api_as):
    decide(person, NOW - timedelta(hours=1))
    client.post("/account/zone", {"time_zone": "Asia/Tokyo"})
    query = "?since=2027-03-16T19:30"
    for since in (query, "?since=2027-03-16T10:30Z"):
        page = client.get(f"/orgs/zoned/decisions{since}")
        assert len(page.context["page"].rows) == 1
        assert 'value="2027-03-16T19:30:00"' in page.text
    assert b"2027-03-16T11:00:00" in b"".join(
        client.get(f"/orgs/zoned/decisions/export.csv{query}")
    )
    assert api_as(person).get(f"/api/v1/orgs/zoned/decisions{query}").json()["results"] == []


@pytest.mark.parametrize("zone", ["UTC", "America/New_York", "Asia/Kolkata"])
@pytest.mark.parametrize("chart", ["", "/decisions/volume?since=2027-02-10T00:00"])
def test_a_bar_is_one_of_the_zones_days_and_opens_what_it_counts(person, client, zone, chart):
    client.post("/account/zone", {"time_zone": zone})
    midnights = [datetime(2027, 3, day, tzinfo=ZoneInfo(zone)).astimezone(UTC) for day in (14, 15)]
    decide(person, *(at + timedelta(minutes=off) for at in midnights for off in (-1, 0)))
    decide(
        enrol("zoned", "web", "peer@example.com"), *(at + timedelta(minutes=1) for at in midnights)
    )
    page = client.get(f"/orgs/zoned{chart}")
    bars = re.findall(r'href="([^"]+)">\s*<title>\D*(\d+) Mar( 00:00)?: (\d) pass', page.text)
    assert [(day, count) for _, day, _, count in bars] == [("13", "1"), ("14", "2"), ("15", "1")]
    for link, *_, count in bars:
        assert len(client.get(html.unescape(link)).context["page"].rows) == int(count)
    if not chart:
        assert sum(band.count for band in page.context["latency"].bands) == 4


def test_the_overview_keeps_to_utc_and_says_so_while_older_days_have_no_hours(person, client):
    decide(person, NOW - timedelta(days=4), NOW - timedelta(hours=1))
    VerdictTotal.objects.filter(span="hour", start__lt=NOW - timedelta(days=2)).delete()
    client.post("/account/zone", {"time_zone": "Asia/Tokyo"})
    page = client.get("/orgs/zoned")
    assert page.context["counts"].decisions == 2
    assert '<span class="help">UTC</span>' in page.text
