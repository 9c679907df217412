"""Recognizes someone who was erased, and has not been let in again since."""

from django.db.models import QuerySet

from audit.erasure.subjects import address_key
from audit.models import Erasure
from policies.tenants.models import Organization


def erasures_of(organization: Organization, address: str) -> QuerySet[Erasure]:
    key = address_key(organization.id, address)
    return Erasure.objects.filter(org_id=organization.id, address_key=key, returned_at=None)
