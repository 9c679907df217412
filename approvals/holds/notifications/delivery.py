"""Sends each channel's queued notifications one at a time, and backs off a channel that fails."""

from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID

import msgspec
from django.core.mail import EmailMessage
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from approvals.holds.models import Channel, Delivery
from approvals.holds.notifications import notices
from approvals.holds.notifications.announcements import as_of_now
from approvals.holds.notifications.notices import Notice
from approvals.holds.slack import posting
from approvals.holds.slack.api import SlackError
from audit import clock
from audit.ingest.entries import first_id_at
from audit.support import outbound, wrong_key
from audit.support.encryption import CannotUnseal, unseal
from audit.support.lanes import without_database

#: A failing channel is left alone for as long as it has been failing, within these bounds.
SHORTEST_PAUSE, LONGEST_PAUSE = timedelta(seconds=2), timedelta(seconds=30)
#: A notification this old is given up, if its channel has failed for as long or it has had
#: `ATTEMPTS`. Age alone is not enough: it may only have waited for a worker.
PATIENCE, ATTEMPTS = timedelta(minutes=36), 6
#: How long a worker has to send a delivery before another may take it over.
LEASE = timedelta(seconds=30)
#: These HTTP statuses reject one message only, so they do not pause the channel.
_BAD_MESSAGE = (400, 413, 422)
_KEY_CHANGED = "The secret key has changed since this channel was added. Add it again."
_FORMS = {
    Channel.Kind.SLACK.value: notices.as_slack,
    Channel.Kind.TEAMS.value: notices.as_teams,
    Channel.Kind.WEBHOOK.value: notices.as_webhook,
}
#: An admin's test, which goes first and is not held back by a pause.
_TEST = Q(attempts=0, notice__event="test")


class _Failure(NamedTuple):
    error: str
    pauses_channel: bool = True
    retry_after: timedelta = timedelta()


def due(topic: str = "") -> dict[UUID, UUID]:
    """The channels that have something to send, each with its organization."""
    return dict(
        _ready(clock.now(), topic).values_list("channel", "channel__organization").distinct()
    )


def _ready(now: datetime, topic: str) -> QuerySet[Delivery]:
    unpaused = Q(channel__paused_until=None) | Q(channel__paused_until__lte=now)
    ready = Delivery.objects.filter(unpaused | _TEST, due_at__lte=now)
    return ready.filter(notice__event__startswith=f"{topic}.") if topic else ready


def deliver(channel_id: UUID, topic: str = "") -> bool:
    """Send the channel's next notification, of any topic or this one. True if there may be more."""
    now = clock.now()
    ready = _ready(now, topic).filter(channel=channel_id).select_related("channel")
    ready = ready.order_by("due_at", "id")
    if not (delivery := ready.filter(_TEST).first() or ready.first()):
        return False
    channel = delivery.channel
    try:
        target = unseal(channel.sealed_target)
        secret = channel.sealed_secret and unseal(channel.sealed_secret)
    except CannotUnseal:
        if wrong_key.report("channel", channel_id) and channel.last_error != _KEY_CHANGED:
            Channel.objects.filter(pk=channel_id).update(last_error=_KEY_CHANGED)
        return False
    row = Delivery.objects.filter(pk=delivery.pk)
    if delivery.attempts >= ATTEMPTS and delivery.id < first_id_at(now - PATIENCE):
        row.delete()
        return True
    if not row.filter(due_at__lte=now).update(due_at=now + LEASE, attempts=F("attempts") + 1):
        return False
    notice = as_of_now(msgspec.convert(delivery.notice, Notice), channel.organization_id)
    if channel.kind == Channel.Kind.SLACK_APP:
        failure = _send_by_app(channel, target, notice)
    else:
        with without_database():
            failure = _send(channel.kind, target, secret, notice)
    if failure:
        _back_off(delivery, failure)
    else:
        row.delete()
        Channel.objects.filter(pk=channel_id).update(
            last_error="", last_sent_at=timezone.now(), failing_since=None, paused_until=None
        )
    return True


def _back_off(delivery: Delivery, failure: _Failure) -> None:
    now, channel = clock.now(), Channel.objects.filter(pk=delivery.channel_id)
    wait = min(SHORTEST_PAUSE * 2 ** min(delivery.attempts, 10), LONGEST_PAUSE)
    Delivery.objects.filter(pk=delivery.pk).update(due_at=now + wait)
    if not failure.pauses_channel:
        channel.update(last_error=failure.error)
        return
    since = delivery.channel.failing_since or now
    pause = max(min(now - since, LONGEST_PAUSE), SHORTEST_PAUSE, failure.retry_after)
    channel.update(last_error=failure.error, failing_since=since, paused_until=now + pause)
    if now - since >= PATIENCE:
        delivery.channel.deliveries.filter(id__lt=first_id_at(now - PATIENCE)).delete()


def _send(kind: str, target: str, secret: str, notice: Notice) -> _Failure | None:
    if kind == Channel.Kind.EMAIL:
        return _mail([target] if target else list(notice.deciders), notice)
    body = msgspec.json.encode(_FORMS[kind](notice))
    headers = {"Content-Type": "application/json"}
    if secret:
        headers |= outbound.signature_headers(secret, body)
    try:
        reply = outbound.post(target, body, headers)
    except outbound.OutboundError as error:
        return _Failure(str(error))
    if 200 <= reply.status < 300:
        return None
    pauses = reply.status not in _BAD_MESSAGE or bool(reply.retry_after)
    return _Failure(f"It answered with HTTP {reply.status}.", pauses, reply.retry_after)


def _send_by_app(channel: Channel, target: str, notice: Notice) -> _Failure | None:
    try:
        posting.send(channel, target, notice)
    except SlackError as error:
        return _Failure(str(error), error.pauses_channel, error.retry_after)
    return None


def _mail(recipients: list[str], notice: Notice) -> _Failure | None:
    if not recipients:
        return _Failure("Nobody else in the team can decide.", pauses_channel=False)
    try:
        EmailMessage(f"[Hookgate] {notice.title}", notices.as_email(notice), to=recipients).send()
    except OSError as error:  # smtplib's too, whose messages can quote the server
        return _Failure(f"The mail server could not be used ({type(error).__name__}).")
    return None
