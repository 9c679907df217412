from celery import shared_task

from audit.support.lanes import Lane
from policies.tenants import erasure

erasing = Lane("erasing", threads=1)


@shared_task(name="erasures.sweep")
def sweep() -> None:
    """Go on with the erasures that a request left unfinished."""
    for id, org_id in erasure.due().items():
        erasing.add(org_id, erasure.step, id)
