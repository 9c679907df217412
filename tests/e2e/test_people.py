"""Joining and signing in through a real browser, where the Content-Security-Policy is enforced."""

import re
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from django.conf import settings

from tests.support.browsers import complaints_of, expect
from tests.support.providers import running_provider
from tests.support.sign_ins import PASSWORD, code_for

pytestmark = pytest.mark.skipif(
    settings.BACKEND != "postgres", reason="Only production runs several gate processes."
)


@pytest.fixture(scope="module")
def service(new_service):
    with new_service("--workers", "2", HOOKGATE_OUTBOUND_ALLOW="127.0.0.1/32") as running:
        yield running


@pytest.mark.installed
def test_an_invited_person_joins_adds_a_second_step_and_uses_the_provider(service, new_page):
    owner, person = new_page(), new_page()
    complaints = complaints_of(owner, person)
    owner.goto(service.bootstrap().login_url)
    owner.goto(f"{service.url}/orgs/acme/people/invitations")
    owner.get_by_label("Email").fill("new@example.com")
    owner.get_by_role("button", name="Make a link").click()

    person.goto(owner.locator("#secret").inner_text())
    for field in person.locator("[type=password]").all():
        field.fill(PASSWORD)
    person.get_by_role("button", name="Join acme").click()
    person.get_by_role("link", name="new@example.com", exact=True).first.click()
    person.get_by_role("link", name="Turn on").click()
    person.get_by_label("Password").fill(PASSWORD)
    person.get_by_role("button", name="Confirm").click()
    expect(person.locator(".qr svg")).to_be_visible()
    person.get_by_label("Authenticator code").fill(code_for(person.locator("#secret").inner_text()))
    person.get_by_role("button", name="Turn on").click()
    recovery_code = person.locator("#codes").inner_text().split()[0]
    person.get_by_role("button", name="Sign out").click()

    with running_provider() as provider:
        owner.goto(f"{service.url}/orgs/acme/sign-in-settings")
        for name, value in provider.register(owner.locator("pre").first.inner_text()).items():
            owner.locator(f"[name={name}]").fill(value)
        owner.get_by_role("button", name="Save").click()
        expect(owner.get_by_role("status").last).to_contain_text("Saved")
        provider.knows("new", email="new@example.com", email_verified=True)

        # The mock's own form loads styles from the internet, so it is answered without showing it.
        person.route(
            re.compile("/oauth2/authorize"),
            lambda route: route.fulfill(
                status=302, headers={"Location": provider.authorize(route.request.url, sub="new")}
            ),
        )
        person.goto(f"{service.url}/orgs/acme/tokens")
        person.get_by_role("link", name="Use single sign-on").click()
        person.get_by_role("button", name="Continue").click()
        person.get_by_label("Code").fill(recovery_code)
    person.get_by_role("button", name="Sign in").click()
    expect(person.get_by_role("heading", level=1)).to_have_text("Tokens")
    assert complaints == []


def test_guesses_sent_together_to_several_processes_share_one_count(service):
    def guess(_):
        with httpx.Client(base_url=service.url, trust_env=False, timeout=60) as http:
            form = {"login": "nobody@example.com", "password": "wrong"}
            token = http.get("/sign-in").cookies["csrftoken"]
            return http.post("/sign-in", data=form | {"csrfmiddlewaretoken": token}).text

    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(guess, range(12)))
    # On a slow machine, a guess that cannot get the count's lock is refused too.
    tried = sum("not correct" in text for text in answers)
    assert 1 <= tried <= 5
    assert sum("Too many" in text for text in answers) == 12 - tried
