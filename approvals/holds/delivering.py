"""Sends queued notifications, and tries again after a failure."""

from datetime import timedelta
from uuid import UUID

import msgspec
from django.core.mail import EmailMessage
from django.db.models import F
from django.utils import timezone

from approvals.holds import notices
from approvals.holds.models import Channel, Delivery
from approvals.holds.notices import Notice
from audit import outbound
from audit.sealing import CannotUnseal, unseal

#: Seconds before each further attempt. After the last, the notification is given up.
RETRIES = (5, 15, 60, 300, 1800)
#: A delivery is left to its worker for this long, and then taken for lost.
LEASE = timedelta(minutes=2)
_FORMS = {
    Channel.Kind.SLACK.value: notices.as_slack,
    Channel.Kind.TEAMS.value: notices.as_teams,
    Channel.Kind.WEBHOOK.value: notices.as_webhook,
}


def due() -> list[UUID]:
    waiting = Delivery.objects.filter(due_at__lte=timezone.now()).order_by("due_at")
    return list(waiting.values_list("id", flat=True)[:200])


def deliver(delivery_id: UUID) -> None:
    now, row = timezone.now(), Delivery.objects.filter(pk=delivery_id)
    claimed = row.filter(due_at__lte=now).update(due_at=now + LEASE, attempts=F("attempts") + 1)
    if not claimed or (delivery := row.select_related("channel").first()) is None:
        return
    if delivery.attempts > len(RETRIES) + 1:  # every attempt so far has crashed
        row.delete()
        return
    error = _send(delivery.channel, msgspec.convert(delivery.notice, Notice))
    if error and delivery.attempts <= len(RETRIES):
        row.update(due_at=timezone.now() + timedelta(seconds=RETRIES[delivery.attempts - 1]))
    else:
        row.delete()
    sent = {} if error else {"last_sent_at": timezone.now()}
    Channel.objects.filter(pk=delivery.channel_id).update(last_error=error, **sent)


def _send(channel: Channel, notice: Notice) -> str:
    """What went wrong, if anything."""
    try:
        target = unseal(channel.sealed_target)
        if channel.kind == Channel.Kind.EMAIL:
            recipients = [target] if target else notice.deciders
            EmailMessage(
                f"[Hookgate] {notice.title}", notices.as_email(notice), to=recipients
            ).send()
            return "" if recipients else "Nobody else in the team can decide."
        body = msgspec.json.encode(_FORMS[channel.kind](notice))
        headers = {"Content-Type": "application/json"}
        if channel.sealed_secret:
            headers |= outbound.signature_headers(unseal(channel.sealed_secret), body)
        status = outbound.post(target, body, headers).status
    except CannotUnseal:
        return "The secret key has changed since this channel was added. Add it again."
    except outbound.OutboundError as error:
        return str(error)
    except OSError as error:  # smtplib's too, whose messages can quote the server
        return f"The mail server could not be used ({type(error).__name__})."
    return "" if 200 <= status < 300 else f"It answered with HTTP {status}."
