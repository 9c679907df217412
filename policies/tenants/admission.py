"""Decides whom a provider's claims stand for, within its own organization and nowhere else."""

from collections.abc import Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from audit.changes import record_change
from policies.tenants.enrolment import account_for, add_member, address
from policies.tenants.erased import erasures_of
from policies.tenants.groups import take_claimed_groups
from policies.tenants.invitations import join
from policies.tenants.mappings import give_roles, mappings_of, matching
from policies.tenants.membership import record_standing, standing_of
from policies.tenants.models import GroupMapping, Member, Provider, ProviderIdentity, Role

BY = "sign-in provider"
OVERAGE = "The provider did not list your groups, as Entra ID does for someone in more than 200."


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
        mappings = mappings_of(provider.organization)
        claimed = [one for one in mappings if one.provider_id and one.group in groups]
        withheld = groups_withheld(provider, claims)
        identity = provider.identities.filter(subject=subject).first()
        if identity is None:
            member = _member_at(_email(provider, claims), provider, claimed, withheld)
            identity = provider.identities.create(subject=subject, member=member)
        member = identity.member
        in_a_group = _keep(member, mappings) if withheld else _follow(member, mappings, groups)
    # Outside the transaction, so that the roles which they have lost stay lost.
    if member.joined_by == Member.Way.GROUP and not in_a_group:
        refusal = f"You are no longer in a group of {provider.organization}."
        raise ValidationError([OVERAGE, refusal] if withheld else refusal)
    return identity


def groups_withheld(provider: Provider, claims: Mapping[str, Any]) -> bool:
    """OpenID Connect's way to say that a claim is too large to send, and not that it is empty."""
    name, elsewhere = provider.groups_claim, claims.get("_claim_names")
    return name not in claims and isinstance(elsewhere, dict) and name in elsewhere


def _email(provider: Provider, claims: Mapping[str, Any]) -> str:
    email, verified = claims.get("email"), claims.get("email_verified", provider.trust_emails)
    if not isinstance(email, str):
        raise ValidationError("The provider did not give your email address.")
    if verified is not True and verified != "true":
        raise ValidationError("The provider has not verified your email address.")
    return address(email)


def _member_at(
    email: str, provider: Provider, matched: list[GroupMapping], withheld: bool
) -> Member:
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
    refusal = f"{email} is not a member of {organization}. Ask an admin to invite you."
    raise ValidationError([OVERAGE, refusal] if withheld else refusal)


def _follow(member: Member, mappings: list[GroupMapping], groups: list[Any]) -> bool:
    """Replace what the provider's groups give. Returns whether a mapping names one of theirs."""
    before = standing_of(member)
    take_claimed_groups(member, groups)
    matched = matching(member, mappings, claimed=groups)
    if matched:
        member.team = matched[0].team
        member.save(update_fields=["team"])
    give_roles(member, {one.team for one in mappings if one.provider_id}, matched)
    record_standing(member, before, None, BY)
    return bool(matched)


def _keep(member: Member, mappings: list[GroupMapping]) -> bool:
    """Change nothing. Returns False if the groups that were last known would not let them in."""
    why = {"why": "The provider's groups claim was too large to send, so nothing was changed."}
    org_id, team = member.organization_id, member.team
    record_change(org_id, None, "member.groups-kept", member.email, team=team, after=why, by=BY)
    return bool(matching(member, mappings)) or not member.places.filter(by_provider=True).exists()
