import base64
import email
import email.policy
import hmac
import json
from datetime import timedelta

import msgspec
import pytest
from aiosmtpd.controller import Controller
from django.core.exceptions import ValidationError
from django.db import connection
from django.utils import timezone

from approvals.holds import exceptions, tasks
from approvals.holds.models import Approval, Channel, Delivery
from approvals.holds.notifications import announcements, delivery, notices
from approvals.holds.notifications.channels import add_channel, try_channel
from approvals.holds.notifications.notices import Notice
from audit import clock
from audit.ingest.entries import first_id_at
from audit.support import wrong_key
from policies.tenants.enrolment import enrol
from tests.support.forms import form_with
from tests.support.hooks import AWS_KEY, bash
from tests.support.programs import free_port
from tests.support.receivers import Receiver

HOSTILE = (
    "deploy '<!channel> @here <at>x</at> *b* [a](https://example.com)\nBcc: x \u202e';"
    f" echo {AWS_KEY}"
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
    tasks.notify()


def wait_out_pauses():
    Delivery.objects.update(due_at=clock.now())
    Channel.objects.update(paused_until=clock.now())


def pause_seconds():
    return (Channel.objects.get().paused_until - clock.now()).total_seconds()


def announce(channel, *titles):
    for title in titles:
        announcements.queue([channel], Notice("report.filed", "1", title, {}, "link"))


def titles(receiver):
    return [json.loads(body)["title"] for *_, body in receiver.received]


@pytest.fixture
def channel(owner, receiver):
    return add_channel("webhook", receiver.url, actor=owner)[0]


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
    data = (for_people := json.loads(bodies["/webhook"])).pop("data")
    assert data["person"] == Approval.objects.get().person.email
    assert data["call"].startswith("deploy '<!channel> @here")
    assert (data["organization"], data["team"], data["rule"]) == ("acme", "web", "deploys")
    assert AWS_KEY not in bodies["/webhook"].decode()
    chats = (bodies[path].decode() for path in ("/slack", "/teams"))
    for text in (letter, json.dumps(for_people, ensure_ascii=False), *chats):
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


@pytest.mark.fault
def test_a_failing_receiver_is_left_alone_until_an_admins_test_gets_through(
    owner, channel, receiver
):
    receiver.status = 503
    announce(channel, "a", "b", "c")
    deliver_all()
    announce(channel, "d")
    deliver_all()
    assert titles(receiver) == ["a"]
    assert Channel.objects.get().last_error == "It answered with HTTP 503."

    Channel.objects.update(failing_since=clock.now() - timedelta(minutes=10))
    wait_out_pauses()
    deliver_all()
    assert len(receiver.received) == 2
    assert 20 < pause_seconds() <= 30

    Delivery.objects.update(due_at=clock.now())
    receiver.status, receiver.received = 200, []
    try_channel(channel, actor=owner)
    deliver_all()
    assert titles(receiver)[0] == "A test from Hookgate"
    assert sorted(titles(receiver)[1:]) == ["a", "b", "c", "d"]
    assert Channel.objects.values_list("last_error", "failing_since").get() == ("", None)


@pytest.mark.fault
def test_a_channel_is_paused_for_as_long_as_it_asks(channel, receiver):
    receiver.status, receiver.headers = 429, {"Retry-After": "120"}
    announce(channel, "a", "b")
    deliver_all()
    assert titles(receiver) == ["a"]
    assert 100 < pause_seconds() <= 120


def test_a_refused_message_holds_up_no_other_and_is_at_last_given_up(
    channel, receiver, monkeypatch
):
    monkeypatch.setattr(delivery, "PATIENCE", timedelta(seconds=-1))
    receiver.answer = lambda path, headers, body: (400 if b"bad" in body else 200, b"")
    announce(channel, "bad", "good")
    deliver_all()
    assert titles(receiver) == ["bad", "good"]
    for _ in range(delivery.ATTEMPTS):
        wait_out_pauses()
        deliver_all()
    assert (titles(receiver).count("bad"), Delivery.objects.count()) == (delivery.ATTEMPTS, 0)


def test_old_notices_are_given_up_only_when_their_channel_has_long_failed(channel, receiver):
    receiver.status, long_ago = 503, clock.now() - timedelta(hours=1)
    announce(channel, "old")
    Delivery.objects.update(id=first_id_at(long_ago))
    announce(channel, "new")
    deliver_all()
    assert Delivery.objects.count() == 2
    Channel.objects.update(failing_since=long_ago)
    wait_out_pauses()
    deliver_all()
    assert Delivery.objects.get().notice["title"] == "new"


@pytest.mark.fault
def test_another_secret_key_uses_up_nothing(channel, receiver, settings, caplog, monkeypatch):
    announce(channel, "a")
    rows = list(Delivery.objects.values()), list(Channel.objects.values())
    key, settings.SECRET_KEY = settings.SECRET_KEY, "another" * 8
    for _ in range(10):
        deliver_all()
    assert (list(Delivery.objects.values()), list(Channel.objects.values())) == rows
    assert caplog.text.count("HOOKGATE_SECRET_KEY") == 1
    monkeypatch.setattr(wrong_key, "LASTING_SECONDS", 0)
    deliver_all()
    assert "Add it again" in Channel.objects.get().last_error
    settings.SECRET_KEY = key
    deliver_all()
    assert (titles(receiver), Channel.objects.get().last_error) == (["a"], "")


@pytest.mark.fault
@pytest.mark.skipif(connection.vendor == "sqlite", reason="embedded roles share one clock")
def test_a_worker_whose_clock_is_behind_sends_at_once(channel, receiver, monkeypatch):
    announce(channel, "a")
    behind = timezone.now() - timedelta(hours=1)
    monkeypatch.setattr(timezone, "now", lambda: behind)
    deliver_all()
    assert titles(receiver) == ["a"]


@pytest.mark.fault
@pytest.mark.parametrize("character", ["\n", "\U0001f600", "x"])
def test_the_longest_notice_fits_slack_and_teams(character):
    names = ("Rule", "Who", "Team", "For", "Reason")
    facts = {name: notices.inert(character * 2000) for name in names}
    notice = Notice("exception.requested", "1", "An exception is asked for", facts, "link")
    texts = [block["text"]["text"] for block in notices.as_slack(notice)["blocks"]]
    assert max(len(text.encode("utf-16-le")) // 2 for text in texts) <= 3000
    assert "\n".join(texts[:-1]).split("\n") == [notice.title, *notices.lines(notice)]
    assert len(msgspec.json.encode(notices.as_teams(notice))) < 28_000


def test_a_flood_and_a_developers_own_confirmation_notify_nobody(
    gate, owner, dev, receiver, monkeypatch
):
    monkeypatch.setattr(announcements, "BURST", 3)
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


def test_a_channel_goes_by_its_name(owner, receiver, api_as, client):
    api, url = api_as(owner), "/api/v1/orgs/acme/channels"
    made = api.post(url, {"kind": "webhook", "target": receiver.url, "name": " on\r\ncall"}, "json")
    assert (made.data["name"], made.data["label"]) == ("on call", "127.0.0.1")
    client.force_login(owner.user)
    stale = form_with(client.get("/orgs/acme/channels"), "initial-name")
    assert api.patch(f"{url}/{made.data['id']}", {"name": "pager"}, "json").data["name"] == "pager"
    assert stale.send(client, name="mine").status_code == 409
    form_with(client.get("/orgs/acme/channels"), "initial-name").send(client, name="#alerts")
    form_with(client.get("/orgs/acme/channels"), "Send a test").send(client, "Send a test")
    deliver_all()
    assert json.loads(receiver.received[0][2])["data"]["channel"] == "#alerts"
    api.delete(f"{url}/{made.data['id']}")
    assert "#alerts (webhook to 127.0.0.1)" in client.get("/orgs/acme/changes").text
