"""Ends a response whose reader stalls or trickles, so that it gives up its turn.

The server's `send` waits for as long as the reader's socket is full, and has no timeout.
"""

import asyncio
from collections.abc import Mapping
from typing import Any

from approvals.gate.http.asgi import Receive, Send

#: How long a response may wait for its reader. It is less than a request waits for a turn.
PATIENCE_SECONDS = 20
#: An export earns that time back, a second for each so many bytes that are read.
EXPORT_BYTES_A_SECOND = 100_000


class Reader:
    """A reader who is too slow is reported to Django as having hung up.

    Django then closes the response and its database connection, which it would not do after an
    error from `send`. The server leaves the body unterminated, so it cannot pass for a whole one.
    """

    def __init__(self, receive: Receive, send: Send, *, is_export: bool) -> None:
        self._receive, self._send, self._is_export = receive, send, is_export
        self._patience: float = PATIENCE_SECONDS
        self._loop = asyncio.get_running_loop()
        self._too_slow: asyncio.Future[Mapping[str, Any]] = self._loop.create_future()

    async def receive(self) -> Mapping[str, Any]:
        message = asyncio.ensure_future(self._receive())
        try:
            await asyncio.wait([message, self._too_slow], return_when=asyncio.FIRST_COMPLETED)
            return (message if message.done() else self._too_slow).result()
        finally:
            message.cancel()

    async def send(self, message: Mapping[str, Any]) -> None:
        started, timer = self._loop.time(), self._loop.call_later(self._patience, self._give_up)
        try:
            await self._send(message)
        finally:
            timer.cancel()
        self._patience -= self._loop.time() - started
        if self._is_export:
            earned = len(message.get("body", b"")) / EXPORT_BYTES_A_SECOND
            self._patience = min(self._patience + earned, PATIENCE_SECONDS)

    def _give_up(self) -> None:
        if not self._too_slow.done():
            self._too_slow.set_result({"type": "http.disconnect"})
