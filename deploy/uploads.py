"""Bounds the bodies of pages and the API. Django stores a whole body before it asks who sent it."""

import asyncio
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.backends.db import SessionStore
from django.db import Error, connection
from django.http import parse_cookie

from approvals.gate.asgi import App, Receive, Response, Scope, Send
from approvals.gate.bodies import UPLOAD_SECONDS, read_body
from policies.tenants.models import Token
from policies.tenants.tokens import digest, live_tokens

STRANGER_LIMIT = 64 * 1024


class Uploads:
    def __init__(self, pages: App) -> None:
        self.pages = pages

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        messages: deque[Mapping[str, Any]] = deque()
        try:
            async with asyncio.timeout(UPLOAD_SECONDS):
                refusal = await _gather(scope, receive, messages)
        except TimeoutError:
            detail = f"The body did not arrive within {UPLOAD_SECONDS} seconds."
            await Response(408, {"error": "timeout", "detail": detail}).send(send)
            return
        if refusal:
            unfinished = messages[-1].get("more_body")
            messages.clear()
            if unfinished:  # a sender that is cut off would not get to read why
                await read_body(receive, 0)
            await refusal.send(send)
            return

        async def again() -> Mapping[str, Any]:
            return messages.popleft() if messages else await receive()

        await self.pages(scope, again, send)


async def _gather(
    scope: Scope, receive: Receive, messages: deque[Mapping[str, Any]]
) -> Response | None:
    size, known, limit = 0, False, settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    while not messages or messages[-1].get("more_body"):
        messages.append(await receive())
        size += len(messages[-1].get("body", b""))
        if size > STRANGER_LIMIT and not known:
            known = await asyncio.to_thread(_is_known, dict(scope["headers"]))
            if not known:
                detail = f"A body over {STRANGER_LIMIT >> 10} KiB needs an API token or a sign-in."
                return Response(413, {"error": "too_large", "detail": detail})
        if size > limit:
            detail = f"The body is larger than {limit >> 20} MiB."
            return Response(413, {"error": "too_large", "detail": detail})
    return None


def _is_known(headers: dict[bytes, bytes]) -> bool:
    token = headers.get(b"authorization", b"").decode("latin-1").partition(" ")[2].strip()
    cookies = parse_cookie(headers.get(b"cookie", b"").decode("latin-1"))
    try:
        with suppress(Error, ValueError):
            if token:
                return live_tokens(Token.Kind.API).filter(digest=digest(token)).exists()
            return SESSION_KEY in SessionStore(cookies.get(settings.SESSION_COOKIE_NAME))
        return False
    finally:
        connection.close()
