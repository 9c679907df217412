from django.apps import AppConfig


class DeployConfig(AppConfig):
    name = "deploy"

    def ready(self) -> None:
        # Without it, a page that queues a task would send it to Celery's own default broker.
        import deploy.celery  # noqa: F401
