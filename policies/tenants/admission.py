"""Decides whom a provider's claims stand for, within its own organization and nowhere else."""

from collections.abc import Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from policies.tenants.enrolment import account_for, add_member, address
from policies.tenants.erased import erasures_of
from policies.tenants.groups import take_claimed_groups
from policies.tenants.invitations import join
from policies.tenants.membership import record_standing, set_team_role, standing_of
from policies.tenants.models import GroupMapping, Member, Provider, ProviderIdentity, Role

BY = "sign-in provider"


def admit(provider: Provider, claims: Mapping[str, Any]) -> ProviderIdentity:
    """Find or create the member for these claims. Raises a ValidationError that is fit to show."""
    subject, named = claims.get("sub"), claims.get(provider.groups_claim)
    if not (isinstance(subject, str) and 0 < len(subject) <= 255 and subject.isprintable()):
        raise ValidationError("The provider did not say who you are.")
    groups = named if isinstance(named, list) else [named]
    with transaction.atomic():
        provider.organization.lock()
        if not Provider.objects.filter(pk=provider.pk).exists():
            raise ValidationError("The organization's provider has changed. Try again.")
        mappings = list(provider.groups.select_related("team"))
        matched = [mapping for mapping in mappings if mapping.group in groups]
        identity = provider.identities.filter(subject=subject).first()
        if identity is None:
            member = _member_at(_email(provider, claims), provider, matched)
            identity = provider.identities.create(subject=subject, member=member)
        before = standing_of(identity.member)
        _follow_groups(identity.member, mappings, matched)
        if not _is_withheld(provider.groups_claim, claims):
            take_claimed_groups(identity.member, groups)
        record_standing(identity.member, before, None, BY)
    # Outside the transaction, so that the roles which they have lost stay lost.
    if identity.member.joined_by == Member.Way.GROUP and not matched:
        raise ValidationError(f"You are no longer in a group of {provider.organization}.")
    return identity


def _is_withheld(name: str, claims: Mapping[str, Any]) -> bool:
    """OpenID Connect's way to say that a claim is too large to send, and not that it is empty."""
    elsewhere = claims.get("_claim_names")
    return name not in claims and isinstance(elsewhere, dict) and name in elsewhere


def _email(provider: Provider, claims: Mapping[str, Any]) -> str:
    email, verified = claims.get("email"), claims.get("email_verified", provider.trust_emails)
    if not isinstance(email, str):
        raise ValidationError("The provider did not give your email address.")
    if verified is not True and verified != "true":
        raise ValidationError("The provider has not verified your email address.")
    return address(email)


def _member_at(email: str, provider: Provider, matched: list[GroupMapping]) -> Member:
    organization = provider.organization
    if member := organization.members.filter(user__email=email).first():
        if provider.identities.filter(member=member).exists():
            raise ValidationError(f"{email} belongs to another account at the provider.")
        return member
    invitations = organization.invitations.filter(email=email, expires_at__gt=timezone.now())
    if invitation := invitations.first():
        return join(invitation, account_for(email), Member.Way.PROVIDER)
    removed = organization.removals.filter(user__email=email).exists()
    if matched and not (removed or erasures_of(organization, email).exists()):
        user, team = account_for(email), matched[0].team
        return add_member(user, team, Role.DEVELOPER, False, Member.Way.GROUP, by=BY)
    raise ValidationError(f"{email} is not a member of {organization}. Ask an admin to invite you.")


def _follow_groups(
    member: Member, mappings: list[GroupMapping], matched: list[GroupMapping]
) -> None:
    if matched:
        member.team = matched[0].team
        member.save(update_fields=["team"])
    for team in {mapping.team for mapping in mappings}:
        roles = [Role(mapping.role) for mapping in matched if mapping.team == team]
        set_team_role(member, team, max(roles, key=Role.values.index, default=None))
