"""The trail's upkeep. Each task finds its work in the database, and can be repeated safely."""

import logging
from uuid import UUID

from celery import shared_task
from django.core.cache import cache
from django.utils import timezone

from audit import checkpoints, postgres, push, retention
from audit.models import Chain, Checkpoint
from audit.refusals import forget_refusals
from audit.verification import Fault

log = logging.getLogger(__name__)

UPKEEP_SECONDS = 60


@shared_task(name="audit.sweep")
def sweep() -> None:
    """Start whatever upkeep of the trail is due."""
    for destination_id in push.destinations_due():
        deliver.delay(str(destination_id))
    if cache.add("audit.upkeep", True, UPKEEP_SECONDS):
        for org_id in Chain.objects.values_list("org_id", flat=True):
            tend.delay(str(org_id))
        forget_refusals(timezone.now())
        postgres.keep_partitions(timezone.now())


@shared_task(name="audit.deliver")
def deliver(destination_id: str) -> None:
    if push.push(UUID(destination_id)):
        deliver.delay(destination_id)


@shared_task(name="audit.tend")
def tend(org_id: str) -> None:
    """Store a checkpoint if the chain has grown, then apply retention."""
    org = UUID(org_id)
    try:
        end, last = checkpoints.advance(org), checkpoints.marker(org, Checkpoint.Kind.HEAD)
        if end and (last is None or last.seq < end.seq):
            checkpoints.store(end)
        if retention.expire(org, timezone.now()):
            tend.delay(org_id)
    except (checkpoints.Broken, Fault) as error:
        log.error("The trail of %s is broken, so it is not signed or expired: %s", org_id, error)
