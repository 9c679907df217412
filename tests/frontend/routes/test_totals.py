"""Each number that is a link opens as many rows as it counts."""

import html
import re
from datetime import timedelta
from urllib.parse import urljoin

import pytest
from django.utils import timezone
from django.utils.html import strip_tags

from approvals.holds.models import Approval, Report, RuleException
from audit.ingest.entries import new_id
from audit.models import Finding
from audit.rollups.folding import catch_up
from tests.support.records import store


@pytest.fixture
def decoys(world):
    """Rows that a link would also open if it lost its team, time, state or rule."""
    ops, long_ago = world.owner.team, timezone.now() - timedelta(days=200)
    for model, fresh, states in (
        (Approval, lambda: {"key": new_id().hex}, ["rejected", "expired"]),
        (RuleException, dict, ["approved", "rejected"]),
        (Report, lambda: {"record_id": new_id()}, ["dismissed"]),
    ):
        changes = [{"team_id": ops.id}, {"created_at": long_ago}, {"rule": "another"}]
        for row in list(model.objects.values()):
            for change in (*changes, *({"state": state} for state in states)):
                model.objects.create(**row | change | fresh() | {"id": new_id()})
    for row in list(Finding.objects.values()):
        for change in ({"team_id": ops.id, "team": "ops"}, {"state": "dismissed"}):
            Finding.objects.create(**row | change | {"id": new_id(), "key": new_id().hex})
    for enforced in (True, False):
        store(world.owner, verdict="deny", rule="banned", enforced=enforced)
    catch_up(world.owner.organization_id)


def figures_on(page):
    """Each link to a list, with the number that it shows."""
    main = page.partition("<main")[2] or page
    for link, inside in re.findall(r'<a\s[^>]*?href="([^"#]*)[^>]*>(.*?)</a>', main, re.S):
        if title := re.search("<title>.*: (.*)</title>", inside):
            yield link, sum(map(int, re.findall(r"\d+", title[1])))
        elif bold := re.search(r"<b>(\d+)</b>", inside):
            yield link, int(bold[1])
        elif first := re.match(r"(\d+)(?! (?:hours|days))(?: |$)", strip_tags(inside).strip()):
            yield link, int(first[1])


@pytest.mark.parametrize(
    ("who", "address", "least"),
    [
        ("owner", "", 30),
        ("owner", "?team=web&period=month", 30),
        ("owner", "?team=ops&period=day", 25),
        ("reviewer", "", 30),
        ("developer", "?period=quarter", 30),
        ("owner", "/decisions/volume", 4),
        ("reviewer", "/decisions/volume?all=1&since=2001-01-01T10:20:30", 4),
        ("owner", "/approvals/rules", 4),
        ("owner", "/approvals/rules?team=ops", 4),
        ("owner", "/replays/{replay}", 2),
    ],
)
def test_a_figure_opens_what_it_counts(world, decoys, who, address, least):
    browser, here = world.browser(who), "/orgs/acme" + address.format(**world.names)
    figures = list(figures_on(browser.get(here).text))
    assert len(figures) >= least
    for link, count in figures:
        page = browser.get(urljoin(here, html.unescape(link))).text
        tables = re.findall(r"<tbody>(.*?)</tbody>", page.rpartition('id="examples"')[2], re.S)
        assert "".join(tables).count("<tr") == count, link


def test_the_inbox_s_tabs_keep_the_chosen_team(world):
    page = world.browser("owner").get("/orgs/acme/approvals?team=ops&state=pending").text
    for route in ("approvals", "exceptions", "reports", "approvals/rules"):
        assert f'href="/orgs/acme/{route}?team=ops"' in page
