"""The little of ASGI that the gate needs."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

Scope = dict[str, Any]
Receive = Callable[[], Awaitable[Mapping[str, Any]]]
Send = Callable[[Mapping[str, Any]], Awaitable[None]]
App = Callable[[Scope, Receive, Send], Awaitable[None]]

#: Keys that our own server adds to a scope: that the whole body is here, and a function which
#: writes a response's head and body at once, or gives False. They save a timer and a system call.
ARRIVED, WRITE_WHOLE = "hookgate.arrived", "hookgate.write_whole"

_encode = msgspec.json.Encoder().encode


@dataclass(slots=True)
class Response:
    status: int
    data: dict[str, Any]
    headers: tuple[tuple[bytes, bytes], ...] = ()

    async def send(self, send: Send, scope: Scope | None = None) -> None:
        body = _encode(self.data)
        headers = [
            (b"content-type", b"application/json"),
            (b"content-length", b"%d" % len(body)),
            *self.headers,
        ]
        if scope and (write := scope.get(WRITE_WHOLE)) and write(self.status, headers, body):
            return
        await send({"type": "http.response.start", "status": self.status, "headers": headers})
        await send({"type": "http.response.body", "body": body})
