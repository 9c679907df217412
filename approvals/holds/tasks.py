from celery import shared_task


@shared_task(name="holds.sweep")
def sweep() -> None:
    """Start whatever is due."""
