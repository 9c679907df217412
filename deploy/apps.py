from celery import signals
from django.apps import AppConfig


class DeployConfig(AppConfig):
    name = "deploy"

    def ready(self) -> None:
        # Without it, a page that queues a task would send it to Celery's own default broker.
        import deploy.celery  # noqa: F401
        from deploy.runtime import liveness

        signals.worker_init.connect(liveness.of_worker)
        signals.beat_init.connect(liveness.of_scheduler)
