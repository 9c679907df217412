"""Bounds what pages and the API take of their process.

Django stores a whole body before it asks who sent it, and gives each request a thread and a
database connection, however many there are. So requests take turns here first.
"""

import asyncio
import gc
from collections import deque
from collections.abc import Mapping
from contextlib import AsyncExitStack
from typing import Any

from django.conf import settings

from approvals.decision.parsing import VALUE_LIMIT
from approvals.gate.http.asgi import App, Receive, Response, Scope, Send
from approvals.gate.http.bodies import UPLOAD_SECONDS, read_chunks
from approvals.gate.limits.limiter import Busy, Limiter
from deploy.web.readers import Reader
from deploy.web.visitors import Visitor, Visitors

#: Any body may be this large. A larger one needs a known caller, and a turn.
ANONYMOUS_LIMIT = 64 * 1024
#: Requests at once. All anonymous requests count as one person.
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


class Body:
    """Read ahead, then given to Django."""

    def __init__(self, receive: Receive, *, is_post: bool) -> None:
        self._receive, self._is_post = receive, is_post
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
        if self._messages:
            return self._messages.popleft()
        if self._is_post:
            # A double tap hangs up on its first POST. Told so, Django would drop the answer to a
            # change that it has made, and the second POST needs that answer.
            await asyncio.Event().wait()
        return await self._receive()

    async def drop(self) -> None:
        self._messages.clear()
        if not self.whole:  # a sender that is cut off would not get to read why
            await read_chunks(self._receive, 0)


class Admission:
    def __init__(self, pages: App) -> None:
        self.pages = pages
        self._visitors = Visitors()
        self._present = Limiter(PERSON_LIMIT)
        self._people = Limiter(PERSON_TURNS)
        self._pages = Limiter(ORG_TURNS, ALL_TURNS)
        self._uploads = Limiter(ORG_UPLOADS, ALL_UPLOADS)
        self._exports = Limiter(ORG_EXPORTS, ALL_EXPORTS)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        visitor = await self._visitors.identify(dict(scope["headers"]))
        if not self._present.try_take(visitor.person_id):
            await _busy().response.send(send)
            return
        try:
            body = Body(receive, is_post=scope["method"] == "POST")
            await self._serve(visitor, scope, body, send)
        finally:
            self._present.give_back(visitor.person_id)

    async def _serve(self, visitor: Visitor, scope: Scope, body: Body, send: Send) -> None:
        try:
            async with AsyncExitStack() as held:
                await body.read_past(ANONYMOUS_LIMIT)
                if body.size > ANONYMOUS_LIMIT:
                    await self._upload(visitor, body, held)
                is_export = "/export." in scope["path"] and visitor.org_id is not None
                if is_export:
                    await held.enter_async_context(self._exports.turn(visitor.org_id, WAIT_SECONDS))
                else:
                    await held.enter_async_context(
                        self._people.turn(visitor.person_id, WAIT_SECONDS)
                    )
                    await held.enter_async_context(self._pages.turn(visitor.org_id, WAIT_SECONDS))
                reader = Reader(body.receive, send, is_export=is_export)
                await self.pages(scope, reader.receive, reader.send)
        except (Busy, Refused) as error:
            await body.drop()
            await (error if isinstance(error, Refused) else _busy()).response.send(send)
        if body.size > COLLECTED_BYTES:  # a request is a cycle, and keeps its copies of the body
            gc.collect()

    async def _upload(self, visitor: Visitor, body: Body, held: AsyncExitStack) -> None:
        if not visitor.may_upload:
            detail = f"A body over {ANONYMOUS_LIMIT >> 10} KiB needs an API token or a sign-in."
            raise Refused(413, "too_large", detail)
        await held.enter_async_context(self._uploads.turn(visitor.org_id, WAIT_SECONDS))
        await body.read_past(limit := settings.DATA_UPLOAD_MAX_MEMORY_SIZE)
        if body.size > limit:
            raise Refused(413, "too_large", f"The body is larger than {limit >> 20} MiB.")
        if body.values > VALUE_LIMIT:
            detail = f"The body holds more than {VALUE_LIMIT:,} commas and opening brackets."
            raise Refused(413, "too_large", detail)
