"""The gate's one watch on the database: for changed policies, worker results and decided calls.

Polling is the same code when embedded as with Redis, and notices a lost database by itself.
"""

import asyncio
import logging
from contextlib import suppress
from uuid import UUID

from approvals.gate.database import Database, DatabaseAway
from approvals.gate.hold.room import WaitingRoom, Wake
from approvals.gate.limits.rates import RateLimit
from approvals.gate.results import WorkerResults
from approvals.gate.snapshot import Revision, Snapshots, read_revisions
from approvals.holds.approval_requests import recently_decided

log = logging.getLogger(__name__)

#: The time between two polls, and the same while a call is held.
POLL_SECONDS, HOLDING_SECONDS = 0.25, 0.08
#: The least time between two polls, however many unknown tokens ask for one.
REST_SECONDS = 0.02
QUERY_SECONDS = 3
#: A lasting fault fails every poll, so it is logged once a minute.
_logged = RateLimit(1 / 60)


class Poller:
    def __init__(self, snapshots: Snapshots, results: WorkerResults, room: WaitingRoom) -> None:
        self._snapshots, self._results, self._room = snapshots, results, room
        self._database = Database("poller")
        self._wanted, self._next_poll = asyncio.Event(), asyncio.Event()
        self._task: asyncio.Task[None] | None = None

    def start(self) -> None:
        self._task = asyncio.create_task(self._keep_polling())

    async def stop(self) -> None:
        if task := self._task:
            self._task = None
            task.cancel()
            await asyncio.wait([task])
            await self._database.close()

    async def catch_up(self, seconds: float) -> None:
        """Wait for a poll that starts after now, and for the policies that it finds changed."""
        self._wanted.set()
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._next_poll.wait()
                await self._snapshots.settled(seconds)

    async def _keep_polling(self) -> None:
        while True:
            self._wanted.clear()
            this_poll, self._next_poll = self._next_poll, asyncio.Event()
            try:
                await self._poll()
            except DatabaseAway:
                self._room.wake_all(Wake.AWAY)
            except Exception:
                if _logged.allows("policies"):
                    log.exception("The gate keeps to the policy that it last read")
                self._room.wake_all(Wake.AWAY)
            this_poll.set()
            await asyncio.sleep(REST_SECONDS)
            pause = HOLDING_SECONDS if self._room.held else POLL_SECONDS
            with suppress(TimeoutError):
                async with asyncio.timeout(pause - REST_SECONDS):
                    await self._wanted.wait()

    async def _poll(self) -> None:
        holding = bool(self._room.held)

        def read() -> tuple[set[UUID], list[Revision]]:
            # Decisions are read first, so that any change made before one is seen with it.
            decided = recently_decided() if holding else set()
            return decided, read_revisions()

        decided, revisions = await self._database.read(QUERY_SECONDS, read)
        self._snapshots.follow(revisions)
        if holding:
            await self._room.follow(decided)
        try:  # apart, since freezes and revocations must arrive whatever happens here
            await self._database.read(QUERY_SECONDS, self._results.poll)
        except Exception as error:
            if not isinstance(error, DatabaseAway) and _logged.allows("results"):
                log.exception("The worker's results cannot be read")
