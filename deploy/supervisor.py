"""Keeps the service's processes running, replaces hung ones, and stops them all together."""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from django.core.management import CommandError
from django.db import connection

from deploy import roles, watchdog

log = logging.getLogger(__name__)

ROUND_SECONDS = 0.05
STOP_SECONDS = 10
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
    process: multiprocessing.Process
    started_at: float = 0
    ended_at: float | None = None
    pulsed: bool = False
    crashes: int = 0
    #: The last exception that it logged.
    error: str = ""


class Supervisor:
    def __init__(self) -> None:
        self.stopping = threading.Event()
        self._children: dict[str, Child] = {}
        self._listener = watchdog.Listener()
        #: By process id: whose process it is, and the seconds left for its next pulse.
        self._awaited: dict[int, tuple[str, float]] = {}

    def __enter__(self) -> "Supervisor":
        # What is loaded here need not be loaded again, and the watchdog's socket is inherited.
        multiprocessing.set_start_method("fork", force=True)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                signal.signal(number, lambda *_: self.stopping.set())
        return self

    def __exit__(self, *_: object) -> None:
        # The shipper goes last, once the gates have written their last records.
        _stop([child.process for child in self._children.values() if child.name != "shipper"])
        _stop([child.process for child in self._children.values()])

    def start(self, name: str, work: Callable[..., None], *given: Any, once: bool = False) -> None:
        child = self._children[name] = Child(name, work, given, once, multiprocessing.Process())
        self._fork(child)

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
        def run() -> None:
            self._listener.speak_as(child.name)
            roles.run(child.name, child.work, *child.arguments)

        connection.close()  # or the child would talk over it
        child.process = multiprocessing.Process(target=run, name=child.name)
        child.process.start()
        child.started_at, child.ended_at = time.monotonic(), None
        child.pulsed, child.error = False, ""
        if child.process.pid and not child.once:
            self._awaited[child.process.pid] = child.name, START_SECONDS

    def _listen(self) -> None:
        for message in self._listener.messages():
            child = self._children[message.child]
            if message.error:
                child.error = message.error
            else:
                self._awaited[message.pid] = child.name, message.patience
                child.pulsed = True

    def _kill_the_hung(self) -> None:
        """Rounds are counted instead of time, so that a machine that was asleep kills nothing."""
        for pid, (name, left) in list(self._awaited.items()):
            if left > 0 and _is_ours(pid):
                self._awaited[pid] = name, left - ROUND_SECONDS
                continue
            del self._awaited[pid]
            if _is_ours(pid):
                log.error("Process %d of the %s is hung, and is killed to be replaced", pid, name)
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)

    def _replace(self, child: Child) -> None:
        now, code = time.monotonic(), child.process.exitcode or 0
        if child.ended_at is not None:
            if now - child.ended_at >= RESTART_SECONDS:
                self._fork(child)
            return
        self._listen()  # its last words
        child.ended_at = now
        was_killed_at_work = child.pulsed and code == -signal.SIGKILL
        crashed = not was_killed_at_work and (
            not child.pulsed or now - child.started_at < CRASH_SECONDS
        )
        child.crashes = child.crashes + 1 if crashed else 0
        ending = f"signal {signal.Signals(-code).name}" if code < 0 else f"exit status {code}"
        if child.crashes >= CRASH_LIMIT:
            raise CommandError(f"The {child.name} keeps crashing at start: {child.error or ending}")
        log.error("The %s ended with %s, and is started again", child.name, ending)


def _is_ours(pid: int) -> bool:
    """The id of a process that has ended can be given to a stranger's."""
    try:
        return os.getpgid(pid) == os.getpgrp()
    except OSError:
        return False


def _stop(processes: list[multiprocessing.Process]) -> None:
    for process in processes:
        process.terminate()
    deadline = time.monotonic() + STOP_SECONDS
    for process in processes:
        process.join(max(deadline - time.monotonic(), 0))
        process.kill()
        process.join()
