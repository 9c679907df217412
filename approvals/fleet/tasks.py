from celery import shared_task

from approvals.fleet.jobs import forget_jobs


@shared_task(name="fleet.expire")
def expire() -> None:
    forget_jobs()
