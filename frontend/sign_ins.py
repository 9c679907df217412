"""Puts signing in and out on the trail of each organization that the person belongs to."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest

from audit.changes import record_change
from audit.refusals import add_refusals
from policies.tenants.models import Member, User


def _record(event: str, user: User | None, request: HttpRequest | None) -> None:
    details = {
        "address": request.META.get("REMOTE_ADDR", "") if request else "",
        "browser": request.headers.get("User-Agent", "")[:200] if request else "",
    }
    for member in user.memberships.select_related("team") if user else ():
        org_id = member.organization_id
        record_change(org_id, member, event, member.email, team=member.team, after=details)


def signed_in(user: User, request: HttpRequest | None, **_: Any) -> None:
    _record("member.signed-in", user, request)


def signed_out(user: User | None, request: HttpRequest | None, **_: Any) -> None:
    _record("member.signed-out", user, request)


def password_changed(user: User, request: HttpRequest | None, **_: Any) -> None:
    _record("member.password-changed", user, request)


def failed(credentials: dict[str, Any], **_: Any) -> None:
    """Counted, not recorded: anyone can cause one."""
    members = Member.objects.filter(user__email=str(credentials.get("email", "")).lower())
    organizations: list[UUID | None] = [member.organization_id for member in members]
    for org_id in organizations or [None]:
        add_refusals("sign-in", org_id)
