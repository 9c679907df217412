import pytest
from django.test import Client

from approvals.holds import tasks
from approvals.holds.notifications.channels import add_channel
from approvals.holds.slack import installation, links
from tests.support.hooks import bash, reason
from tests.support.slack import CHANNEL, SIGNING_SECRET, TOKEN, Slack


@pytest.fixture
def slack(settings):
    with Slack() as running:
        settings.HOOKGATE_OUTBOUND_ALLOW = "127.0.0.1/32"
        settings.HOOKGATE_SLACK_API_URL = running.api_url
        yield running


@pytest.fixture
def channel(slack, owner):
    installation.connect(TOKEN, SIGNING_SECRET, actor=owner)
    return add_channel("slack_app", CHANNEL, actor=owner)[0]


@pytest.fixture
def send():
    """Sends a request as Slack does, with no cookie, and then lets the worker run."""

    def send(request, org="acme"):
        (body, headers), client = request, Client(enforce_csrf_checks=True)
        url, kind = f"/orgs/{org}/slack/requests", headers["Content-Type"]
        answer = client.post(url, body, content_type=kind, headers=headers)
        tasks.notify()
        return answer

    return send


@pytest.fixture
def link(slack, channel, send):
    """Links a member, and gives their Slack user."""

    def link(member):
        user = f"U{member.email.partition('@')[0].upper()}"
        answer = send(slack.type(user, f"/hookgate link {links.new_code(actor=member)}"))
        assert answer.json()["text"].startswith("Linked.")
        return user

    return link


@pytest.fixture
def ask(slack, channel, gate):
    """Opens a request that no agent waits for, and gives its message."""

    def ask(call="deploy prod"):
        before = len(slack.messages)
        body = bash(call) if isinstance(call, str) else call
        assert "/approvals/" in reason(gate.post(body, headers={"Hookgate-Timeout": "1"}))
        tasks.notify()
        (message,) = slack.messages[before:]
        return message

    return ask
