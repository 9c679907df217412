import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import Error

from approvals.health import database
from approvals.health.broker import queue_depth
from approvals.health.status import Line, duration, read_status_in_thread
from audit.ingest.journal import backlog_seconds
from deploy.management.base import HookgateCommand
from deploy.runtime.preflight import redis_problem

DATABASE_SECONDS = 10
#: An older journal segment is overdue: one is written to for ten seconds and then shipped.
JOURNAL_LIMIT_SECONDS = 60


class Command(HookgateCommand):
    help = "Show each role and backlog. Exits with 1 if something is wrong."

    def handle(self, *args: Any, **_: Any) -> None:
        lines = [*_service(), *_broker(), *_journal()]
        for subject, state, text, hosts in lines:
            where = f" On {', '.join(hosts)}." if hosts else ""
            self.stdout.write(f"{subject:<10} {state:<12} {text}{where}")
        if wrong := dict.fromkeys(line.subject for line in lines if line.is_problem):
            self.stderr.write(f"Not well: {', '.join(wrong)}.")
            sys.exit(1)


def _service() -> Iterator[Line]:
    stored = settings.DATABASES["default"]
    if "sqlite" in stored["ENGINE"] and not Path(stored["NAME"]).exists():
        text = f"There is none in {settings.HOOKGATE_DATA_DIR}. Use the settings that `serve` has."
        yield Line("database", "missing", text)
        return
    try:
        yield from read_status_in_thread().result(DATABASE_SECONDS).lines()
    except TimeoutError:
        yield Line("database", "away", database.AWAY)
    except Error as error:
        yield Line("database", "unusable", database.describe(error))


def _broker() -> Iterator[Line]:
    if (depth := queue_depth()) is not None:
        yield Line("broker", "ok", f"Tasks that wait for a worker: {depth}.")
    elif settings.HOOKGATE_REDIS_URL:
        yield Line("broker", "away", redis_problem() or "Redis cannot be reached.")


def _journal() -> Iterator[Line]:
    """The state of this machine's journal. Only a machine that runs a gate has one."""
    if (folder := settings.HOOKGATE_DATA_DIR / "journal").is_dir():
        seconds = backlog_seconds(folder)
        text = f"The oldest segment on this machine is {duration(seconds)} old."
        state = "behind" if seconds > JOURNAL_LIMIT_SECONDS else "ok"
        yield Line("journal", state, text if seconds else "Nothing waits on this machine.")
