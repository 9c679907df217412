"""Device codes, by which the connect script gets a person's hook token through their browser."""

import re
import secrets
from collections.abc import Iterable
from datetime import timedelta

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from approvals.fleet.models import DeviceCode, Machine
from policies.tenants.models import Member, Token
from policies.tenants.tokens import check_room_for_token, digest, issue_token

LIFE = timedelta(minutes=10)
POLL_SECONDS = 1
EXPIRED = "expired"
NO_SUCH_CODE = (
    "No sign-in waits for that code. It may have expired, or be for an organization that you are"
    " not signed in to. Run the command again."
)
#: Codes have no vowels, so that none spells a word or has an O to mistake for a zero.
_LETTERS = "BCDFGHJKLMNPQRSTVWXZ"


def begin(host: str, org: str, address: str) -> tuple[DeviceCode, str]:
    """The waiting sign-in, and the secret that claims its token."""
    DeviceCode.objects.filter(expires_at__lte=timezone.now()).delete()
    secret = "hgd_" + secrets.token_urlsafe(32)
    code = DeviceCode.objects.create(
        digest=digest(secret),
        user_code="".join(secrets.choice(_LETTERS) for _ in range(8)),
        host=host,
        org=org.lower(),
        address=address,
        expires_at=timezone.now() + LIFE,
    )
    return code, secret


def waiting(typed: str, members: Iterable[Member]) -> QuerySet[DeviceCode]:
    """The sign-in with that code, if one of these members may answer it."""
    letters = re.sub("[^A-Z]", "", typed.upper())
    orgs = [name for member in members for name in ("", member.organization.slug)]
    return _live().filter(user_code=letters, state=DeviceCode.State.PENDING, org__in=orgs)


def approve(typed: str, member: Member) -> None:
    check_room_for_token(member)  # or the page would say that a sign-in worked which cannot
    if not waiting(typed, [member]).update(state=DeviceCode.State.APPROVED, member=member):
        raise ValidationError(NO_SUCH_CODE)


def refuse(typed: str, members: Iterable[Member]) -> None:
    if not waiting(typed, members).update(state=DeviceCode.State.REFUSED):
        raise ValidationError(NO_SUCH_CODE)


def claim(secret: str) -> tuple[str, str]:
    """The sign-in's state and, once only, its token, which is made now so that it is not stored."""
    codes = _live().filter(digest=digest(secret))
    code = codes.first()
    if code is None or code.member is None:
        return code.state if code else EXPIRED, ""
    with transaction.atomic():
        if not codes.delete()[0]:  # of two claims at once, only one deletes the row
            return EXPIRED, ""
        token, given = issue_token(code.member, Token.Kind.HOOK, code.host, actor=code.member)
        Machine.objects.create(token=token, name=token.name, way=Machine.Way.SIGNED_IN)
    return code.state, given


def _live() -> QuerySet[DeviceCode]:
    return DeviceCode.objects.filter(expires_at__gt=timezone.now())
