"""One connection to Redis for all of a gate's calls.

redis-py's client spends more CPU on a command than the gate does on a decision, so its connection
is used directly. Commands that come while others are on their way go together in the next write.
"""

import asyncio
from collections import deque
from typing import Any

import hiredis
import redis
from redis.asyncio import ConnectionPool
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from approvals.sessions.deadlines import Deadline

_Asked = deque[tuple[bytes, asyncio.Future[Any]]]


class Pipeline:
    def __init__(self, url: str, seconds: float) -> None:
        pool = ConnectionPool.from_url(
            url, socket_timeout=None, retry=Retry(NoBackoff(), 0), protocol=2
        )
        self._connection = pool.make_connection()  # type: ignore[no-untyped-call]
        self._seconds = seconds
        self._waiting: _Asked = deque()
        self._sender: asyncio.Task[None] | None = None

    def ask(self, *command: str | bytes | int) -> asyncio.Future[Any]:
        """The reply. If none came, it is the exception, given and not raised."""
        loop = asyncio.get_running_loop()
        reply = loop.create_future()
        packed = hiredis.pack_command(command)  # type: ignore[arg-type]
        self._waiting.append((packed, reply))
        if self._sender is None:
            self._sender = loop.create_task(self._send_all())
        return reply

    async def close(self) -> None:
        if self._sender:
            await self._sender
        await self._connection.disconnect()

    async def _send_all(self) -> None:
        batch: _Asked = deque()
        try:
            while self._waiting:
                batch, self._waiting = self._waiting, batch
                with Deadline(self._seconds, steps=10):
                    await self._send(batch)
        except Exception as error:
            # Replies may still be on their way, and would be taken for those of later commands.
            await self._connection.disconnect(nowait=True)
            batch, self._waiting = batch + self._waiting, deque()
            for _, reply in batch:
                if not reply.done():
                    reply.set_result(error)
        finally:
            self._sender = None

    async def _send(self, batch: _Asked) -> None:
        was_open = self._connection.is_connected
        try:
            await self._exchange(batch)
        except redis.ConnectionError:
            if not was_open:
                raise
            await self._exchange(batch)  # Redis, or something in between, closed it while it idled

    async def _exchange(self, batch: _Asked) -> None:
        await self._connection.send_packed_command(b"".join([packed for packed, _ in batch]), False)
        while batch:
            value = await self._connection.read_response()
            if not (reply := batch.popleft()[1]).done():
                reply.set_result(value)
