"""Sends a channel's notices through the app, and keeps requests' messages up to date.

A request changes in many places, and also by time alone. So the worker compares each open one with
its message, and whoever decides or spends a request does nothing for Slack.
"""

from django.db import transaction
from django.db.models import Case, Count, F, Q, TextField, Value, When
from django.db.models.functions import Cast, Concat
from django.utils import timezone

from approvals.holds.models import Approval, Channel, SlackApp, SlackMessage
from approvals.holds.notifications import announcements, notices
from approvals.holds.notifications.notices import Notice
from approvals.holds.slack import messages
from approvals.holds.slack.api import Client, SlackError
from audit.support.encryption import CannotUnseal, unseal
from audit.support.lanes import without_database

_UPDATE, _REPLY = "slack.update", "slack.reply"
_CLOSED = "closed "
#: Another try would end the same way: the message was deleted, or its reader has gone.
_POINTLESS = (
    "message_not_found",
    "cant_update_message",
    "edit_window_closed",
    "user_not_in_channel",
)


def _stage(through: str = "") -> Concat:
    """All that can change in a request's message, as one text."""

    def mark(word: str, **tests: object) -> Case:
        holds = Q(**{through + name: value for name, value in tests.items()})
        return Case(When(holds, then=Value(word)), default=Value(""))

    now = timezone.now()
    return Concat(
        mark(_CLOSED, live=False),
        mark("over ", expires_at__lte=now),
        mark("waited for ", state=Approval.State.PENDING, held_until__gt=now),
        mark("used ", uses__gt=0),
        f"{through}state",
        Cast(Count(f"{through}votes"), TextField()),
        output_field=TextField(),
    )


def queue_updates() -> None:
    watched = SlackMessage.objects.filter(settled=False).annotate(now=_stage("approval__"))
    changed = watched.exclude(stage=F("now")).values_list("pk", "channel", "stage", "now")
    for pk, channel_id, before, now in changed[:200]:
        with transaction.atomic():
            row = SlackMessage.objects.filter(pk=pk, stage=before)
            if row.update(stage=now, settled=now.startswith(_CLOSED)):
                announcements.queue([Channel(pk=channel_id)], Notice(_UPDATE, str(pk), "", {}, ""))


def queue_reply(
    channel: Channel, conversation: str, user: str, text: str, link: str, *, person: str
) -> None:
    """Tell one person, and nobody else in the channel, why their press did nothing."""
    data = {
        "conversation": conversation,
        "user": user,
        "person": person,
    }  # by which erasure finds it
    announcements.queue([channel], Notice(_REPLY, "", notices.inert(text), {}, link, data=data))


def send(channel: Channel, target: str, notice: Notice) -> None:
    """Raises `SlackError`."""
    try:
        client = Client(
            unseal(SlackApp.objects.get(organization=channel.organization_id).sealed_token)
        )
    except (SlackApp.DoesNotExist, CannotUnseal):
        raise SlackError("An owner should enter the Slack app's credentials again.") from None
    try:
        if notice.event == _UPDATE:
            _update(client, channel, int(notice.id))
        elif notice.event == _REPLY:
            _reply(client, notice)
        elif notice.event.startswith("approval."):
            _post_request(client, channel, target, notice)
        else:
            with without_database():
                client.chat_postMessage(channel=target, **notices.as_slack(notice))
    except SlackError as error:
        if error.code not in _POINTLESS:
            raise


def _post_request(client: Client, channel: Channel, target: str, notice: Notice) -> None:
    ours = Approval.objects.filter(organization=channel.organization_id, pk=notice.id)
    if not (approval := ours.annotate(stage=_stage()).first()):
        return
    message = messages.render(approval, notice.title)
    with without_database():
        posted = client.chat_postMessage(
            channel=target, mrkdwn=False, unfurl_links=False, unfurl_media=False, **message
        )
    if Channel.objects.filter(pk=channel.pk).exists():
        SlackMessage.objects.create(
            channel=channel,
            approval=approval,
            conversation=str(posted["channel"]),
            ts=str(posted["ts"]),
            title=notice.title,
            stage=approval.stage,
            settled=approval.stage.startswith(_CLOSED),
        )


def _update(client: Client, channel: Channel, message_id: int) -> None:
    if posted := SlackMessage.objects.filter(channel=channel, pk=message_id).first():
        message = messages.render(posted.approval, posted.title)
        with without_database():
            client.chat_update(channel=posted.conversation, ts=posted.ts, parse="none", **message)


def _reply(client: Client, notice: Notice) -> None:
    text = {"type": "plain_text", "text": notice.title, "emoji": False}
    link = {"type": "mrkdwn", "text": f"<{notice.link}|Open Hookgate>"}
    try:
        with without_database():
            client.chat_postEphemeral(
                channel=notice.data["conversation"],
                user=notice.data["user"],
                text=notice.title,
                blocks=[{"type": "section", "text": one} for one in (text, link)],
            )
    except SlackError as error:
        if error.code not in ("channel_not_found", "not_in_channel"):  # it may be a former one
            raise
