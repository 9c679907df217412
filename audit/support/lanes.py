"""Shares a worker's threads among organizations, one kind of work to a lane.

A broker's queue is first come, first served, so one organization's backlog or hanging receivers
would hold up all the others. A task therefore only adds a job to a lane. The lane holds each job
once however often it is added, and gives organizations a step each in turn. It lives in memory:
the work itself is in rows, where the schedule finds it again after a crash.
"""

import logging
import threading
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from typing import Any, NamedTuple
from uuid import UUID

from celery.signals import worker_init, worker_shutting_down
from django.db import InterfaceError, OperationalError, connection

log = logging.getLogger(__name__)

#: Does a bounded piece of work on the thing with this id, and says whether there may be more.
Work = Callable[[UUID], bool | None]

_in_worker, _stopping = threading.Event(), threading.Event()
_this_thread = threading.local()


class _Job(NamedTuple):
    org_id: UUID
    step: Work
    subject: UUID


class Lane:
    def __init__(self, name: str, *, threads: int, connections: int | None = None) -> None:
        """At most `connections` of the threads use the database. The rest wait for receivers."""
        self._name, self._threads = name, threads
        self._pool = ThreadPoolExecutor(threads, name)
        self._free_connections = connections or threads
        self._lock = threading.Lock()
        #: Each organization's waiting jobs. Organizations and jobs are in the order of their turns.
        self._waiting: dict[UUID, dict[_Job, None]] = {}
        #: For each running job, whether it was added again meanwhile.
        self._running: dict[_Job, bool] = {}
        #: The steps that have finished waiting for a receiver, and need a connection again.
        self._answered: deque[threading.Event] = deque()

    def add(self, org_id: UUID, step: Work, subject: UUID) -> None:
        """Have `step(subject)` repeated until it is done. Outside a worker, the caller does it."""
        if not _in_worker.is_set():
            while step(subject):
                pass
            return
        job = _Job(org_id, step, subject)
        with self._lock:
            if job in self._running:
                self._running[job] = True
            else:
                self._waiting.setdefault(org_id, {})[job] = None
                self._hand_out_connections()

    def _hand_out_connections(self) -> None:
        """Serve organizations with no step running first, then steps whose receiver answered."""
        while self._free_connections:
            held = Counter(job.org_id for job in self._running)
            org_id = min(self._waiting, key=held.__getitem__, default=None)
            if org_id is None or _stopping.is_set():
                room = 0
            elif held[org_id]:  # half of the threads are kept for organizations that have none
                room = 0 if self._answered else self._threads // 2
            else:
                room = self._threads
            if org_id is not None and len(self._running) < room:
                self._start_next(org_id)
            elif self._answered:
                self._answered.popleft().set()
            else:
                return
            self._free_connections -= 1

    def _start_next(self, org_id: UUID) -> None:
        jobs = self._waiting.pop(org_id)
        job = next(iter(jobs))
        del jobs[job]
        if jobs:
            self._waiting[org_id] = jobs
        self._running[job] = False
        self._pool.submit(self._take_turn, job)

    def _take_turn(self, job: _Job) -> None:
        more, _this_thread.lane = None, self
        try:
            with closing(connection):
                more = job.step(job.subject)
        except (InterfaceError, OperationalError) as error:
            log.error("Work on %s is put off, as the database failed: %s", self._name, error)
        except Exception:
            log.exception("Work on %s failed for %s.", self._name, job.subject)
        with self._lock:
            jobs = self._waiting.pop(job.org_id, {})
            if self._running.pop(job) or more:
                jobs[job] = None
            if jobs:
                self._waiting[job.org_id] = jobs
            self._free_connections += 1
            self._hand_out_connections()

    @contextmanager
    def _lending_connection(self) -> Iterator[None]:
        connection.close()
        with self._lock:
            self._free_connections += 1
            self._hand_out_connections()
        try:
            yield
        finally:
            with self._lock:
                self._answered.append(turn := threading.Event())
                self._hand_out_connections()
            turn.wait()


def without_database() -> AbstractContextManager[None]:
    """Wait for a receiver in here, so that the step's database connection is free for another."""
    lane: Lane | None = getattr(_this_thread, "lane", None)
    return lane._lending_connection() if lane else nullcontext()


@worker_init.connect
def _use_threads(**_: Any) -> None:
    _in_worker.set()


@worker_shutting_down.connect
def _start_no_more(**_: Any) -> None:
    """Start no new steps. Python waits for the running ones before it exits."""
    _stopping.set()
