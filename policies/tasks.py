"""Tasks carry ids, never payloads, and can be repeated safely."""

from uuid import UUID

from celery import shared_task

from audit.findings import analyze_batch, organizations_behind
from audit.wakeups import ANALYZE_TASK
from policies.analysis import expiry, pipeline
from policies.tenants.expiry import forget_sign_ins

READER = "analysis"


@shared_task(name=ANALYZE_TASK)
def analyze(org_id: str) -> None:
    """Analyse one batch, and queue the next behind other organizations' work."""
    if analyze_batch(UUID(org_id), READER, pipeline.analyze):
        analyze.delay(org_id)


@shared_task(name="policies.sweep")
def sweep() -> None:
    """Pick up the work whose message was lost."""
    for org_id in organizations_behind(READER):
        analyze.delay(str(org_id))


@shared_task(name="policies.expire")
def expire() -> None:
    expiry.expire()
    forget_sign_ins()
