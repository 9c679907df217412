"""Approvals, findings and people as CSV."""

import csv
import io

import pytest

from approvals.holds.models import Approval, Vote
from audit.models import Finding, Record
from frontend.queries import tables
from tests.support.worlds import PEOPLE

FILTERS = {"approvals": "state=pending", "findings": "severity=low", "people": "team=ops"}


def rows_in(answer):
    assert answer["Content-Type"].startswith("text/csv")
    return list(csv.DictReader(io.StringIO(b"".join(answer).decode("utf-8-sig"))))


@pytest.mark.parametrize("name", FILTERS)
def test_an_export_holds_what_its_list_does_for_each_role(world, name, monkeypatch):
    monkeypatch.setattr(tables, "BATCH", 1)
    sizes = set()
    for who in PEOPLE.keys() - {"stranger"}:
        for query in ("", FILTERS[name]):
            api, route = world.api(who), f"/orgs/acme/{name}"
            listed = [row["id"] for row in api.get(f"/api/v1{route}?{query}").json()["results"]]
            exported = rows_in(api.get(f"/api/v1{route}/export.csv?{query}"))
            assert [row["id"] for row in exported] == listed
            assert rows_in(world.browser(who).get(f"{route}/export.csv?{query}")) == exported
            sizes.add(len(listed))
    assert len(sizes) > 1


@pytest.mark.parametrize("name", FILTERS)
def test_an_export_is_recorded_and_a_refused_one_is_not(world, name):
    for query in ("team=web", "teem=web"):
        world.browser("reviewer").get(f"/orgs/acme/{name}/export.csv?{query}")
    change = Record.objects.get(event="trail.exported")
    assert (change.summary, change.person) == (name, "reviewer@example.com")
    assert change.content["after"]["filters"]["team"] == "web"


def test_cells_stay_text(world):
    Approval.objects.update(summary="=1+1")
    Vote.objects.update(note="@SUM(A1)")
    Finding.objects.update(title="-1")
    browser = world.browser("owner")
    (row,) = rows_in(browser.get("/orgs/acme/approvals/export.csv?state=approved"))
    assert (row["summary"], row["notes"]) == ("'=1+1", "'@SUM(A1)")
    assert row["approved_by"] == "owner@example.com"
    assert {row["title"] for row in rows_in(browser.get("/orgs/acme/findings/export.csv"))} == {
        "'-1"
    }
