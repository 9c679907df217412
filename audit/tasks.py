"""The trail's upkeep. Each task finds its work in the database, and can be repeated safely."""

import logging
from uuid import UUID

from celery import shared_task
from django.core.cache import cache
from django.utils import timezone

from audit import postgres
from audit.export import siem
from audit.ingest.refusals import forget_refusals
from audit.integrity import checkpoints, retention, runs
from audit.integrity.verification import Fault
from audit.models import Chain, Checkpoint
from audit.support.lanes import Lane

log = logging.getLogger(__name__)

UPKEEP_SECONDS = 60

pushes = Lane("pushes", threads=64, connections=2)
upkeep = Lane("upkeep", threads=2)
verifying = Lane("verifying", threads=1)


@shared_task(name="audit.sweep")
def sweep() -> None:
    """Start whatever upkeep of the trail is due."""
    _start_pushes()
    if cache.add("audit.upkeep", True, UPKEEP_SECONDS):
        for org_id in Chain.objects.values_list("org_id", flat=True):
            tend(str(org_id))
        forget_refusals(timezone.now())
        postgres.keep_partitions(timezone.now())
        for org_id in runs.due():
            runs.start(org_id, unless_within=runs.EVERY)
    for org_id in runs.running():
        verifying.add(org_id, runs.step, org_id)


@shared_task(name="audit.push")
def push() -> None:
    """More often than the sweep, since a finding must reach a SIEM within seconds."""
    _start_pushes()


@shared_task(name="audit.deliver")
def deliver(destination_id: str) -> None:
    """An older worker sends this during an upgrade."""
    _start_pushes()


def _start_pushes() -> None:
    for destination_id, org_id in siem.destinations_due().items():
        pushes.add(org_id, siem.push, destination_id)


@shared_task(name="audit.tend")
def tend(org_id: str) -> None:
    upkeep.add(UUID(org_id), _sign_and_expire, UUID(org_id))


def _sign_and_expire(org_id: UUID) -> bool:
    """Store a checkpoint if the chain has grown, then take one step of retention."""
    try:
        end, last = checkpoints.advance(org_id), checkpoints.marker(org_id, Checkpoint.Kind.HEAD)
        if end and (last is None or last.seq < end.seq):
            checkpoints.store(end)
        return retention.expire(org_id, timezone.now())
    except (checkpoints.Broken, Fault) as error:
        log.error("The trail of %s is broken, so it is not signed or expired: %s", org_id, error)
        return False
