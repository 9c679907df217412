"""In a browser, each total opens the records that it counts, and exports hold them."""

import csv
import re
from pathlib import Path

import pytest

from tests.support.browsers import complaints_of, expect
from tests.support.hooks import FORBIDDEN, bash
from tests.support.programs import eventually

DRAFT = "name: house\nrules: [{id: no-ruff, effect: deny, match: {command: ruff}}]"


@pytest.fixture(scope="module")
def owner(service):
    """Two teams, which have each had the same denial and reported it."""
    owner = service.bootstrap(email="owner@example.com")
    ann = service.bootstrap("acme", "data", "ann@example.com", "--role", "developer")
    for account in (owner, ann):
        for command in ("ls", "ruff format src/billing.py", FORBIDDEN):
            answer = account.hook(bash(command))
        denial = {"decision": answer.headers["Hookgate-Decision"]}
        eventually(lambda: account.api("reports", "POST", json=denial).is_success)  # noqa: B023
    eventually(lambda: owner.api("overview").json()["counts"]["decisions"] == 6)
    return owner


def test_the_totals_of_the_overview_the_chart_and_a_replay(service, owner, new_page):
    complaints = complaints_of(page := new_page())
    page.goto(owner.login_url)

    def opens(start, name, count, rows="tbody tr"):
        page.goto(f"{service.url}/orgs/acme{start}")
        page.get_by_role("link", name=name).click()
        expect(page.locator(rows)).to_have_count(count)

    for start, teams in (("", 2), ("?team=data", 1)):
        opens(start, f"Decisions {3 * teams} in", 3 * teams)
        opens(start, f"Stopped {teams} denied", teams)
        opens(start, f"Wrong blocks reported {teams}", teams)
        opens(start, f"{teams} wrong block", teams)
    opens("/decisions", re.compile(r"^\s*4 pass"), 4)

    page.get_by_text("More filters").click()
    page.get_by_label("Path").fill("./src/billing.py")
    page.get_by_label("Person").fill("Ann")
    page.get_by_role("button", name="Filter").click()
    expect(page.get_by_role("link", name="1 pass", exact=True)).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    (row,) = csv.DictReader(Path(download.value.path()).read_text("utf-8-sig").splitlines())
    assert (row["person"], row["summary"]) == ("ann@example.com", "ruff format src/billing.py")

    draft = owner.api("policy-sets", "POST", json={"source": DRAFT}).json()["id"]
    replay = owner.api(f"policy-sets/{draft}/replays", "POST", json={"teams": ["web", "data"]})
    report, examples = f"/replays/{replay.json()['id']}", "#examples ~ table tbody tr"
    for name, count in (("2 stricter", 2), ("no-ruff", 2), ("ann@example.com", 1), ("0 looser", 0)):
        opens(report, name, count, examples)
    assert complaints == []

    assert page.goto(f"{service.url}/orgs/acme/decisions/export.csv?persn=ann").status == 400
    expect(page.get_by_text("persn: There is no such parameter")).to_be_visible()
