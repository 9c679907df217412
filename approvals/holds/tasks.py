from uuid import UUID

from celery import shared_task

from approvals.holds import delivering, requesting


@shared_task(name="holds.sweep")
def sweep() -> None:
    """Queue the notifications that are due, and close the requests that have run out."""
    for delivery_id in delivering.due():
        deliver.apply_async((str(delivery_id),), expires=10)
    requesting.sweep()


@shared_task(name="holds.deliver")
def deliver(delivery_id: str) -> None:
    delivering.deliver(UUID(delivery_id))
