from celery import shared_task
from django.db.models.functions import Now

from approvals.health.models import Tick


@shared_task(name="health.tick")
def tick(queue: str) -> None:
    """Living processes can still miss each other, as when they are given different brokers."""
    Tick.objects.bulk_create(
        [Tick(queue, Now())], update_conflicts=True, unique_fields=["queue"], update_fields=["at"]
    )
