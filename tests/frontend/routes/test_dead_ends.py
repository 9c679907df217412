"""Whatever a page offers can be used, and an address works however it is typed."""

import re
from dataclasses import replace
from html import unescape
from urllib.parse import parse_qs, urljoin, urlsplit

import pytest
from django.db import transaction
from django.urls import resolve

from tests.support.forms import forms_in
from tests.support.routes import AUDIENCES, CALLS
from tests.support.worlds import PEOPLE


def route_of(url):
    return resolve(urlsplit(url).path).route


def pages_reached(browser, start):
    """Each link's page, the link, and its answer. One of each route and query is followed."""
    seen, waiting = set(), [("", start)]
    while waiting:
        origin, url = waiting.pop()
        parts = urlsplit(url)
        key = parts.path, frozenset(parse_qs(parts.query))
        if parts.netloc or parts.path.startswith("/static/") or key in seen:
            continue
        seen.add(key)
        answer = browser.get(url, follow=True)
        yield origin, url, answer
        if answer.status_code == 200 and answer["Content-Type"].startswith("text/html"):
            here = answer.request["PATH_INFO"]
            links = re.findall(r'(?:href|hx-get)="([^"#]+)', answer.text)
            waiting += [(url, urljoin(here, unescape(link))) for link in links]


def ways_to_send(form, body):
    """With each button, and with each choice. `body` fills in what has to be typed."""
    typed = {k: v for k, v in body.items() if k in form.editable and not form.fields.get(k)}
    buttons = [one["text"] for one in form.buttons if "disabled" not in one]
    yield from ((button, typed) for button in buttons)
    if buttons and "source" not in form.fields:  # the editor's choices are only text in a draft
        yield from ((buttons[0], typed | {name: value}) for name, value in form.choices if name)


@pytest.mark.slow
@pytest.mark.parametrize("who", PEOPLE)
def test_nothing_that_is_offered_is_then_refused(world, who):
    posts = [call for call in CALLS if call.method == "POST" and not call.in_api]
    bodies = {route_of(call.url(world)): call.filled(world) for call in posts}
    refused, sent, pages = set(), set(), 0
    for origin, url, answer in pages_reached(world.browser(who), "/"):
        pages += 1
        if answer.status_code >= 400:
            refused.add(f"{answer.status_code}: {url}, linked from {origin}")
        elif answer["Content-Type"].startswith("text/html"):
            for form in forms_in(answer):
                if form.action == "/sign-out":
                    continue
                for button, typed in ways_to_send(form, bodies.get(route_of(form.action), {})):
                    if (key := (form.action, button, repr(typed))) in sent:
                        continue
                    sent.add(key)
                    with transaction.atomic():
                        status = form.send(world.browser(who), button, **typed).status_code
                        transaction.set_rollback(True)
                    if status in (403, 404, 405) or status >= 500:
                        refused.add(f"{status}: {button!r} with {typed} on {url}")
    assert not refused, "\n".join(sorted(refused))
    assert pages > 20
    assert sent


def test_a_trailing_slash_leads_to_the_same_address(world):
    for call in CALLS:
        path, mark, query = call.url(world).partition("?")
        if path != "/":
            answer = replace(call, address=f"{path}/{mark}{query}").send(world, "owner")
            assert answer.status_code == (301 if call.method == "GET" else 308), call
            assert answer["Location"] == call.url(world)
    for nowhere in ("/nothing/", "//example.com/", "/orgs/acme/nothing/"):
        assert world.browser("owner").get("/", PATH_INFO=nowhere).status_code == 404


def test_an_organization_or_a_team_is_found_in_any_letter_case(world):
    for call in CALLS:
        if "$org" in call.address and "owner" in AUDIENCES[call.audience]:
            body = dict(call.body)
            if call.in_api:  # a page offers its teams to choose from
                body |= {k: v for k, v in (("team", "Web"), ("teams", ["Web"])) if k in body}
            shouted = replace(call, address=call.address.replace("/web", "/WEB"), body=body)
            assert shouted.send(world, "owner", org="Acme").status_code < 400, call
