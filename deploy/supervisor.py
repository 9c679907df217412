"""Keeps the service's processes running, and stops them all together."""

import logging
import signal
import threading
import time
from multiprocessing import Process
from typing import Any

from django.db import connection

from deploy import roles

log = logging.getLogger(__name__)

STOP_SECONDS = 10
RESTART_SECONDS = 1


class Supervisor:
    def __init__(self) -> None:
        self.stopping = threading.Event()
        self._children: dict[tuple[Any, ...], Process] = {}

    def __enter__(self) -> "Supervisor":
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                signal.signal(number, lambda *_: self.stopping.set())
        return self

    def __exit__(self, *_: object) -> None:
        # The shipper goes last, once the gates have written their last records.
        _stop([child for child in self._children.values() if child.name != "shipper"])
        _stop(list(self._children.values()))

    def start(self, role: str, *arguments: Any) -> None:
        """Forked where the system allows, so what is loaded here need not be loaded again."""
        connection.close()  # or the child would talk over it
        child = Process(target=roles.run, args=(role, *arguments), name=role)
        child.start()
        self._children[role, *arguments] = child

    def ended(self) -> list[tuple[Any, ...]]:
        return [plan for plan, child in self._children.items() if not child.is_alive()]

    def keep_running(self) -> None:
        while not self.stopping.wait(RESTART_SECONDS):
            for role, *arguments in self.ended():
                log.error("The %s ended, and is started again", role)
                self.start(role, *arguments)


def _stop(children: list[Process]) -> None:
    for child in children:
        child.terminate()
    deadline = time.monotonic() + STOP_SECONDS
    for child in children:
        child.join(max(deadline - time.monotonic(), 0))
        child.kill()
        child.join()
