"""Passes requests for pages and the API on to the processes that serve them, on loopback.

In the gate's own process, Django would keep the interpreter's lock from calls that are waiting. An
HTTP client library would too, for about a millisecond a request, so the bytes are passed directly.
"""

import asyncio
from contextlib import suppress
from typing import Any

import httptools

from approvals.gate.http.asgi import Receive, Response, Scope, Send
from approvals.gate.limits.limiter import Limiter

#: Tells the pages the secret that they share with their gates, and then the scheme and the client.
FORWARDED = b"hookgate-forwarded"
#: How many requests may be on their way at once. Each takes a connection.
REQUEST_LIMIT = 4000
_HOP_BY_HOP = {b"connection", b"date", b"expect", b"transfer-encoding", b"upgrade", FORWARDED}
_UNAVAILABLE = Response(
    503, {"error": "unavailable", "detail": "The pages do not answer just now."}
)


class Forwarder:
    def __init__(self, port: int, secret: bytes) -> None:
        self._port, self._secret = port, secret
        self._requests = Limiter(REQUEST_LIMIT)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        response = _Response(is_head=scope["method"] == "HEAD")
        if self._requests.try_take(None):
            try:
                with suppress(OSError, httptools.HttpParserError):
                    await self._exchange(scope, receive, send, response)
            finally:
                self._requests.give_back(None)
        # One that broke off is left unfinished, so that it cannot pass for a whole one.
        if not response.started:
            await _UNAVAILABLE.send(send)

    async def _exchange(
        self, scope: Scope, receive: Receive, send: Send, response: "_Response"
    ) -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", self._port)
        sending = asyncio.create_task(self._send_request(scope, receive, writer))
        try:
            while not response.complete and (data := await reader.read(64 * 1024)):
                for message in response.messages_in(data):
                    await send(message)
        finally:
            sending.cancel()
            writer.transport.abort()

    async def _send_request(
        self, scope: Scope, receive: Receive, writer: asyncio.StreamWriter
    ) -> None:
        """It then waits for the client to hang up, and passes that on too."""
        target = b"?".join(filter(None, (scope["raw_path"], scope["query_string"])))
        origin = f"{scope['scheme']} {(scope['client'] or [''])[0]}".encode()
        chunked = any(name == b"transfer-encoding" for name, _ in scope["headers"])
        headers = [one for one in scope["headers"] if one[0] not in _HOP_BY_HOP]
        headers += [(b"connection", b"close"), (FORWARDED, b"%s %s" % (self._secret, origin))]
        headers += [(b"transfer-encoding", b"chunked")] * chunked
        lines = [b"%s %s HTTP/1.1" % (scope["method"].encode(), target), *map(b": ".join, headers)]
        with suppress(OSError, RuntimeError):  # the pages have answered early, and closed
            writer.write(b"\r\n".join([*lines, b"", b""]))
            while (message := await receive())["type"] == "http.request":
                if body := message.get("body", b""):
                    writer.write(b"%x\r\n%s\r\n" % (len(body), body) if chunked else body)
                if chunked and not message.get("more_body"):
                    writer.write(b"0\r\n\r\n")
                await writer.drain()
            writer.transport.abort()


class _Response:
    """Turns the bytes of a response into ASGI messages. The `on_` methods are the parser's."""

    def __init__(self, is_head: bool) -> None:
        self.started = self.complete = False
        self._is_head = is_head
        self._headers: list[tuple[bytes, bytes]] = []
        self._messages: list[dict[str, Any]] = []
        self._parser = httptools.HttpResponseParser(self)

    def messages_in(self, data: bytes) -> list[dict[str, Any]]:
        self._messages = []
        self._parser.feed_data(data)
        return self._messages

    def on_header(self, name: bytes, value: bytes) -> None:
        if name.lower() not in _HOP_BY_HOP:
            self._headers.append((name, value))

    def on_headers_complete(self) -> None:
        self.started, status = True, self._parser.get_status_code()
        start = {"type": "http.response.start", "status": status, "headers": self._headers}
        self._messages.append(start)
        if self._is_head:
            self.on_message_complete()

    def on_body(self, body: bytes) -> None:
        self._messages.append({"type": "http.response.body", "body": body, "more_body": True})

    def on_message_complete(self) -> None:
        if not self.complete:
            self.complete = True
            self._messages.append({"type": "http.response.body"})


async def no_pages(scope: Scope, receive: Receive, send: Send) -> None:
    detail = "This process answers only hooks. Pages and the API are served by another."
    await Response(404, {"error": "not_found", "detail": detail}).send(send)
