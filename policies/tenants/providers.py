"""Sets up and removes an organization's OpenID Connect provider."""

from collections.abc import Sequence

from django.core.exceptions import ValidationError
from django.db import transaction

from audit.changes import record_change
from audit.support.encryption import seal
from policies.tenants.access import reloaded, require
from policies.tenants.discovery import discover
from policies.tenants.mappings import remapping
from policies.tenants.models import GroupMapping, Member, Organization, Provider, Role, Team


def provider_of(organization: Organization) -> Provider | None:
    providers = Provider.objects.filter(organization=organization)
    return providers.prefetch_related("groups__team").first()


def set_provider(
    *,
    issuer: str,
    client_id: str,
    client_secret: str = "",
    scopes: str = "",
    groups_claim: str = "groups",
    trust_emails: bool = False,
    groups: Sequence[tuple[str, Team, Role]] = (),
    actor: Member,
) -> Provider:
    """Set the provider. With no secret the stored one stays. A new issuer ends old sign-ins."""
    require(actor, Role.OWNER)
    organization = actor.organization
    seen = (provider := provider_of(organization)) and _described(provider)
    try:
        issuer = discover(issuer).issuer
    except ValidationError as error:
        raise ValidationError({"issuer": error.messages}) from None
    with remapping(actor):
        require(reloaded(actor), Role.OWNER)
        provider = provider_of(organization)
        before = provider and _described(provider)
        if before != seen:
            raise ValidationError("Someone else saved these settings just now. Try again.")
        if provider is None or provider.issuer != issuer:
            # A stored secret is never sent to another issuer, nor are its subjects believed there.
            if not client_secret:
                raise ValidationError({"client_secret": "A new issuer needs its client secret."})
            Provider.objects.filter(organization=organization).delete()
            provider = Provider(organization=organization, issuer=issuer)
        provider.client_id, provider.trust_emails = client_id, trust_emails
        provider.scopes = " ".join(scopes.replace(",", " ").split())
        provider.groups_claim = groups_claim
        if client_secret:
            provider.sealed_secret = seal(client_secret)
        provider.full_clean()
        provider.save()
        provider.groups.all().delete()
        for group, team, role in groups:
            require(actor, Role.OWNER, team)
            mapping = GroupMapping(provider=provider, group=group, team=team, role=role)
            mapping.full_clean()
            mapping.save()
        provider.refresh_from_db()
        after = _described(provider) | {"new_credentials": bool(client_secret)}
        record_change(organization.id, actor, "provider.set", issuer, before=before, after=after)
    return provider


@transaction.atomic
def remove_provider(*, actor: Member) -> None:
    """Remove the provider, which ends every sign-in that came through it."""
    actor.organization.lock()
    require(reloaded(actor), Role.OWNER)
    if provider := provider_of(actor.organization):
        owners = actor.organization.members.filter(role=Role.OWNER, user__is_active=True)
        if all(owner.provider_only for owner in owners):
            raise ValidationError(
                "Every owner joined through the provider, and would be locked out. First make an"
                " owner of someone who signs in with a password."
            )
        was = _described(provider)
        record_change(actor.organization_id, actor, "provider.removed", provider.issuer, before=was)
        with remapping(actor):
            provider.delete()


def _described(provider: Provider) -> dict[str, object]:
    fields = ("issuer", "client_id", "scopes", "groups_claim", "trust_emails")
    groups = [str(mapping) for mapping in provider.groups.all()]
    return {name: getattr(provider, name) for name in fields} | {"groups": groups}
