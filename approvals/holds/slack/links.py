"""Links a Slack user to a member, who proves it by typing in Slack a code from their own page.

An address in a Slack profile proves nothing. Nor does the proof go the other way, as an address to
open: anyone could send theirs to a reviewer, and act as that reviewer after one click.
"""

import re
import secrets
from datetime import timedelta

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from approvals.holds.models import SlackApp, SlackLink
from approvals.holds.slack.installation import app_of
from audit.changes import record_change
from policies.tenants.access import require_unfrozen
from policies.tenants.models import Member
from policies.tenants.tokens import digest

CODE_LIFE = timedelta(minutes=10)
_LETTERS = "BCDFGHJKLMNPQRSTVWXZ"


def link_of(member: Member) -> SlackLink | None:
    return SlackLink.objects.filter(member=member).exclude(slack_user="").first()


def member_for(app: SlackApp, slack_user: str) -> Member | None:
    linked = app.links.filter(slack_user=slack_user).exclude(slack_user="")
    return _present(app, linked.first())


def _present(app: SlackApp, link: SlackLink | None) -> Member | None:
    members = app.organization.members.filter(user__is_active=True).select_related("user", "team")
    return members.filter(pk=link.member_id).first() if link else None


@transaction.atomic
def new_code(*, actor: Member) -> str:
    """It replaces any earlier code. A link that exists stays until the code is used."""
    actor.organization.lock()
    if not (app := app_of(actor.organization)):
        raise ValidationError("No Slack app is connected.")
    code = "-".join("".join(secrets.choice(_LETTERS) for _ in range(4)) for _ in range(4))
    waiting = {"code_digest": _digest(code), "code_expires_at": timezone.now() + CODE_LIFE}
    app.links.update_or_create(member=actor, defaults=waiting)
    return code


@transaction.atomic
def redeem(app: SlackApp, code: str, slack_user: str) -> Member:
    app.organization.lock()
    link = app.links.filter(code_digest=_digest(code), code_expires_at__gt=timezone.now()).first()
    if not link or not (member := _present(app, link)):
        raise ValidationError("That code is wrong, used or out of date.")
    require_unfrozen(member)
    if other := app.links.filter(slack_user=slack_user).exclude(pk=link.pk).first():
        raise ValidationError(f"You are linked to {other.member}. Unlink that first.")
    before = {"slack_user": link.slack_user} if link.slack_user else None
    link.slack_user, link.code_digest, link.code_expires_at = slack_user, "", None
    link.save()
    after = {"slack_user": slack_user}
    record_change(
        app.organization_id, member, "slack.linked", member.email, before=before, after=after
    )
    return member


@transaction.atomic
def unlink(*, actor: Member) -> None:
    """A code that is still unused ends too."""
    actor.organization.lock()
    if link := link_of(actor):
        before = {"slack_user": link.slack_user}
        record_change(actor.organization_id, actor, "slack.unlinked", actor.email, before=before)
    SlackLink.objects.filter(member=actor).delete()


def _digest(code: str) -> str:
    """Pasted text can bring its formatting along."""
    return digest(re.sub(r"[^A-Z]", "", code.upper()))
