import base64
import email
import email.policy
import hmac
import json

import pytest
from aiosmtpd.controller import Controller
from django.core.exceptions import ValidationError
from django.utils import timezone

from approvals.holds import delivering, exceptions, notifying
from approvals.holds.channels import add_channel, try_channel
from approvals.holds.models import Approval, Channel, Delivery
from policies.tenants.enrolment import enrol
from tests.support.hooks import AWS_KEY, bash
from tests.support.programs import free_port
from tests.support.receivers import Receiver

HOSTILE = (
    f"deploy '<!channel> @here <at>x</at> *b* [a](https://example.com)\nBcc: x \u202e' {AWS_KEY}"
)


@pytest.fixture
def receiver(settings):
    settings.HOOKGATE_OUTBOUND_ALLOW = "127.0.0.1/32"
    with Receiver() as running:
        yield running


@pytest.fixture
def mailbox(settings):
    class Mailbox(list):
        async def handle_DATA(self, server, session, envelope):
            self.append(envelope)
            return "250 OK"

    controller = Controller(received := Mailbox(), hostname="127.0.0.1", port=free_port())
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = controller.hostname, controller.port
    settings.HOOKGATE_SENDS_EMAIL = True
    controller.start()
    yield received
    controller.stop()


def deliver_all():
    for delivery_id in delivering.due():
        delivering.deliver(delivery_id)


def test_each_channel_gets_a_link_and_text_that_can_do_nothing(
    gate, owner, reviewer, receiver, mailbox
):
    secrets = {
        kind: add_channel(kind, f"{receiver.url}/{kind}", actor=owner)[1]
        for kind in ("slack", "teams", "webhook")
    }
    add_channel("email", actor=owner)
    other_team = enrol("acme", "data", "data@example.com", org_wide=True).team
    add_channel("slack", f"{receiver.url}/other", other_team, actor=owner)
    gate.post(bash(HOSTILE))
    deliver_all()

    bodies = {path: body for path, _, body in receiver.received}
    assert sorted(bodies) == ["/slack", "/teams", "/webhook"]
    (envelope,) = mailbox
    assert sorted(envelope.rcpt_tos) == [
        f"{name}@example.com" for name in ("data", "owner", "reviewer")
    ]
    letter = email.message_from_bytes(envelope.content, policy=email.policy.default).get_content()
    link = f"http://127.0.0.1:8000/orgs/acme/approvals/{Approval.objects.get().id}"
    for text in (letter, *(body.decode() for body in bodies.values())):
        assert link in text
        assert "deploys" in text
        assert "redacted:aws-access-key" in text
        for live in ("<!", "@", "<at>", "*b*", "](", "https://example", "\nBcc", "\u202e", AWS_KEY):
            assert live not in text
    assert json.loads(bodies["/slack"])["blocks"][0]["text"]["type"] == "plain_text"

    (headers,) = (headers for path, headers, _ in receiver.received if path == "/webhook")
    signed = (
        f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + bodies["/webhook"]
    )
    signature = hmac.digest(base64.b64decode(secrets["webhook"][6:]), signed, "sha256")
    assert headers["webhook-signature"] == f"v1,{base64.b64encode(signature).decode()}"
    stored = str(Channel.objects.values())
    assert "/slack" not in stored
    assert secrets["webhook"] not in stored
    assert not Delivery.objects.exists()


def test_a_failed_delivery_is_tried_again_and_at_last_given_up(owner, receiver):
    channel, _ = add_channel("slack", receiver.url, actor=owner)
    receiver.status = 503
    try_channel(channel, actor=owner)
    deliver_all()
    delivering.deliver(Delivery.objects.get().id)  # a doubled message, before it is due
    assert (len(receiver.received), Channel.objects.get().last_error) == (
        1,
        "It answered with HTTP 503.",
    )
    for _ in delivering.RETRIES:
        Delivery.objects.update(due_at=timezone.now())
        deliver_all()
    assert (len(receiver.received), Delivery.objects.count()) == (1 + len(delivering.RETRIES), 0)

    receiver.status = 200
    try_channel(channel, actor=owner)
    deliver_all()
    assert Channel.objects.get().last_error == ""


def test_a_flood_and_a_developers_own_confirmation_notify_nobody(
    gate, owner, dev, receiver, monkeypatch
):
    monkeypatch.setattr(notifying, "BURST", 3)
    add_channel("slack", receiver.url, actor=owner)
    for command in ("tidy", "deploy 1", "deploy 1", "deploy 2", "deploy 3"):
        gate.post(bash(command))
    exceptions.ask_for_exception("banned", "Why.", actor=dev)
    events = [one.notice["event"] for one in Delivery.objects.order_by("id")]
    assert events == ["approval.requested", "approval.requested", "exception.requested"]


@pytest.mark.parametrize(
    ("kind", "target", "message"),
    [
        ("slack", "hooks.example.com", "https://"),
        ("webhook", "http://127.0.0.1:1/", "not a public address"),
        ("email", "a@example.com", "HOOKGATE_EMAIL_URL"),
    ],
)
def test_a_channel_that_cannot_work_is_refused(owner, kind, target, message):
    with pytest.raises(ValidationError, match=message):
        add_channel(kind, target, actor=owner)
