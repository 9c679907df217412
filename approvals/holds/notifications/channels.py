"""Adds, changes, tries and removes notification channels."""

import base64
import re
import secrets
from typing import Any

import httpx2
from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import transaction

from approvals.holds.common import clean_text
from approvals.holds.models import Channel, SlackApp
from approvals.holds.notifications import announcements, subscriptions
from approvals.holds.notifications.notices import Notice, inert
from audit.changes import record_change
from audit.support.encryption import seal
from audit.support.outbound import check_url
from policies.tenants import quotas
from policies.tenants.access import require
from policies.tenants.models import Member, Role, Team

NAME_LIMIT = 100
#: An id, by itself or as Slack's "Copy link" gives it, or a name.
_SLACK_CHANNEL = re.compile(
    r"(?:https://[\w.-]+/archives/)?(?P<id>[CG](?=[A-Z]*[0-9])[A-Z0-9]{6,20})/?|#[\w.-]{1,80}",
    re.IGNORECASE,
)


@transaction.atomic
def add_channel(
    kind: str,
    target: str = "",
    team: Team | None = None,
    name: str = "",
    *,
    actor: Member,
    **chosen: Any,
) -> tuple[Channel, str]:
    """The channel, and for a signed webhook its secret, which is shown only now.

    `chosen` holds any of `subscriptions.FIELDS`.
    """
    require(actor, Role.ADMIN, team)
    target, chosen = target.strip(), subscriptions.cleaned(chosen)
    if kind == Channel.Kind.EMAIL:
        if not settings.HOOKGATE_SENDS_EMAIL:
            raise ValidationError("Email needs HOOKGATE_EMAIL_URL, which the operator sets.")
        if target:
            validate_email(target)
        label = target or "whoever can decide"
    elif kind == Channel.Kind.SLACK_APP:
        label = target = _slack_channel(target, actor)
    else:
        check_url(target)
        label = httpx2.URL(target).host
    signed = kind == Channel.Kind.WEBHOOK
    secret = "whsec_" + base64.b64encode(secrets.token_bytes(24)).decode() if signed else ""
    existing = actor.organization.channels
    quotas.TEAM_CHANNELS.check(actor.organization, existing.filter(team=team))
    quotas.CHANNELS.check(actor.organization, existing.all())
    channel = existing.create(
        team=team,
        kind=kind,
        name=_clean_name(name, actor),
        label=label,
        sealed_target=seal(target),
        sealed_secret=secret and seal(secret),
        **chosen,
    )
    after = {field: getattr(channel, field) for field in subscriptions.FIELDS}
    record_change(
        actor.organization_id, actor, "channel.added", str(channel), team=team, after=after
    )
    return channel, secret


@transaction.atomic
def subscribe(channel: Channel, *, actor: Member, **chosen: Any) -> None:
    """Change any of `subscriptions.FIELDS`."""
    require(actor, Role.ADMIN, channel.team)
    chosen = subscriptions.cleaned(chosen)
    actor.organization.lock()
    channel.refresh_from_db(fields=subscriptions.FIELDS)
    if after := {name: new for name, new in chosen.items() if new != getattr(channel, name)}:
        before = {name: getattr(channel, name) for name in after}
        Channel.objects.filter(pk=channel.pk).update(**after)
        channel.refresh_from_db(fields=subscriptions.FIELDS)
        org_id, team = actor.organization_id, channel.team
        record_change(
            org_id, actor, "channel.updated", str(channel), team=team, before=before, after=after
        )


@transaction.atomic
def rename_channel(channel: Channel, name: str, *, actor: Member) -> None:
    require(actor, Role.ADMIN, channel.team)
    before, after = {"name": channel.name}, {"name": _clean_name(name, actor)}
    if after != before:
        channel.name = after["name"]
        Channel.objects.filter(pk=channel.pk).update(**after)
        org_id, team = actor.organization_id, channel.team
        record_change(
            org_id, actor, "channel.renamed", str(channel), team=team, before=before, after=after
        )


def _slack_channel(target: str, actor: Member) -> str:
    actor.organization.lock()  # so that the app is not disconnected meanwhile
    if not SlackApp.objects.filter(organization=actor.organization).exists():
        raise ValidationError("An owner must first connect the Slack app, under Inbox → Slack.")
    if not (found := _SLACK_CHANNEL.fullmatch(target)):
        raise ValidationError("Enter the Slack channel's ID, such as C0123456789, or its #name.")
    return found["id"].upper() if found["id"] else target.lower()


def _clean_name(name: str, actor: Member) -> str:
    if len(name := " ".join(name.split())) > NAME_LIMIT:
        raise ValidationError(f"Keep the name within {NAME_LIMIT} characters.")
    return clean_text(name, actor)


def try_channel(channel: Channel, *, actor: Member) -> None:
    require(actor, Role.ADMIN, channel.team)
    title, facts = "A test from Hookgate", {"Result": "This channel works."}
    if channel.name:
        facts["Channel"] = inert(channel.name)
    data = {"organization": actor.organization.slug, "person": actor.email, "channel": channel.name}
    link = settings.HOOKGATE_URL
    notice = Notice("test", str(channel.id), title, facts, link, (actor.email,), data)
    announcements.queue([channel], notice)


@transaction.atomic
def remove_channel(channel: Channel, *, actor: Member) -> None:
    require(actor, Role.ADMIN, channel.team)
    actor.organization.lock()  # so that nothing is queued for it meanwhile
    record_change(actor.organization_id, actor, "channel.removed", str(channel), team=channel.team)
    channel.delete()
