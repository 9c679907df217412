import json
import re

import pytest
from django.core.exceptions import ValidationError
from django.test import Client
from django.urls import resolve
from django.utils import timezone

from approvals.holds import freezes
from approvals.holds.models import Channel, SlackApp, SlackLink
from approvals.holds.notifications.channels import add_channel
from approvals.holds.slack import installation, links
from audit.models import Record
from frontend.pages.slack import from_slack
from tests.support.forms import form_with
from tests.support.slack import CHANNEL, SIGNING_SECRET, TOKEN

PAGE = "/orgs/acme/slack"


def browser_of(member):
    (browser := Client()).force_login(member.user)
    return browser


def test_an_owner_connects_the_app_and_its_secrets_are_never_shown(slack, owner, settings):
    browser = browser_of(owner)
    page = browser.get(PAGE)
    url = json.loads(page.context["manifest"])["settings"]["interactivity"]["request_url"]
    assert resolve(url.removeprefix(settings.HOOKGATE_URL)).func is from_slack
    form = form_with(page, "token")
    for token, problem in (
        ("xoxp-1", "starts with"),
        ("xoxb-1", "invalid_auth"),
        ("", "Enter the"),
    ):
        refused = form.send(browser, token=token, signing_secret=SIGNING_SECRET)
        assert refused.status_code == 400 and problem in str(refused.context["form"].errors)
        assert SIGNING_SECRET not in refused.text
    form.send(browser, token=f" {TOKEN}\r\n", signing_secret=SIGNING_SECRET)
    page, change = browser.get(PAGE).text, Record.objects.get(event="slack.connected")
    assert "Connected to Acme" in page
    everywhere = f"{page} {change.content} {list(SlackApp.objects.values())}"
    assert TOKEN not in everywhere and SIGNING_SECRET not in everywhere


def test_calls_to_slack_obey_the_outbound_rules(slack, owner, settings):
    settings.HOOKGATE_OUTBOUND_ALLOW = ""
    with pytest.raises(ValidationError, match="not a public address"):
        installation.connect(TOKEN, SIGNING_SECRET, actor=owner)
    assert not slack.received


def test_a_new_secret_ends_the_old_one_and_keeps_the_links(slack, link, send, owner):
    link(owner)
    installation.connect(signing_secret="e" * 32, actor=owner)
    assert send(slack.type("U1", "/hookgate")).status_code == 401 and links.link_of(owner)
    slack.workspace = "T0OTHER"
    with pytest.raises(ValidationError, match="another workspace"):
        installation.connect(TOKEN, actor=owner)


def test_disconnecting_removes_its_channels_and_links(link, owner):
    link(owner)
    installation.disconnect(actor=owner)
    assert not Channel.objects.exists() and not SlackLink.objects.exists()
    with pytest.raises(ValidationError, match="must first connect"):
        add_channel("slack_app", CHANNEL, actor=owner)


def test_a_channel_is_named_as_people_copy_it(channel, owner, api_as):
    def add(target):
        body = {"kind": "slack_app", "target": target}
        return api_as(owner).post("/api/v1/orgs/acme/channels", body, format="json")

    for target in (CHANNEL.lower(), f"https://acme.slack.com/archives/{CHANNEL}"):
        assert add(target).json()["label"] == CHANNEL
    for target in ("", "general", "U0PERSON1", "https://hooks.slack.com/services/a"):
        assert add(target).status_code == 400


def test_a_code_from_the_member_s_page_links_once(slack, channel, send, reviewer):
    browser = browser_of(reviewer)
    shown = form_with(browser.get(PAGE), "Link my account").send(browser)
    code = re.search(r"/hookgate link ([A-Z-]+)", shown.text)[1]
    assert not links.link_of(reviewer) and code not in str(SlackLink.objects.values())
    assert "not the one" in send(slack.type("U1", f"/hookgate link {code}", "T0OTHER")).text
    answer = send(slack.type("U1", f"/hookgate  Link\xa0`{code.lower()}` ")).json()
    assert answer["response_type"] == "ephemeral" and answer["text"].startswith("Linked.")
    for line in (f"link {code}", "link 123", "link", ""):
        assert "Linked" not in send(slack.type("U2", f"/hookgate {line}")).text
    assert links.link_of(reviewer).slack_user == "U1"
    assert Record.objects.get(event="slack.linked").person == reviewer.email
    form_with(browser.get(PAGE), "Yes, unlink").send(browser)
    assert not SlackLink.objects.exists() and Record.objects.get(event="slack.unlinked")


def test_a_code_that_is_late_or_whose_member_is_frozen_links_nobody(
    slack, link, send, owner, reviewer
):
    line = f"/hookgate link {links.new_code(actor=reviewer)}"
    assert "Unlink that first" in send(slack.type(link(owner), line)).text
    freezes.freeze("person", reviewer.email, "In doubt.", actor=owner)
    assert "freeze on you" in send(slack.type("U1", line)).text
    SlackLink.objects.update(code_expires_at=timezone.now())
    assert "out of date" in send(slack.type("U1", line)).text
    assert not links.link_of(reviewer)
