"""Pages whose sign-in has ended, or whose requests fail, in a real browser."""

import re

import pytest

from tests.support.browsers import expect
from tests.support.hooks import bash

RULES = """name: house
rules:
  - {id: deploys, effect: review, reason: Two., match: {command: deploy}}
"""


@pytest.fixture(scope="module")
def service(new_service):
    with new_service() as running:
        yield running


@pytest.fixture
def signed_in(service, new_page, request):
    org = re.sub("_", "-", request.node.name[5:35])
    account, page = service.bootstrap(org), new_page()
    page.goto(account.login_url)
    return account, page, f"{service.url}/orgs/{org}"


def end_sign_in(page):
    """Gives a way to sign in again, after which the page's CSRF token is stale, as it would be."""
    (session,) = [one for one in page.context.cookies() if one["name"] == "sessionid"]
    page.context.clear_cookies(name="sessionid")

    def again():
        page.context.add_cookies(
            [session, session | {"name": "csrftoken", "value": "n" * 32, "httpOnly": False}]
        )
        page.evaluate("dispatchEvent(new Event('focus'))")

    return again


def test_the_editor_keeps_its_text_and_saves_it_after_a_new_sign_in(signed_in):
    _, page, org = signed_in
    page.goto(f"{org}/policies")
    page.get_by_label("Name").fill("house")
    page.get_by_role("button", name="Start writing").click()
    source, trouble = page.get_by_label("The whole set as YAML"), page.locator("#trouble")
    expect(source).to_be_visible()
    sign_in_again = end_sign_in(page)
    source.fill(RULES)
    expect(trouble).to_contain_text("Your sign-in has ended. Your text is still here")
    expect(page.locator("#state")).to_have_text("Unsaved changes")
    page.get_by_role("button", name="Save draft").click()
    expect(trouble).to_contain_text("Nothing was sent")
    expect(source).to_have_value(RULES)
    sign_in_again()
    expect(page.get_by_label("Rule id")).to_have_value("deploys")
    page.get_by_role("button", name="Save draft").click()
    expect(page.get_by_role("status").last).to_contain_text("Draft saved")
    expect(source).to_have_value(RULES)


@pytest.mark.parametrize(
    ("path", "part"), [("approvals", "#live"), ("decisions?live=1", "#results")]
)
def test_live_lists_stay_and_recover(service, new_page, path, part):
    org = path[:9]
    account, page = service.bootstrap(org), new_page()
    page.goto(account.login_url)
    page.goto(f"{service.url}/orgs/{org}/{path}")
    sign_in_again = end_sign_in(page)
    expect(page.locator("#trouble")).to_contain_text("has ended. This page may be out of date")
    expect(page.get_by_role("link", name="Sign in again")).to_be_visible()
    expect(page.locator(part)).to_contain_text("No")
    sign_in_again()
    expect(page.locator("#trouble")).to_be_hidden()


def test_a_switch_that_fails_says_so(signed_in):
    account, page, org = signed_in
    page.goto(f"{org}/teams/web/rules?q=git.skip-hooks")
    trouble = page.locator("#trouble")
    off = page.get_by_role("group", name="git.skip-hooks").get_by_role("button", name="Off")
    for fault, said in (
        (lambda route: route.abort(), "cannot be reached. That may not have been saved"),
        (lambda route: route.fulfill(status=502, body="Bad gateway"), "HTTP 502"),
    ):
        page.route("**/rules?*", fault)
        off.click()
        expect(trouble).to_contain_text(said)
        page.unroute_all()
    sign_in_again = end_sign_in(page)
    off.click()
    expect(trouble).to_contain_text("Your sign-in has ended. That was not saved")
    expect(off).to_have_attribute("aria-pressed", "false")
    sign_in_again()
    off.click()
    expect(off).to_have_attribute("aria-pressed", "true")
    expect(trouble).to_be_hidden()
    account.api("teams/web/rules/git.skip-hooks", "PUT", json={"switch": "on"}).raise_for_status()
    page.get_by_role("group", name="git.skip-hooks").get_by_role("button", name="Dry run").click()
    expect(trouble).to_contain_text(re.compile("changed.*That was not saved", re.S))


def test_the_counts_follow_the_inbox(signed_in):
    account, page, org = signed_in
    page.goto(f"{org}/approvals")
    counts = page.locator("#menu-inbox, #tab-approvals")
    expect(counts).to_have_text(["", ""])
    account.hook(bash("git stash clear"), "generic")
    expect(counts).to_have_text(["1 waiting for you"] * 2)
    expect(page.get_by_role("link", name="Inbox", exact=True)).to_have_accessible_description(
        "1 waiting for you"
    )
    expect(page.locator("#live")).to_contain_text("pending")
