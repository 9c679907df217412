"""Times in the browser's zone, verifying the trail and removing the demo, on the whole service."""

import re

import pytest

from tests.support.browsers import complaints_of, expect


@pytest.fixture(scope="module")
def service(new_service):
    with new_service() as running:
        yield running


def test_the_first_page_is_in_the_browsers_zone_until_another_is_chosen(service, new_page):
    complaints = complaints_of(page := new_page(timezone_id="Asia/Tokyo"))
    page.goto(service.bootstrap("zones").login_url)
    page.get_by_role("link", name="Asia/Tokyo").click()
    page.get_by_label("Show times in").select_option("Europe/Berlin")
    page.get_by_role("button", name="Save zone").click()
    expect(page.get_by_role("status")).to_contain_text("Europe/Berlin")
    page.goto(f"{service.url}/orgs/zones/changes")
    expect(page.get_by_role("columnheader", name="When (Berlin time)")).to_be_visible()
    assert complaints == []


def test_the_demos_trail_is_verified_and_then_the_demo_is_removed(service, new_page):
    page, real = new_page(), service.bootstrap("real")
    page.goto(re.search(r"http\S+", service.command("demo", "--days", "1").stdout)[0])
    page.goto(f"{service.url}/orgs/demo/trail")
    page.get_by_role("button", name="Verify now").dblclick()
    expect(page.locator("#verification")).to_contain_text("The trail was whole")
    page.get_by_role("button", name="Remove the demo").click()
    page.get_by_role("button", name="Yes, remove the demo").click()
    expect(page.get_by_role("status")).to_contain_text("The demo is removed")
    assert "nothing was removed" in service.command("demo", "--remove").stdout
    assert real.api("trail").json()["fault"] == ""
