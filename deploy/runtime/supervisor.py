"""Keeps the service's processes running, replaces hung ones, and stops them all together."""

import gc
import logging
import math
import multiprocessing
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.core.management import CommandError
from django.db import connection
from setproctitle import setproctitle

from deploy.runtime import watchdog

log = logging.getLogger(__name__)

ROUND_SECONDS = 0.05
STOP_SECONDS = 10
#: New objects between two collections. Few of ours are in cycles, and batches make thousands.
GC_THRESHOLD = 10_000
RESTART_SECONDS = 1
#: How long a new process has to send its first pulse.
START_SECONDS = 120
#: A child that ends this soon has crashed at start, and this many crashes in a row end `serve`.
CRASH_SECONDS, CRASH_LIMIT = 30, 4


@dataclass
class Child:
    name: str
    work: Callable[..., None]
    arguments: tuple[Any, ...]
    #: It is meant to end once its work is done.
    once: bool
    niceness: int
    process: multiprocessing.Process
    started_at: float = 0
    ended_at: float | None = None
    #: The seconds left for its next pulse.
    patience: float = 0
    pulsed: bool = False
    #: It has once worked for `CRASH_SECONDS`, so an early ending is not a failure to start.
    proven: bool = False
    crashes: int = 0
    #: The last exception that it logged.
    error: str = ""


class Supervisor:
    def __init__(self) -> None:
        self.stopping = threading.Event()
        self._children: dict[str, Child] = {}
        self._sockets: list[socket.socket] = []
        self._listener = watchdog.Listener()

    def __enter__(self) -> "Supervisor":
        # What is loaded here need not be loaded again, and the watchdog's socket is inherited.
        multiprocessing.set_start_method("fork", force=True)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                signal.signal(number, lambda *_: self.stopping.set())
        return self

    def __exit__(self, *_: object) -> None:
        for listener in self._sockets:
            listener.close()
        # The shipper goes last, once the gates have written their last records.
        _stop([child.process for child in self._children.values() if child.name != "shipper"])
        _stop([child.process for child in self._children.values()])

    def keep(self, listener: socket.socket) -> socket.socket:
        """Keep it open until the end. Only the children that are given it inherit it."""
        self._sockets.append(listener)
        return listener

    def start(
        self, name: str, work: Callable[..., None], *given: Any, once: bool = False, nice: int = 0
    ) -> None:
        self._children[name] = Child(name, work, given, once, nice, multiprocessing.Process())
        self._fork(self._children[name])

    def is_done(self, name: str) -> bool:
        return self._children[name].process.exitcode == 0

    def run(self, until: Callable[[], bool] = lambda: False) -> bool:
        """Look after the children until that holds. False if the service is stopping instead."""
        while not self.stopping.wait(ROUND_SECONDS):
            self._listen()
            self._kill_the_hung()
            for child in self._children.values():
                if not child.process.is_alive() and not (child.once and self.is_done(child.name)):
                    self._replace(child)
            if until():
                return True
        return False

    def _fork(self, child: Child) -> None:
        connection.close()  # or the child would talk over it
        gc.freeze()  # a pass of the collector over all that is loaded takes a tenth of a second
        child.process = multiprocessing.Process(target=self._live, args=[child], name=child.name)
        child.process.start()
        child.started_at, child.ended_at = time.monotonic(), None
        child.pulsed, child.error = False, ""
        child.patience = math.inf if child.once else START_SECONDS

    def _live(self, child: Child) -> None:
        """The life of a child, in its own process."""
        setproctitle(f"hookgate {child.name}")
        self._listener.speak_as(child.name)
        for listener in self._sockets:
            if listener not in child.arguments:
                listener.close()
        # Ctrl-C reaches every process at once, but `serve` stops them in the right order.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        os.nice(child.niceness)
        gc.set_threshold(GC_THRESHOLD)
        threading.Thread(target=_end_with_parent, args=[os.getppid()], daemon=True).start()
        logging.captureWarnings(True)
        try:
            child.work(*child.arguments)
        except Exception:  # through the log, secrets are masked and `serve` is told the cause
            log.exception("The %s crashed", child.name)
            sys.exit(1)

    def _listen(self) -> None:
        for message in self._listener.messages():
            child = self._children[message.child]
            if message.error:
                child.error = message.error
            else:
                child.patience, child.pulsed = message.patience, True

    def _kill_the_hung(self) -> None:
        """Rounds are counted instead of time, so that a machine that was asleep kills nothing."""
        for child in self._children.values():
            child.patience -= ROUND_SECONDS
            if child.patience < 0 and child.process.is_alive():
                pid, child.patience = child.process.pid, math.inf
                log.error(
                    "The %s (process %s) is hung, and is killed to be replaced", child.name, pid
                )
                child.process.kill()

    def _replace(self, child: Child) -> None:
        now, code = time.monotonic(), child.process.exitcode or 0
        if child.ended_at is not None:
            if now - child.ended_at >= RESTART_SECONDS or not child.crashes:
                self._fork(child)
            return
        self._listen()  # its last words
        child.ended_at = now
        child.proven |= child.pulsed and now - child.started_at >= CRASH_SECONDS
        crashed = not (child.pulsed and (child.proven or code == -signal.SIGKILL))
        child.crashes = child.crashes + 1 if crashed else 0
        ending = f"signal {signal.Signals(-code).name}" if code < 0 else f"exit status {code}"
        if child.crashes >= CRASH_LIMIT:
            raise CommandError(f"The {child.name} keeps crashing at start: {child.error or ending}")
        log.error("The %s ended with %s, and is started again", child.name, ending)


def _end_with_parent(parent: int) -> None:
    """A process that outlived a killed `serve` would hold its port and its work for ever."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os.kill(os.getpid(), signal.SIGTERM)


def _stop(processes: list[multiprocessing.Process]) -> None:
    for process in processes:
        process.terminate()
    deadline = time.monotonic() + STOP_SECONDS
    for process in processes:
        process.join(max(deadline - time.monotonic(), 0))
        process.kill()
        process.join()
