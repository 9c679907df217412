"""Keeps the service's processes running, and stops them all together."""

import logging
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from types import TracebackType

log = logging.getLogger(__name__)

STOP_SECONDS = 10
RESTART_SECONDS = 1


class Supervisor:
    def __init__(self) -> None:
        self.stopping = threading.Event()
        self._children: dict[Sequence[str], subprocess.Popen[bytes]] = {}

    def __enter__(self) -> "Supervisor":
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                signal.signal(number, lambda *_: self.stopping.set())
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        # The shipper goes last, once the gates have written their last records.
        _stop([child for role, child in self._children.items() if role[0] != "shipper"])
        _stop(list(self._children.values()))

    def start(self, *role: str) -> None:
        # -P keeps a `deploy` or `audit` folder in the current directory from shadowing ours.
        command = [sys.executable, "-P", "-m", "deploy.roles", *role]
        self._children[role] = subprocess.Popen(command, stdin=subprocess.PIPE)

    def ended(self) -> list[Sequence[str]]:
        return [role for role, child in self._children.items() if child.poll() is not None]

    def keep_running(self) -> None:
        while not self.stopping.wait(RESTART_SECONDS):
            for role in self.ended():
                log.error("The %s ended, and is started again", role[0])
                self._children[role].communicate()
                self.start(*role)


def _stop(children: list[subprocess.Popen[bytes]]) -> None:
    for child in children:
        child.terminate()
    deadline = time.monotonic() + STOP_SECONDS
    for child in children:
        try:
            child.wait(max(deadline - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()
