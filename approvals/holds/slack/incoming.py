"""What Slack sends: button presses, and the command that links an account.

Slack waits 3 seconds, so nothing here calls out. Replies and updates are left to the worker.
"""

import hashlib
from collections.abc import Mapping
from datetime import timedelta
from typing import Annotated, Any
from urllib.parse import parse_qsl
from uuid import UUID

import msgspec
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import IntegrityError, transaction
from slack_sdk.signature import SignatureVerifier

from approvals.holds import reviews
from approvals.holds.access import approvals_for
from approvals.holds.common import AlreadyDecided
from approvals.holds.models import Channel, SlackApp, SlackMessage, SlackRequest
from approvals.holds.notifications.announcements import link_to
from approvals.holds.notifications.notices import inert
from approvals.holds.slack import links, messages, posting
from approvals.holds.slack.installation import COMMAND, page_of
from audit import clock
from audit.support.encryption import CannotUnseal, unseal

#: A signature is good for 5 minutes either side of its time. The rest allows for clocks.
REMEMBERED = timedelta(minutes=30)

Id = Annotated[str, msgspec.Meta(pattern=r"^[\w.]{1,64}\Z")]


class NotFromSlack(Exception):
    """The request is forged, out of date or replayed."""


class _User(msgspec.Struct):
    id: Id
    team_id: str = ""


class _Team(msgspec.Struct):
    id: str


class _Container(msgspec.Struct):
    channel_id: Id
    message_ts: Id


class _Action(msgspec.Struct):
    action_id: str
    value: UUID


class _Press(msgspec.Struct):
    user: _User
    container: _Container
    actions: tuple[_Action]
    team: _Team | None = None


class _Command(msgspec.Struct):
    team_id: str
    user_id: Id
    text: str = ""


def receive(org: str, body: bytes, headers: Mapping[str, str]) -> dict[str, Any] | None:
    """The answer's body, if it has one. Raises `NotFromSlack`, or `msgspec.DecodeError`."""
    app = _verified(org, body, headers)
    form = dict(parse_qsl(body.decode()))
    if "payload" in form:
        _press(app, msgspec.json.decode(form["payload"], type=_Press))
    elif "ssl_check" not in form:
        return {"response_type": "ephemeral", "text": _link(app, msgspec.convert(form, _Command))}
    return None


def forget() -> None:
    if (old := SlackRequest.objects.filter(at__lt=clock.now() - REMEMBERED)).exists():
        old.delete()


def _verified(org: str, body: bytes, headers: Mapping[str, str]) -> SlackApp:
    try:
        app = SlackApp.objects.select_related("organization").get(organization__slug=org)
        verifier = SignatureVerifier(unseal(app.sealed_signing_secret))
        if not verifier.is_valid_request(body, dict(headers)):
            raise NotFromSlack
        # It is committed by itself: a press that is refused now must not count later.
        with transaction.atomic():
            signature = headers["X-Slack-Signature"].encode()
            SlackRequest.objects.create(digest=hashlib.sha256(signature).hexdigest())
    except (SlackApp.DoesNotExist, CannotUnseal, IntegrityError, OverflowError, ValueError):
        raise NotFromSlack from None
    return app


def _link(app: SlackApp, command: _Command) -> str:
    word, *code = command.text.split(maxsplit=1) or [""]
    page = page_of(app.organization)
    if command.team_id != app.workspace_id:
        return "This workspace is not the one that is connected to Hookgate."
    if word.lower() != "link" or not code:
        return f"Get a code at <{page}|your Slack page in Hookgate>, then type {COMMAND} link CODE."
    try:
        member = links.redeem(app, code[0], command.user_id)
    except (PermissionDenied, ValidationError) as error:
        return f"{inert(_said(error))} <{page}|Open Hookgate>"
    return f"Linked. What you approve or reject here now counts as {inert(member.email)}."


def _press(app: SlackApp, press: _Press) -> None:
    organization, where, (action,) = app.organization, press.container, press.actions
    channels = organization.channels.filter(kind=Channel.Kind.SLACK_APP)
    posted = SlackMessage.objects.filter(
        channel__in=channels,
        approval=action.value,
        conversation=where.channel_id,
        ts=where.message_ts,
    ).first()
    workspace = press.user.team_id or (press.team and press.team.id)
    member = links.member_for(app, press.user.id) if workspace == app.workspace_id else None

    def refuse(
        text: str, link: str = link_to(organization.slug, "approvals", action.value)
    ) -> None:
        if channel := posted.channel if posted else channels.first():
            person = member.email if member else ""
            posting.queue_reply(channel, where.channel_id, press.user.id, text, link, person=person)

    if not member:
        refuse("Link your Slack account in Hookgate, then press again.", page_of(organization))
    elif not posted or action.action_id not in (messages.APPROVE, messages.REJECT):
        refuse("This message cannot be used. Decide on the request's page.")
    elif not (approval := approvals_for(member).filter(pk=posted.approval_id).first()):
        refuse("You are not among those who can decide this call.")
    elif approval.is_open and (why_not := messages.why_only_on_page(approval)):
        refuse(f"{why_not} It can be decided only on its page.")
    else:
        try:
            if action.action_id == messages.APPROVE:
                # As with a token, an agent on the member's machine could be at their Slack.
                reviews.approve(approval, actor=member, in_browser=False, via="slack")
            else:
                reviews.reject(approval, actor=member, via="slack")
        except (AlreadyDecided, PermissionDenied, ValidationError) as error:
            refuse(_said(error))


def _said(error: Exception) -> str:
    return " ".join(error.messages) if isinstance(error, ValidationError) else str(error)
