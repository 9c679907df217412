"""The Celery app. Its broker is Redis, or a folder when embedded."""

import os
from typing import Any

from celery import Celery
from kombu import Exchange, Queue
from kombu.exceptions import ChannelError

from deploy.runtime import queues

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "deploy.settings")
# `serve` has checked the project already, and the checks would import every page.
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")


class BoundedCelery(Celery):
    """Drops a message whose queue is full, so that none pile up while no worker runs."""

    def send_task(self, name: str, *args: Any, **options: Any) -> Any:
        route = self.amqp.router.route({"queue": options.get("queue")}, name)
        if self.waiting_in(route["queue"].name) >= queues.MOST_MESSAGES:
            return None
        return super().send_task(name, *args, **options)

    def waiting_in(self, queue: str) -> int:
        broker: Any  # the stubs take it for a producer
        with self.pool.acquire(block=True) as broker:
            try:
                return int(broker.default_channel.queue_declare(queue, passive=True).message_count)
            except ChannelError:  # Redis keeps no empty list
                return 0


app = BoundedCelery("hookgate")
app.config_from_object("django.conf:settings", namespace="CELERY")
# A worker that is started by hand, and names no queue, takes them all.
app.add_defaults(
    lambda: {"task_queues": [Queue(name, Exchange(name), name) for name in queues.THREADS]}
)
app.set_default()
app.autodiscover_tasks()
