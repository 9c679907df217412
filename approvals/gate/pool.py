"""Large and costly calls are worked on in other processes, taking turns by organization.

A thread is second best, since it competes with the event loop for the interpreter's lock. It is
used while no process is free, and when one is lost or slow. A job only computes, so nothing is
lost with it, and doing it twice does no harm.
"""

import asyncio
import logging
from collections.abc import Callable
from typing import Any, TypeVar

import anyio.to_process
from django.conf import settings

from approvals.gate import jobs
from approvals.gate.limits.limiter import Busy, Limiter
from approvals.gate.limits.memory import BodyMemory
from approvals.gate.request import Request

log = logging.getLogger(__name__)
T = TypeVar("T")

PROCESSES = 2
#: How many jobs an organization may have running. A token may have one.
ORG_TURNS = 2
#: The least memory that a waiting call counts for, which bounds their number too.
WAITER_BYTES = 64 << 10
WAIT_SECONDS = 30
#: After the first a thread takes the job over, and after the second its process is killed.
REPLY_SECONDS, KILL_SECONDS = 10, 60
#: How long to wait before trying again when a process could not be started.
RETRY_SECONDS = 30


class Pool:
    def __init__(self, memory: BodyMemory) -> None:
        #: None are started unless the gate has a server's process to itself.
        self.processes = 0
        #: How many processes have started and are waiting for a job.
        self.idle = 0
        self._memory = memory
        self._token_turns, self._org_turns = Limiter(1), Limiter(ORG_TURNS)
        self._in_processes: set[asyncio.Task[Any]] = set()

    async def run(
        self, request: Request, job: Callable[..., T], *given: Any, patient: bool = False
    ) -> T:
        """Raises `Busy` if no turn comes, and unless patient `TimeoutError` when time is up."""
        if not self._memory.reserve(request, max(request.size, WAITER_BYTES)):
            raise Busy
        # A thread cannot be stopped, so a job that nobody waits for any more keeps its turn.
        running = asyncio.create_task(self._in_turn(request, job, given))
        running.add_done_callback(_forget_error)
        async with asyncio.timeout(None if patient else request.time_left):
            return await asyncio.shield(running)

    async def close(self) -> None:
        self.processes = 0
        for task in self._in_processes:
            task.cancel()
        await asyncio.gather(*self._in_processes, return_exceptions=True)

    async def _in_turn(self, request: Request, job: Callable[..., T], given: Any) -> T:
        caller, seconds = request.caller, min(request.time_left / 2, WAIT_SECONDS)
        until = request.elapsed + seconds
        async with (
            self._token_turns.turn(caller.identity.token_id, seconds),
            self._org_turns.turn(caller.org_id, until - request.elapsed),
        ):
            if self.idle:
                self.idle -= 1
                sent = self._start(self._in_process(job, *given))
                await asyncio.wait([sent], timeout=min(request.time_left / 2, REPLY_SECONDS))
                if sent.done() and not sent.cancelled() and not sent.exception():
                    result: T = sent.result()
                    return result
                log.warning("A pool process failed or is slow, so a thread takes over its call")
            elif len(self._in_processes) < self.processes:
                self._start(self._add_process())
            return await asyncio.to_thread(job, *given)

    def _start(self, work: Any) -> asyncio.Task[Any]:
        task = asyncio.create_task(work)
        self._in_processes.add(task)
        task.add_done_callback(self._in_processes.discard)
        task.add_done_callback(_forget_error)
        return task

    async def _in_process(self, job: Callable[..., T], *given: Any) -> T:
        with anyio.fail_after(KILL_SECONDS):
            result = await anyio.to_process.run_sync(
                jobs.run,
                *(settings.SECRET_KEY, job, given),
                cancellable=True,
                limiter=anyio.CapacityLimiter(1),
            )
        self.idle += 1
        return result

    async def _add_process(self) -> None:
        try:
            await self._in_process(int)
        except Exception as error:
            log.error("No pool process could start, so large calls may slow others: %r", error)
            await asyncio.sleep(RETRY_SECONDS)


def _forget_error(task: asyncio.Task[Any]) -> None:
    """Whoever still waits for the task gets its error. asyncio would log it, with agents' text."""
    if not task.cancelled():
        task.exception()
