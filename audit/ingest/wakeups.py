"""Tells the worker that an organization has new records."""

import logging
import threading
import time
from uuid import UUID

from celery import current_app
from kombu.exceptions import KombuError
from redis import RedisError

log = logging.getLogger(__name__)

#: Named, not imported: the task belongs to a layer above this one.
ANALYZE_TASK = "policies.analyze"
#: The least time between two messages, since each batch of analysis has a fixed cost.
PAUSE_SECONDS = 1


class Wakeups:
    """Sends from a thread of its own, so that a stuck broker never holds up shipping.

    A lost message only delays the work, as the worker's schedule looks for it anyway.
    """

    def __init__(self) -> None:
        self._waiting: set[UUID] = set()
        self._wanted = threading.Event()
        threading.Thread(target=self._send_forever, name="wakeups", daemon=True).start()

    def wake(self, org_id: UUID) -> None:
        self._waiting.add(org_id)
        self._wanted.set()

    def _send_forever(self) -> None:
        while self._wanted.wait():
            self._wanted.clear()
            while self._waiting:
                org_id = self._waiting.pop()
                try:
                    current_app.send_task(ANALYZE_TASK, [str(org_id)], retry=False)
                except (KombuError, RedisError, OSError) as error:
                    log.warning("The worker could not be woken: %s", error)
            time.sleep(PAUSE_SECONDS)
