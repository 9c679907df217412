"""Adds, tries and removes notification channels."""

import base64
import secrets

import httpx2
from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import transaction

from approvals.holds.models import Channel
from approvals.holds.notifications import announcements
from approvals.holds.notifications.notices import Notice
from audit.changes import record_change
from audit.support.encryption import seal
from audit.support.outbound import check_url
from policies.tenants import quotas
from policies.tenants.access import require
from policies.tenants.models import Member, Role, Team


@transaction.atomic
def add_channel(
    kind: str, target: str = "", team: Team | None = None, *, actor: Member
) -> tuple[Channel, str]:
    """The channel, and for a signed webhook its secret, which is shown only now."""
    require(actor, Role.ADMIN, team)
    target = target.strip()
    if kind == Channel.Kind.EMAIL:
        if not settings.HOOKGATE_SENDS_EMAIL:
            raise ValidationError("Email needs HOOKGATE_EMAIL_URL, which the operator sets.")
        if target:
            validate_email(target)
        label = target or "whoever can decide"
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
        label=label,
        sealed_target=seal(target),
        sealed_secret=secret and seal(secret),
    )
    record_change(actor.organization_id, actor, "channel.added", str(channel), team=team)
    return channel, secret


def try_channel(channel: Channel, *, actor: Member) -> None:
    require(actor, Role.ADMIN, channel.team)
    title, facts = "A test from Hookgate", {"Result": "This channel works."}
    notice = Notice("test", str(channel.id), title, facts, settings.HOOKGATE_URL, (actor.email,))
    announcements.queue([channel], notice)


@transaction.atomic
def remove_channel(channel: Channel, *, actor: Member) -> None:
    require(actor, Role.ADMIN, channel.team)
    record_change(actor.organization_id, actor, "channel.removed", str(channel), team=channel.team)
    channel.delete()
