"""Whatever a page offers can be used, and an address works however it is typed."""

import re
from dataclasses import replace
from html import unescape
from urllib.parse import parse_qs, urljoin, urlsplit

import pytest
from django.db import transaction
from django.urls import resolve

from approvals.holds import freezes
from approvals.holds.models import Freeze
from policies.sets import publishing
from policies.tenants.enrolment import enrol
from policies.tenants.invitations import invite
from policies.tenants.membership import update_member
from policies.tenants.models import Role
from policies.tenants.tokens import issue_token
from tests.support.forms import forms_in
from tests.support.routes import AUDIENCES, CALLS


def route_of(url):
    return resolve(urlsplit(url).path).route


def pages_reached(browser, start):
    """Each link's page, the link, and its answer. Links that differ only in a value count once."""
    seen, waiting = set(), [("", start)]
    while waiting:
        origin, url = waiting.pop()
        parts = urlsplit(url)
        path = re.sub("/changes/.{36}$", "/changes/one", parts.path)
        keys = {(path, name) for name in ("", *parse_qs(parts.query))}
        if parts.netloc or path.startswith("/static/") or keys <= seen:
            continue
        seen |= keys
        answer = browser.get(url, follow=True)
        yield origin, url, answer
        if answer.status_code == 200 and answer["Content-Type"].startswith("text/html"):
            here = answer.request["PATH_INFO"]
            links = re.findall(r'(?:href|hx-get)="([^"#]+)', answer.text)
            waiting += [(url, urljoin(here, unescape(link))) for link in links]


def ways_to_send(form, body):
    """With each button, and each list's last choices. `body` fills in what has to be typed."""
    offered = dict(form.choices)
    empty = [name for name in body if name in form.editable and not form.fields.get(name)]
    typed = {name: offered.get(name, body[name]) for name in empty}
    buttons = [one["text"] for one in form.buttons if not {"disabled", "data-live"} & {*one}]
    yield from ((button, typed) for button in buttons)
    if buttons and not {"source", "client"} & form.editable:  # drafts and trials bind nobody
        for name in list(filter(None, offered))[:8]:
            values = [value for other, value in form.choices if other == name]
            yield from ((buttons[0], typed | {name: value}) for value in values[-4:])


def complicate(world):
    """Add what some who can see it may not change."""
    owner, team = world.owner, world.developer.team
    invite("boss@example.com", team, Role.OWNER, actor=owner)
    issue_token(enrol("acme", "web", "chief@example.com"), "hook", "laptop", actor=None)
    publishing.assign(world.house, owner.team, actor=owner)
    locked = "name: base\nrules: [{id: kept, effect: deny, locked: true, match: {command: x}}]\n"
    base = publishing.save_draft(owner.organization, locked, actor=owner)
    publishing.publish(base, actor=owner)
    publishing.set_baseline(base, True, actor=owner)
    freezes.freeze("team", "ops", "Why.", actor=owner)


def freeze_the_team(world):
    freezes.freeze("team", "web", "Why.", actor=world.owner)


def freeze_an_admin(world):
    """The developer is frozen already."""
    update_member(world.developer, role=Role.ADMIN, actor=world.owner)


def promote(world):
    """Have a reviewer meet their own calls, reports and findings."""
    Freeze.objects.all().delete()
    update_member(world.developer, role=Role.REVIEWER, actor=world.owner)


VISITS = [
    *((who, None) for who in ("owner", "developer", "peer", "org auditor")),
    *((who, complicate) for who in ("org admin", "org reviewer", "admin", "other admin")),
    ("developer", freeze_an_admin),
    ("reviewer", freeze_the_team),
    ("developer", promote),
]


@pytest.mark.slow
@pytest.mark.parametrize(("who", "change"), VISITS)
def test_nothing_that_is_offered_is_then_refused(world, who, change):
    if change:
        change(world)
    posts = [call for call in CALLS if call.method == "POST" and not call.in_api]
    bodies = {route_of(call.url(world)): call.filled(world) for call in posts}
    bodies[route_of("/orgs/acme/freezes")]["target"] = ""  # whom one may name is not offered
    refused, sent, pages = set(), set(), 0
    for origin, url, answer in pages_reached(browser := world.browser(who), "/"):
        pages += 1
        if answer.status_code >= 400:
            refused.add(f"{answer.status_code}: {url}, linked from {origin}")
        elif answer["Content-Type"].startswith("text/html"):
            for form in forms_in(answer):
                if form.action == "/sign-out":
                    continue
                for button, typed in ways_to_send(form, bodies.get(route_of(form.action), {})):
                    # Every record has the same choices of what to make of it.
                    action = re.sub("/decisions/.{36}/rule", "/rule", form.action)
                    if (key := (action, button, repr(typed))) in sent:
                        continue
                    sent.add(key)
                    with transaction.atomic():
                        status = form.send(browser, button, **typed).status_code
                        transaction.set_rollback(True)
                    browser.cookies = world.browser(who).cookies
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
