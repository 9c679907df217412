"""Tokens and sign-in links: shown once, stored as digests."""

import hashlib
import secrets
from datetime import datetime, timedelta

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from audit.changes import record_change
from audit.redaction.organizations import redactor_of
from policies.tenants import quotas
from policies.tenants.access import reloaded, require
from policies.tenants.models import Member, Role, ServiceAccount, SignInLink, Team, Token

PREFIXES: dict[str, str] = {Token.Kind.HOOK: "hgh_", Token.Kind.API: "hga_"}
LINK_LIFE = timedelta(hours=24)


def digest(secret: str) -> str:
    """Hash a secret. SHA-256 is enough for 256 random bits, and quick enough for every hook."""
    return hashlib.sha256(secret.encode()).hexdigest()


def working() -> Q:
    return Q(revoked_at=None) & (Q(expires_at=None) | Q(expires_at__gt=timezone.now()))


def live_tokens(kind: Token.Kind) -> QuerySet[Token]:
    """The tokens that work now. The API knows every service account, and goes by its scopes."""
    fitting = Q(kind=kind)
    if kind == Token.Kind.API:
        fitting |= Q(member__joined_by=Member.Way.SERVICE)
    return Token.objects.filter(fitting, working(), member__user__is_active=True)


@transaction.atomic
def issue_token(
    member: Member,
    kind: str,
    name: str,
    *,
    service_team: Team | None = None,
    expires_at: datetime | None = None,
    actor: Member | None,
) -> tuple[Token, str]:
    """The new token and its secret, which cannot be had again."""
    if actor and actor != member:
        raise PermissionDenied("Everyone makes their own tokens.")
    member.organization.announce_change()
    actor = actor and reloaded(actor)
    if service_team:
        require(actor, Role.ADMIN, service_team)
    return mint(member, kind, name, service_team, expires_at, actor)


def expiry_within(limit: datetime | None, asked: datetime | None) -> datetime | None:
    """When a new token ends. `limit` is when the token that asks for it does."""
    if limit and asked and asked > limit:
        problem = f"Give a time no later than {limit.isoformat()}, when your own token expires."
        raise ValidationError({"expires_at": problem})
    return asked or limit


def mint(
    member: Member,
    kind: str,
    name: str,
    service_team: Team | None,
    expires_at: datetime | None,
    actor: Member | None,
) -> tuple[Token, str]:
    """Make a token. The caller has checked the role and called `announce_change`."""
    if expires_at and expires_at <= timezone.now():
        raise ValidationError({"expires_at": "Give a time in the future."})
    secret = PREFIXES[kind] + secrets.token_urlsafe(32)
    token = Token(
        member=member,
        kind=kind,
        name=redactor_of(member.organization_id).derived(name),
        service_team=service_team,
        digest=digest(secret),
        prefix=secret[:8],
        expires_at=expires_at,
        shown_to=actor.user if actor and member.is_service else None,
    )
    token.full_clean()
    check_room_for_token(member, personal=service_team is None)
    token.save()
    _record(token, "token.issued", actor)
    return token, secret


@transaction.atomic
def check_room_for_token(member: Member, *, personal: bool = True) -> None:
    organization, in_use = member.organization, Token.objects.filter(working())
    if personal:
        own = in_use.filter(member=member, service_team=None)
        quotas.PERSONAL_TOKENS.check(organization, own)
    quotas.TOKENS.check(organization, in_use.filter(member__organization=organization))


def require_account_admin(account: ServiceAccount, actor: Member | None) -> None:
    """An admin can stop even an account that only an owner could make."""
    require(actor, Role.ADMIN, None if account.org_wide else account.team)


def require_revoker(token: Token, actor: Member | None) -> None:
    if token.member.is_service:
        require_account_admin(token.member.account, actor)
    elif actor != token.member:
        require(actor, Role.ADMIN, token.team)
        if token.service_team is None:  # nobody locks out a person who outranks them
            require(actor, Role(token.member.role), token.team)


@transaction.atomic
def revoke_token(token: Token, *, actor: Member | None) -> None:
    require_revoker(token, actor)
    token.member.organization.announce_change()
    end_token(token, actor)
    token.refresh_from_db(fields=["revoked_at"])


def end_token(token: Token, actor: Member | None, by: str = "command line") -> None:
    """Revoke a token. The caller has checked the role and called `announce_change`."""
    if Token.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now()):
        _record(token, "token.revoked", actor, by)


def _record(token: Token, event: str, actor: Member | None, by: str = "command line") -> None:
    described: dict[str, object] = {
        "kind": token.kind,
        "owner": token.member.email,
        "service": token.service_team is not None,
    }
    if token.expires_at:
        described["expires_at"] = token.expires_at
    org_id = token.member.organization_id
    record_change(org_id, actor, event, str(token), team=token.team, after=described, by=by)


def link_secret() -> str:
    """A new secret for a link. Its prefix is one that logs and the trail mask."""
    return "hgl_" + secrets.token_urlsafe(32)


def issue_sign_in_link(member: Member) -> str:
    """The secret part of a link that signs the member in once."""
    secret = link_secret()
    SignInLink.objects.filter(member=member, expires_at__lt=timezone.now()).delete()
    SignInLink.objects.create(
        digest=digest(secret), member=member, expires_at=timezone.now() + LINK_LIFE
    )
    return secret


def redeem_sign_in_link(secret: str) -> Member | None:
    links = SignInLink.objects.filter(digest=digest(secret), expires_at__gt=timezone.now())
    link = links.select_related("member__user", "member__organization").first()
    # Of two who follow the link together, only one deletes the row.
    return link.member if link and links.delete()[0] else None
