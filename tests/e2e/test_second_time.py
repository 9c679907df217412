"""Double taps, reloads and stale pages, against the whole service."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from urllib.parse import urlsplit

import httpx
import pytest

from tests.support.browsers import expect
from tests.support.sign_ins import NEW_PASSWORD


@pytest.fixture(scope="module")
def service(new_service):
    with new_service("--workers", "2") as running:
        yield running


def test_without_scripts_a_reload_repeats_nothing_and_revoking_asks_first(service, new_page):
    account, page = service.bootstrap("once"), new_page(java_script_enabled=False)
    page.goto(account.login_url)
    page.goto(f"{service.url}/orgs/once/tokens")
    page.get_by_label("Name").fill("laptop")
    page.get_by_label("Name").press("Enter")
    secret = page.locator("#secret").inner_text()
    page.reload()
    assert page.locator("#secret").inner_text() == secret
    assert secret not in page.url + service.output

    (revoke := page.get_by_role("button", name="Revoke laptop")).click()
    page.get_by_role("button", name="Cancel").click()
    revoke.click()
    page.get_by_role("button", name="Yes, revoke").click()
    expect(page.get_by_role("status").last).to_contain_text("Revoked laptop")
    expect(revoke).to_have_count(0)


def test_a_stale_page_keeps_a_legal_hold_and_shows_a_clash(service, new_page):
    account, page = service.bootstrap("stale"), new_page()
    page.goto(account.login_url)
    page.goto(f"{service.url}/orgs/stale/trail")
    account.api("trail/settings", "PATCH", json={"legal_hold": True, "record_days": 400})
    page.get_by_label("Days to keep records").fill("90")
    page.get_by_role("button", name="Save retention").click()
    expect(page.locator(".errorlist")).to_contain_text("from empty to “400”. Yours is “90”")
    page.get_by_role("button", name="Save retention").click()
    expect(page.get_by_role("status").last).to_have_text("Saved.")
    stored = account.api("trail/settings").json()
    assert (stored["legal_hold"], stored["record_days"]) == (True, 90)


def test_joining_works_when_the_first_tap_hangs_up_and_others_come_together(service):
    account = service.bootstrap("join")
    made = account.api("invitations", "POST", json={"email": "new@example.com", "team": "web"})
    link = urlsplit(made.json()["link"]).path

    def browser(**options):
        return httpx.Client(base_url=service.url, trust_env=False, **options)

    with browser() as first:
        token = re.search(r'csrfmiddlewaretoken" value="(\w+)', first.get(link).text)[1]
        form, cookies = NEW_PASSWORD | {"csrfmiddlewaretoken": token}, dict(first.cookies)
        with suppress(httpx.ReadTimeout):  # hashing the password takes longer
            first.post(link, data=form, timeout=httpx.Timeout(30, read=0.1))

    def tap(_):
        with browser(cookies=cookies, timeout=60) as again:
            return again.post(link, data=form, follow_redirects=True).url.path

    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(tap, range(3))) == {"/orgs/join"}
    assert not service.logged_an_error
