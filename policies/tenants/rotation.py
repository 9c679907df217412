"""Replaces a token with a new one. The old one works on for a while, so that nothing stops."""

from datetime import datetime, timedelta

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.shortcuts import get_object_or_404
from django.utils import timezone

from audit.changes import record_change
from policies.tenants.access import reloaded, require, require_keeper, require_unfrozen
from policies.tenants.models import Member, Role, ServiceAccount, Token
from policies.tenants.tokens import expiry_within, mint, working

OVERLAP_HOURS, MOST_OVERLAP_HOURS = 24, 30 * 24


def require_rotator(token: Token, actor: Member | None) -> None:
    """Whoever rotates a token is shown the new one, so they must be able to do all that it can."""
    if token.member.is_service and hasattr(token.member.account, "trust_rule"):
        raise PermissionDenied("A CI job's token is not rotated. Each job gets its own.")
    if token.member.is_service:
        require_account_rotator(token.member.account, actor)
    elif actor and actor != token.member:
        raise PermissionDenied("Everyone rotates their own tokens.")
    elif token.service_team:
        require(actor, Role.ADMIN, token.service_team)


def require_account_rotator(account: ServiceAccount, actor: Member | None) -> None:
    require_keeper(actor, account.team, account.scopes, account.org_wide)
    require_unfrozen(actor)


@transaction.atomic
def rotate_token(
    token: Token,
    overlap_hours: float = OVERLAP_HOURS,
    expires_at: datetime | None = None,
    *,
    limit: datetime | None = None,
    actor: Member | None,
) -> tuple[Token, str]:
    """The new token and its secret. Without `expires_at`, it lasts as long as the old one did.

    It ends by `limit` at the latest.
    """
    token.member.organization.announce_change()
    actor, token = actor and reloaded(actor), get_object_or_404(Token, pk=token.pk)
    require_rotator(token, actor)
    if token.revoked_at or token.rotated_at:
        raise ValidationError(f"{token} was {'revoked' if token.revoked_at else 'rotated'} before.")
    return _replace(token, overlap_hours, expires_at, limit, actor)


@transaction.atomic
def rotate_account(
    account: ServiceAccount,
    overlap_hours: float = OVERLAP_HOURS,
    expires_at: datetime | None = None,
    *,
    limit: datetime | None = None,
    actor: Member | None,
) -> tuple[Token, str]:
    """Like `rotate_token`, and also gives a token to an account whose last one was revoked."""
    account.organization.announce_change()
    actor = actor and reloaded(actor)
    require_account_rotator(account, actor)
    newest = get_object_or_404(account.member.tokens, rotated_at=None)
    return _replace(newest, overlap_hours, expires_at, limit, actor)


def _replace(
    old: Token,
    overlap_hours: float,
    expires_at: datetime | None,
    limit: datetime | None,
    actor: Member | None,
) -> tuple[Token, str]:
    if not 0 <= overlap_hours <= MOST_OVERLAP_HOURS:
        raise ValidationError({"overlap_hours": f"Give 0 to {MOST_OVERLAP_HOURS} hours."})
    now, member = timezone.now(), old.member
    if expires_at is None and old.expires_at:
        expires_at = now + min(old.expires_at - old.created_at, timedelta(days=36_500))
        expires_at = min(expires_at, limit or expires_at)
    expires_at = expiry_within(limit, expires_at)
    # An account's earlier overlaps end with this one, so that 0 leaves only the new token.
    replaced = member.tokens.all() if member.is_service else member.tokens.filter(pk=old.pk)
    end = now + timedelta(hours=overlap_hours)
    replaced.filter(working()).exclude(expires_at__lte=end).update(expires_at=end)
    member.tokens.filter(pk=old.pk).update(rotated_at=now)
    old.refresh_from_db(fields=["expires_at"])
    token, secret = mint(member, old.kind, old.name, old.service_team, expires_at, actor)
    after = {"replaced_by": str(token), "works_until": old.revoked_at or old.expires_at}
    record_change(
        member.organization_id, actor, "token.rotated", str(old), team=old.team, after=after
    )
    return token, secret
