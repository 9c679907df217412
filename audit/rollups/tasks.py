from uuid import UUID

from celery import shared_task
from django.utils import timezone

from audit import cursors
from audit.models import Chain
from audit.rollups import folding


@shared_task(name="rollups.sweep")
def sweep() -> None:
    for org_id in cursors.organizations_behind(folding.READER):
        fold(str(org_id))


@shared_task(name="rollups.fold")
def fold(org_id: str) -> None:
    cursors.lane.add(UUID(org_id), _fold_batch, UUID(org_id))


def _fold_batch(org_id: UUID) -> bool:
    return cursors.make_way(folding.fold(org_id))


@shared_task(name="rollups.forget")
def forget() -> None:
    for org_id in Chain.objects.values_list("org_id", flat=True):
        folding.forget(org_id, timezone.now())
