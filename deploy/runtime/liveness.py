"""What counts as working, for each role. A process that works keeps up its pulse and heartbeat.

The pulse goes to `serve`, which replaces a process without one. It must not depend on the database
or Redis, or an outage would look like a hang. The heartbeat goes to the database, for everyone.
"""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any

from celery import signals
from django.db import Error, connection

from approvals.gate.http.asgi import App, Receive, Scope, Send
from approvals.health import alarms, database, heartbeats
from approvals.health.broker import queue_depth
from deploy.runtime import watchdog

log = logging.getLogger(__name__)

#: By role: the seconds without progress after which a process is hung. Calls to a hung gate run
#: unguarded, so it gets the least.
PATIENCE = {"gate": 6, "pages": 30, "shipper": 45, "worker": 45, "scheduler": 30}
PULSE_SECONDS = 0.5
#: After this long without progress, a process looks at whether it has anything to do.
IDLE_SECONDS = 10
#: A new process gives the other roles this long to start before it looks at their health.
START_SECONDS = 15


class Liveness:
    def __init__(self, role: str, is_idle: Callable[[], bool] = lambda: False) -> None:
        self._role, self._is_idle = role, is_idle
        self._progressed_at = -float("inf")
        self._working, self._stopping = threading.Event(), threading.Event()
        self._beating = threading.Thread(target=self._keep_beating, name="heartbeat", daemon=True)
        self._beating.start()
        # Apart from the heartbeat, which can hang on the database.
        threading.Thread(target=self._watch_idling, name="idling", daemon=True).start()
        if role != "gate":  # which shares its interpreter with nothing slow
            threading.Thread(target=self._watch_health, name="alarms", daemon=True).start()

    def progress(self, **_: Any) -> None:
        if (now := time.monotonic()) - self._progressed_at >= PULSE_SECONDS:
            self._progressed_at = now
            self._working.set()
            watchdog.pulse(PATIENCE[self._role])

    def stop(self, **_: Any) -> None:
        self._stopping.set()
        if self._working.is_set():
            self._beating.join(1)

    def _watch_idling(self) -> None:
        while not self._stopping.wait(IDLE_SECONDS / 2):
            if time.monotonic() - self._progressed_at > IDLE_SECONDS and self._is_idle():
                self.progress()

    def _watch_health(self) -> None:
        self._working.wait()
        self._stopping.wait(START_SECONDS)
        while not self._stopping.wait(alarms.WATCH_SECONDS):
            try:
                alarms.watch()
            except Error:
                pass  # the heartbeat reports the database
            except Exception:
                log.exception("The service's health could not be announced.")
            finally:
                connection.close()

    def _keep_beating(self) -> None:
        self._working.wait()
        heard, trouble = False, ""
        while True:
            stopped = self._stopping.is_set()
            try:
                if stopped or time.monotonic() - self._progressed_at < 2 * IDLE_SECONDS:
                    heartbeats.beat(self._role, first=not heard, stopped=stopped)
                    heard, trouble = True, ""
            except Error as error:
                if trouble != (trouble := database.diagnose(error) or type(error).__name__):
                    log.error("The %s has no heartbeat. %s", self._role, database.describe(error))
            finally:
                connection.close()
            if stopped:
                return
            self._stopping.wait(heartbeats.BEAT_SECONDS if heard and not trouble else 1)


def of_app(app: App, role: str) -> App:
    """A gate, or a server of pages, works while its event loop turns."""

    async def live(scope: Scope, receive: Receive, send: Send) -> None:
        liveness, loop = Liveness(role), asyncio.get_running_loop()

        def keep_pulsing() -> None:
            liveness.progress()
            loop.call_later(1, keep_pulsing)

        async def follow(message: Mapping[str, Any]) -> None:
            if message["type"] == "lifespan.startup.complete":
                keep_pulsing()
            else:
                liveness.stop()
            await send(message)

        await app(scope, receive, follow)

    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        await (live if scope["type"] == "lifespan" else app)(scope, receive, send)

    return route


def of_worker(sender: Any, **_: Any) -> None:
    """A worker works while it finishes tasks, or none wait in its queues."""
    queues = list(sender.app.amqp.queues.consume_from)
    liveness = Liveness("worker", lambda: not queue_depth(queues))
    for signal in (signals.worker_ready, signals.task_postrun):
        signal.connect(liveness.progress, weak=False)
    signals.worker_shutdown.connect(liveness.stop, weak=False)


def of_scheduler(**_: Any) -> None:
    """The scheduler works while it sends tasks, or cannot, or its last ones still wait."""
    liveness = Liveness("scheduler", lambda: queue_depth() != 0)
    signals.after_task_publish.connect(liveness.progress, weak=False)
