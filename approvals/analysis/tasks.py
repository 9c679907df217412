"""Tasks carry ids, never payloads, and can be repeated safely."""

from uuid import UUID

from celery import shared_task

from approvals.analysis import expiry, pipeline
from audit import cursors
from audit.findings import analyze_batch
from audit.ingest.wakeups import ANALYZE_TASK
from policies.tenants.expiry import forget_sign_ins

READER = "analysis"


@shared_task(name=ANALYZE_TASK)
def analyze(org_id: str) -> None:
    cursors.lane.add(UUID(org_id), _analyze_batch, UUID(org_id))


def _analyze_batch(org_id: UUID) -> bool:
    return cursors.make_way(analyze_batch(org_id, READER, pipeline.analyze))


@shared_task(name="policies.sweep")
def sweep() -> None:
    """Pick up the work whose message was lost."""
    for org_id in cursors.organizations_behind(READER):
        analyze(str(org_id))


@shared_task(name="policies.expire")
def expire() -> None:
    expiry.expire()
    forget_sign_ins()
