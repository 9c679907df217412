"""Puts sign-ins, and changes to an account, on the trail of each organization that they reach."""

from collections.abc import Iterable
from typing import Any
from uuid import UUID

from allauth.account.authentication import get_authentication_records
from allauth.core.internal.httpkit import get_client_ip
from django.http import HttpRequest

from audit.changes import record_change
from audit.ingest.refusals import add_refusals
from frontend.auth.scope import memberships_in_scope
from policies.tenants.accounts import opened_by_password
from policies.tenants.models import Member, User

#: The session key that holds, during sign-in, how it began if not with a password.
FIRST_FACTOR = "sign_in_way"


def _record(event: str, members: Iterable[Member], request: HttpRequest, **more: object) -> None:
    details = {
        "address": get_client_ip(request) or "",
        "browser": request.headers.get("User-Agent", "")[:200],
        **more,
    }
    for member in members:
        org_id = member.organization_id
        record_change(org_id, member, event, member.email, team=member.team, after=details)


def signed_in(request: HttpRequest, user: User, **_: Any) -> None:
    first = request.session.pop(FIRST_FACTOR, "password")
    second = [one["type"] for one in get_authentication_records(request, user) if "type" in one]
    _record(
        "member.signed-in",
        memberships_in_scope(user, request),
        request,
        steps=[first, *second[-1:]],
    )


def signed_out(request: HttpRequest, user: User | None, **_: Any) -> None:
    if user:
        _record("member.signed-out", memberships_in_scope(user, request), request)


def password_changed(user: User, request: HttpRequest, **_: Any) -> None:
    _record("member.password-changed", opened_by_password(user), request)


def password_reset(user: User, request: HttpRequest, **_: Any) -> None:
    """A reset proves that whoever chose the password can read the address's mail."""
    user.unproven = False
    user.save(update_fields=["unproven"])
    _record("member.password-reset", opened_by_password(user), request)


def second_step_on(user: User, request: HttpRequest, authenticator: Any, **_: Any) -> None:
    if authenticator.type == "totp":
        _record("member.two-step-on", opened_by_password(user), request)


def second_step_off(user: User, request: HttpRequest, authenticator: Any, **_: Any) -> None:
    if authenticator.type == "totp":
        _record("member.two-step-off", opened_by_password(user), request)


def codes_replaced(user: User, request: HttpRequest, **_: Any) -> None:
    _record("member.recovery-codes-replaced", opened_by_password(user), request)


def failed(credentials: dict[str, Any], **_: Any) -> None:
    """A failed sign-in is counted but kept off the trail, because anyone can cause one."""
    user = User.objects.filter(email=str(credentials.get("email", "")).lower()).first()
    refused(user)


def refused(user: User | None, **_: Any) -> None:
    members = opened_by_password(user) if user else ()
    organizations: list[UUID | None] = [member.organization_id for member in members]
    for org_id in organizations or [None]:
        add_refusals("sign-in", org_id)
