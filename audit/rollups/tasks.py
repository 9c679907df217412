from uuid import UUID

from celery import shared_task
from django.utils import timezone

from audit.findings import organizations_behind
from audit.models import Chain
from audit.rollups import folding


@shared_task(name="rollups.sweep")
def sweep() -> None:
    """One batch for each organization, so that a long backlog delays nobody else."""
    for org_id in organizations_behind(folding.READER):
        fold(str(org_id))


@shared_task(name="rollups.fold")
def fold(org_id: str) -> None:
    if folding.fold(UUID(org_id)):
        fold.delay(org_id)


@shared_task(name="rollups.forget")
def forget() -> None:
    for org_id in Chain.objects.values_list("org_id", flat=True):
        folding.forget(org_id, timezone.now())
