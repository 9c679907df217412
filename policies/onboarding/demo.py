"""Removes the organization that `hookgate demo` made, and never anything real."""

from django.apps import apps
from django.core.exceptions import ValidationError
from django.db import transaction

from audit.integrity import retention
from audit.models import Checkpoint, Record, TrailSettings
from policies.onboarding.models import Onboarding
from policies.tenants.access import require
from policies.tenants.models import Member, Organization, Role, User

MADE_UP = frozenset(
    f"demo-{name}@example.com"
    for name in (
        *("owner", "sre", "web-reviewer", "frontend", "backend"),
        *("contractor", "data-admin", "analyst", "newcomer"),
    )
)


def is_demo(organization: Organization) -> bool:
    return Onboarding.objects.filter(organization=organization, demo=True).exists()


@transaction.atomic
def remove_demo(organization: Organization, *, actor: Member | None) -> None:
    require(actor, Role.OWNER)
    if not Organization.objects.select_for_update().filter(pk=organization.pk).first():
        return  # it was removed meanwhile
    _refuse_if_real(organization)
    retention.remove_all(organization.id)
    for model in apps.get_models():  # these rows hold a plain id, so no cascade reaches them
        if hasattr(model, "org_id") and model is not Checkpoint:
            model._default_manager.filter(org_id=organization.id).delete()
    Organization.objects.filter(pk=organization.pk).delete()
    for user in User.objects.select_for_update().filter(email__in=MADE_UP):
        if not _is_known_elsewhere(user):
            user.delete()


def _refuse_if_real(organization: Organization) -> None:
    if not is_demo(organization):
        raise ValidationError(f"{organization} is a real organization, so it is not removed.")
    real = organization.members.exclude(user__email__in=MADE_UP).order_by("user__email")
    if names := list(real.values_list("user__email", flat=True)[:5]):
        raise ValidationError(
            f"The demo is not removed while real people are in it: {', '.join(names)}."
            " Take them out on its People page first."
        )
    calls = Record.objects.filter(org_id=organization.id, kind=Record.Kind.HOOK)
    if calls.exclude(person__in=MADE_UP).exists():
        raise ValidationError("The demo is not removed while its trail holds real people's calls.")
    if TrailSettings.objects.filter(org_id=organization.id, legal_hold=True).exists():
        raise ValidationError("The demo is not removed while its trail is under a legal hold.")


def _is_known_elsewhere(user: User) -> bool:
    """Whether deleting the account would take a row of another organization with it."""
    return any(
        model._default_manager.filter(**{field.name: user}).exists()
        for model in apps.get_models()
        if not model.__module__.startswith("allauth.")
        for field in model._meta.fields
        if field.related_model is User
    )
