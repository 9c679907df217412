"""Paths that must not end where a person can do nothing, in a browser."""

import json
import re

import pytest

from tests.support.browsers import complaints_of, expect
from tests.support.hooks import bash
from tests.support.programs import eventually
from tests.support.receivers import Receiver


@pytest.fixture(scope="module")
def service(new_service):
    with new_service(HOOKGATE_OUTBOUND_ALLOW="127.0.0.1/32") as running:
        yield running


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_two_new_rules_in_a_set_with_a_capital_reach_a_team(service, new_page):
    account, page, other = service.bootstrap("rules"), new_page(), new_page()
    page.goto(account.login_url)
    page.goto(f"{service.url}/orgs/Rules/policies/")
    page.get_by_label("Name").fill("Payments")
    press(page, "Start writing")
    other.context.add_cookies(page.context.cookies())
    other.goto(page.url)
    for one, command in ((other, "theirs"), (page, "mine")):
        one.get_by_label("Runs a command").fill(command)
        expect(one.locator("#source")).to_have_value(re.compile(command))
    press(other, "Save draft")

    page.get_by_label("Effect").select_option("review")
    page.get_by_label("Two people must approve").check()
    expect(page.locator("#source")).to_have_value(re.compile("approvals"))
    page.get_by_label("Effect").select_option("deny")
    press(page, "Save draft")
    expect(page.get_by_role("alert").first).to_contain_text("yours is now new-rule-2")
    expect(page.get_by_label("Runs a command")).to_have_value("mine")
    press(page, "Save draft")
    page.get_by_role("link", name="4. Publish").click()
    press(page, "Publish")

    page.goto(f"{service.url}/orgs/rules/teams")
    page.locator("[name=teams]").check()
    page.get_by_label("Add set").select_option("Payments")
    press(page, "Apply")
    expect(page.get_by_role("status").last).to_have_text("Saved 1 team.")


def test_a_note_keeps_its_lines_on_the_page_and_in_a_named_webhook(service, new_page):
    account, complaints = service.bootstrap("notes"), complaints_of(page := new_page())
    page.goto(account.login_url)
    with Receiver() as receiver:
        page.goto(f"{service.url}/orgs/notes/channels")
        page.get_by_label("Name", exact=True).fill("pager")
        page.get_by_label("Kind").select_option("webhook")
        page.get_by_label("Address").fill(receiver.url)
        press(page, "Add")
        page.get_by_text("Rename").click()
        page.get_by_label("What to call pager").fill("On call")
        press(page, "Save")
        expect(page.get_by_role("row", name="On call")).to_be_visible()

        account.hook(bash("git push --force origin main"))
        (denied,) = eventually(lambda: account.listed("decisions"))
        page.goto(f"{service.url}/orgs/notes/decisions/{denied['id']}/exception")
        page.get_by_label("Why is it needed?").fill("Ask @ops.\nThey know.")
        page.locator("main form button").last.click()
        assert "Ask @ops.\nThey know." in page.locator("main").inner_text()
        ((*_, body),) = eventually(lambda: receiver.received)
    assert json.loads(body)["data"]["reason"] == "Ask @ops.\nThey know."
    assert not complaints
