"""Opens every page with data in it, and checks it light, dark and at a phone's width.

`HOOKGATE_TEST_SCREENSHOTS=FOLDER` saves a picture of each, in all three ways.
"""

from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from django.test.signals import template_rendered

from approvals.fleet import devices
from approvals.holds.freezes import freeze
from approvals.holds.notifications.channels import add_channel
from approvals.mcp.servers import register_server
from approvals.simulation.replay import advance
from deploy.demo.agents import agents_with
from deploy.demo.sample_data import fill
from deploy.demo.script import Person, shell
from policies.replay import runs
from policies.sets import publishing
from policies.tenants.destinations import add_destination
from policies.tenants.enrolment import enrol
from policies.tenants.invitations import invite
from policies.tenants.models import Organization, Provider, Role
from policies.tenants.tokens import issue_sign_in_link, issue_token
from tests.support.hooks import FORBIDDEN
from tests.support.inspecting import Inspector
from tests.support.receivers import Receiver
from tests.support.sign_ins import PASSWORD, code_for

pytestmark = pytest.mark.any_backend

TEMPLATES = Path(__file__).parents[2] / "frontend" / "templates"
#: Each is a heading and a sentence, on the way to somewhere else or after a fault.
UNSEEN = {"429.html", "500.html", "account/provider_onward.html", "layout/sent_already.html"}
UNRULY = "terraform apply -var '<img src=x onerror=alert(1)>' -target=" + "unbroken" * 30


@pytest.fixture
def site(live_server, settings, monkeypatch):
    """The demo, and one of each thing that it lacks. No worker runs, so nothing is sent."""
    settings.HOOKGATE_URL = live_server.url
    settings.HOOKGATE_OUTBOUND_ALLOW = "127.0.0.1/32"
    monkeypatch.setattr(runs, "queue", advance)
    owner = fill("demo", 5)
    organization = owner.organization
    wordy = enrol("demo", "platform", "a.long.address" * 4 + "@example.com", Role.DEVELOPER)
    people = {Person("owner", "platform"): owner, Person("wordy", "platform"): wordy}
    tokens = {who: issue_token(one, "hook", "x" * 99, actor=None)[1] for who, one in people.items()}
    with agents_with(tokens) as agents:
        steps = [shell(FORBIDDEN), shell(UNRULY)]
        decisions = [agents.work(person, UNRULY, steps) for person in people]

    stored = organization.policy_sets.get(name="production")
    publishing.save_draft(organization, stored.draft + "# Second thoughts\n", actor=None)
    stored.refresh_from_db()
    publishing.publish(stored, "A second version", actor=None)
    stored = publishing.save_draft(organization, stored.draft.replace("review", "deny"), actor=None)
    runs.start(stored, actor=owner)

    Organization.objects.filter(id=organization.id).update(accepted_rules=1)  # as after an upgrade
    freeze("person", wordy.email, "A laptop was lost.", actor=owner)
    with Receiver() as receiver:
        add_channel("slack", receiver.url, actor=owner)
        add_destination(owner, kind="webhook", url=receiver.url, format="ocsf")
        register_server("docs", {"url": receiver.url}, actor=owner)
        Provider.objects.create(organization=organization, issuer=receiver.url, client_id="ours")
    older = issue_token(owner, "api", "ci", service_team=owner.team, actor=None)[0]
    enrol("fresh", "default", owner.email)
    enrol("other", "web", owner.email, Role.DEVELOPER)
    return SimpleNamespace(
        url=live_server.url,
        email=owner.email,
        denial=decisions[0][0],
        sign_in=f"/sign-in/{issue_sign_in_link(owner)}",
        invitation=urlsplit(invite("new@example.com", owner.team, actor=owner)[1]).path,
        device=f"/device?code={devices.begin('laptop', 'demo', '127.0.0.1')[0]}",
        policy=f"/orgs/demo/policies/{stored.id}",
        convert=f"/orgs/demo/tokens/{older.id}/convert",
    )


@pytest.fixture
def rendered():
    names = set()

    def note(template, **_):
        names.add(template.name)

    template_rendered.connect(note)
    yield names
    template_rendered.disconnect(note)


def walk_the_account(look, site):
    look.open("/account/password/new")
    look.submit("Save password", password1=PASSWORD, password2=PASSWORD)
    look.open("/account/password")
    look.open("/account/two-step/on")
    look.submit("Confirm", password=PASSWORD)
    look.submit("Turn on", code=code_for(look.page.locator("#secret").inner_text()))
    for path in ("confirm/code", "codes/new", "two-step/off", "inactive", "reset", "reset/done"):
        look.open(f"/account/{path}")
    look.open("/account/reset/0-spent")
    look.open("/sign-out")
    look.submit("Sign out")
    look.submit("Sign in", login=site.email, password=PASSWORD)


def test_every_page_is_accessible_and_fits_a_phone(site, rendered, new_page, settings):
    look = Inspector(new_page(), site.url)
    for path in ("/sign-in/provider", site.invitation):
        look.open(path)
    look.open("/sign-in/spent", 410)
    look.open("/invitations/spent", 410)
    look.open("/orgs/demo/sign-in/callback", 403)

    look.page.goto(site.url + site.sign_in)
    look.crawl(site.policy, within="/orgs/demo")
    look.open(f"/orgs/demo/decisions/{site.denial}/exception")
    look.open(f"{site.policy}/versions/1")
    look.page.goto(f"{site.url}{site.policy}/try")
    look.submit("Try it", text=UNRULY)
    look.open(f"/orgs/demo/playground?decision={site.denial}")
    look.page.goto(f"{site.url}/orgs/demo/tokens")
    look.submit("Make token", name="laptop")
    for path in ("/", "/orgs/fresh", site.device, site.convert):
        look.open(path)
    look.open("/orgs/demo?team=none", 400)
    look.open("/orgs/other/trail", 403)
    look.open("/orgs/none", 404)

    walk_the_account(look, site)
    settings.HOOKGATE_SENDS_EMAIL = True
    look.open("/account/reset")
    look.submit("Send me a link", email=site.email)
    look.page.goto(f"{site.url}/sign-in/provider")
    look.page.context.clear_cookies()
    look.submit("Continue", 403, organization="demo")

    assert look.faults == []
    files = {one.relative_to(TEMPLATES).as_posix(): one for one in TEMPLATES.rglob("*.html")}
    pages = {name for name, file in files.items() if "{% extends" in file.read_text()}
    assert pages - rendered == UNSEEN, "Link to the page, or open it in this test."


def test_the_inspector_notices_each_kind_of_fault(new_page):
    faulty = """<!doctype html><html lang="en"><title>Faulty</title>
        <style>@media (prefers-color-scheme: dark) { p { color: #eee } }</style>
        <p>Faint in the dark</p><script>hello()</script>
        <table><tr><td class="wide">a<tr><td class="wide">b<tr><td class="wide"><input size=1>
        </table><main><details><summary>More</summary><hr width="500"></details></main>"""
    look, policy = Inspector(new_page(), "http://localhost"), "script-src 'none'"
    headers = {"Content-Type": "text/html", "Content-Security-Policy": policy}
    look.page.route("**", lambda route: route.fulfill(body=faulty, headers=headers))
    look.open("/")
    for fault in ("dark, color-contrast", "label: <input", "px wide", "squeezed", policy):
        assert fault in "\n".join(look.faults)
