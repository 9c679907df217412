from celery import shared_task


@shared_task(name="audit.sweep")
def sweep() -> None:
    """Start whatever upkeep of the trail is due."""
