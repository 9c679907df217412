"""Bounds what pages and the API take of a gate process.

Django stores a whole body before it asks who sent it, and gives each request a thread and a
database connection, however many there are. So requests take turns here first.
"""

import asyncio
import gc
from collections import Counter, deque
from collections.abc import AsyncIterator, Hashable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any
from weakref import WeakValueDictionary

from django.conf import settings

from approvals.gate.asgi import App, Receive, Response, Scope, Send
from approvals.gate.bodies import UPLOAD_SECONDS, VALUE_LIMIT, read_body
from deploy.readers import Reader
from deploy.visitors import Visitor, Visitors

#: Any body may be this large. A larger one needs a known caller, and a turn.
STRANGER_LIMIT = 64 * 1024
#: Requests at once. All strangers count as one person.
PERSON_TURNS, ORG_TURNS, ALL_TURNS = 3, 6, 10
ORG_UPLOADS, ALL_UPLOADS = 2, 6
#: An export can last an hour, so it takes none of the other turns. Two organizations that
#: take all they may still leave some for the rest.
ORG_EXPORTS, ALL_EXPORTS = 2, 6
COLLECTED_BYTES = 1 << 20
#: One person's requests that are sending, waiting or being answered.
PERSON_LIMIT = 500
WAIT_SECONDS = 30


class Refused(Exception):
    def __init__(self, status: int, error: str, detail: str) -> None:
        headers = ((b"retry-after", b"1"),) if status == 429 else ()
        self.response = Response(status, {"error": error, "detail": detail}, headers)


def _busy() -> Refused:
    return Refused(429, "busy", "Too many requests at once. Try again shortly.")


class Turns:
    """So many at once for each key, in the order of arrival."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._turns: WeakValueDictionary[Hashable, asyncio.Semaphore] = WeakValueDictionary()

    @asynccontextmanager
    async def take(self, key: Hashable = None) -> AsyncIterator[None]:
        turns = self._turns.setdefault(key, asyncio.Semaphore(self._size))
        try:
            async with asyncio.timeout(WAIT_SECONDS):
                await turns.acquire()
        except TimeoutError:
            raise _busy() from None
        try:
            yield
        finally:
            turns.release()


class Body:
    """Read ahead, then given to Django."""

    def __init__(self, receive: Receive) -> None:
        self._receive = receive
        self._messages: deque[Mapping[str, Any]] = deque()
        self.size = self.values = 0
        self.whole = False

    async def read_past(self, size: int) -> None:
        try:
            async with asyncio.timeout(UPLOAD_SECONDS):
                while not self.whole and self.size <= size:
                    self._messages.append(message := await self._receive())
                    chunk = message.get("body", b"")
                    self.size += len(chunk)
                    self.values += sum(map(chunk.count, b"[{,"))
                    self.whole = not message.get("more_body")
        except TimeoutError:
            self.whole = True
            detail = f"The body did not arrive within {UPLOAD_SECONDS} seconds."
            raise Refused(408, "timeout", detail) from None

    async def receive(self) -> Mapping[str, Any]:
        return self._messages.popleft() if self._messages else await self._receive()

    async def drop(self) -> None:
        self._messages.clear()
        if not self.whole:  # a sender that is cut off would not get to read why
            await read_body(self._receive, 0)


class Admission:
    def __init__(self, pages: App) -> None:
        self.pages = pages
        self._visitors = Visitors()
        self._present: Counter[Hashable] = Counter()
        self._people = Turns(PERSON_TURNS)
        self._pages = Turns(ORG_TURNS), Turns(ALL_TURNS)
        self._uploads = Turns(ORG_UPLOADS), Turns(ALL_UPLOADS)
        self._exports = Turns(ORG_EXPORTS), Turns(ALL_EXPORTS)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        visitor = await self._visitors.identify(dict(scope["headers"]))
        if self._present[visitor.person_id] >= PERSON_LIMIT:
            await _busy().response.send(send)
            return
        self._present[visitor.person_id] += 1
        try:
            await self._serve(visitor, scope, Body(receive), send)
        finally:
            self._present[visitor.person_id] -= 1

    async def _serve(self, visitor: Visitor, scope: Scope, body: Body, send: Send) -> None:
        try:
            async with AsyncExitStack() as held:
                await body.read_past(STRANGER_LIMIT)
                if body.size > STRANGER_LIMIT:
                    await self._upload(visitor, body, held)
                is_export = "/export." in scope["path"] and visitor.org_id is not None
                if is_export:
                    await _take(self._exports, visitor, held)
                else:
                    await held.enter_async_context(self._people.take(visitor.person_id))
                    await _take(self._pages, visitor, held)
                reader = Reader(body.receive, send, is_export=is_export)
                await self.pages(scope, reader.receive, reader.send)
        except Refused as refused:
            await body.drop()
            await refused.response.send(send)
        if body.size > COLLECTED_BYTES:  # a request is a cycle, and keeps its copies of the body
            gc.collect()

    async def _upload(self, visitor: Visitor, body: Body, held: AsyncExitStack) -> None:
        if not visitor.may_upload:
            detail = f"A body over {STRANGER_LIMIT >> 10} KiB needs an API token or a sign-in."
            raise Refused(413, "too_large", detail)
        await _take(self._uploads, visitor, held)
        await body.read_past(limit := settings.DATA_UPLOAD_MAX_MEMORY_SIZE)
        if body.size > limit:
            raise Refused(413, "too_large", f"The body is larger than {limit >> 20} MiB.")
        if body.values > VALUE_LIMIT:
            detail = f"The body holds more than {VALUE_LIMIT:,} commas and opening brackets."
            raise Refused(413, "too_large", detail)


async def _take(turns: tuple[Turns, Turns], visitor: Visitor, held: AsyncExitStack) -> None:
    await held.enter_async_context(turns[0].take(visitor.org_id))
    await held.enter_async_context(turns[1].take())
