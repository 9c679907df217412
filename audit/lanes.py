"""Shares a worker's threads among organizations, one kind of work to a lane.

A broker's queue is first come, first served, so one organization's backlog or hanging receivers
would hold up all the others. A task therefore only adds a job to a lane. The lane holds each job
once however often it is added, and gives organizations a step each in turn. It lives in memory:
the work itself is in rows, where the schedule finds it again after a crash.
"""

import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, NamedTuple
from uuid import UUID

from celery.signals import worker_init, worker_shutting_down
from django.db import InterfaceError, OperationalError, connection

log = logging.getLogger(__name__)

#: Does a bounded piece of work on the thing with this id, and says whether there may be more.
Step = Callable[[UUID], bool | None]

_in_worker, _stopping = threading.Event(), threading.Event()
_this_thread = threading.local()


class _Job(NamedTuple):
    org_id: UUID
    step: Step
    subject: UUID


class Lane:
    def __init__(self, name: str, *, threads: int, connections: int | None = None) -> None:
        """Only `connections` steps work at once. Others wait for that, or for a receiver."""
        self._name, self._threads = name, threads
        self._pool = ThreadPoolExecutor(threads, name)
        self._connections = threading.Semaphore(connections or threads)
        self._lock = threading.Lock()
        #: Each organization's jobs. Both are in the order of their turns.
        self._waiting: dict[UUID, dict[_Job, None]] = {}
        #: For each running job, whether it was added again meanwhile.
        self._running: dict[_Job, bool] = {}

    def add(self, org_id: UUID, step: Step, subject: UUID) -> None:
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
                self._start_jobs()

    def _start_jobs(self) -> None:
        while len(self._running) < self._threads and not _stopping.is_set():
            # Half of the threads are kept for organizations that have none.
            crowded = len(self._running) >= self._threads / 2
            served = {job.org_id for job in self._running} if crowded else set()
            org_id = next((one for one in self._waiting if one not in served), None)
            if org_id is None:
                return
            jobs = self._waiting.pop(org_id)
            job = next(iter(jobs))
            del jobs[job]
            if jobs:
                self._waiting[org_id] = jobs
            self._running[job] = False
            self._pool.submit(self._take_turn, job)

    def _take_turn(self, job: _Job) -> None:
        more = None
        _this_thread.connections = self._connections
        try:
            with self._connections:
                try:
                    more = job.step(job.subject)
                finally:
                    connection.close()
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
            self._start_jobs()


@contextmanager
def without_database() -> Iterator[None]:
    """Wait for a receiver in here, so that the step's database connection is free for another."""
    connections = getattr(_this_thread, "connections", None)
    if connections is None:
        yield
        return
    connection.close()
    connections.release()
    try:
        yield
    finally:
        connections.acquire()


@worker_init.connect
def _use_threads(**_: Any) -> None:
    _in_worker.set()


@worker_shutting_down.connect
def _start_no_more(**_: Any) -> None:
    """Python waits for the steps that are running before it exits."""
    _stopping.set()
