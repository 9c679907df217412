"""Runs an ASGI app on uvicorn, with the limits that a port open to anyone needs.

uvicorn works in the event loop's own thread, so a call is never handed from one thread to another.
"""

import asyncio
import logging
import socket
import time
from contextlib import suppress

import httptools
import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from approvals.gate.http.asgi import ARRIVED, WRITE_WHOLE, App
from deploy.runtime.certificates import Certificate

#: Each agent keeps a connection open, and one that is turned away runs unguarded.
CONNECTION_LIMIT = 50_000
HEADER_BYTES = 64 * 1024
PIPELINE_LIMIT = 16
#: A connection is closed if no whole request head comes for this long. Agents and proxies give up
#: their idle connections sooner, so none is closed just as a call is sent over it.
IDLE_SECONDS = 130
#: The kernel drops a connection whose peer takes no data for this long.
STALLED_SECONDS = 30
BACKLOG = 4096
STOP_SECONDS = 5


def listen(address: str, port: int) -> socket.socket:
    """`serve` keeps it open, so that calls wait for a gate that is being replaced."""
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    listener = socket.create_server(
        (address, port), family=family, backlog=BACKLOG, dualstack_ipv6=address == "::"
    )
    with suppress(AttributeError):  # only Linux has it
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, STALLED_SECONDS * 1000)
    return listener


def serve(app: App, listener: socket.socket, tls: Certificate | None = None) -> None:
    config = uvicorn.Config(
        app,
        interface="asgi3",
        http=BoundedHttp,
        loop="uvloop",
        ws="none",
        lifespan="on",
        backlog=BACKLOG,
        ssl_certfile=tls.chain if tls else None,
        ssl_keyfile=tls.key if tls else None,
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=IDLE_SECONDS,
        timeout_graceful_shutdown=STOP_SECONDS,
    )
    # Leaving a response unfinished is how a stalled download is cut off, so it is no error.
    logging.getLogger("uvicorn.error").addFilter(
        lambda record: "without completing response" not in str(record.msg)
    )
    uvicorn.Server(config).run([listener])


class BoundedHttp(HttpToolsProtocol):
    """uvicorn's own bounds neither the size of headers nor the time that they take to arrive."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        #: The bytes received since the last request's head or the last piece of its body.
        self._unparsed = 0
        self._idle_since = time.monotonic()
        self._idle_timer = self.loop.call_later(IDLE_SECONDS, self._close_if_idle)
        if len(self.connections) > CONNECTION_LIMIT:
            transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        self._idle_timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._unparsed += len(data)
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            self._decline_upgrade(data[upgrade.args[0] :])
        except httptools.HttpParserError:
            self.send_400_response("Invalid HTTP request received.")
        if self._unparsed > HEADER_BYTES and not self.transport.is_closing():
            self.transport.write(b"HTTP/1.1 431 \r\nconnection: close\r\n\r\n")
            self.transport.close()

    def on_headers_complete(self) -> None:
        self._unparsed = 0
        if len(self.pipeline) >= PIPELINE_LIMIT:
            raise OverflowError  # the parser reports it as an invalid request
        if not self.parser.should_upgrade():
            super().on_headers_complete()
            self.scope[WRITE_WHOLE] = self._write_whole  # type: ignore[literal-required]

    def on_body(self, body: bytes) -> None:
        self._unparsed = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        if not self.parser.should_upgrade():
            super().on_message_complete()
            self.scope[ARRIVED] = True  # type: ignore[literal-required]

    def _write_whole(self, status: int, headers: list[tuple[bytes, bytes]], body: bytes) -> bool:
        """For the gate's own headers, which need no checking. Unusual cases are left to uvicorn."""
        cycle = self.cycle
        if self.pipeline or status != 200 or not cycle.keep_alive or cycle.disconnected:
            return False
        if self.flow.write_paused:
            return False
        head = b"\r\n".join(map(b": ".join, cycle.default_headers + headers))
        self.transport.write(b"HTTP/1.1 200 OK\r\n%b\r\n\r\n%b" % (head, body))
        cycle.response_started = cycle.response_complete = True
        cycle.message_event.set()
        self.on_response_complete()
        return True

    def on_response_complete(self) -> None:
        """In place of uvicorn's timer for each request, which any byte would cancel."""
        self._idle_since = time.monotonic()
        if not self.transport.is_closing():
            self.flow.resume_reading()
            if self.pipeline:
                self._start_asgi_task(*self.pipeline.pop())

    def _close_if_idle(self) -> None:
        busy = self.cycle is not None and not self.cycle.response_complete
        left = IDLE_SECONDS if busy else self._idle_since + IDLE_SECONDS - time.monotonic()
        if left > 0:
            self._idle_timer = self.loop.call_later(left, self._close_if_idle)
        else:
            self.transport.close()

    def _decline_upgrade(self, rest: bytes) -> None:
        """Java and `curl --http2` offer HTTP/2 with a call, whose body the parser would skip."""
        method = self.parser.get_method()
        if method == b"CONNECT":
            self.send_400_response("This is no proxy.")
            return
        headers = [b": ".join(one) for one in self.headers if one[0] != b"upgrade"]
        head = b"\r\n".join([b"%s %s HTTP/1.1" % (method, self.url), *headers, b"", b""])
        self.parser = httptools.HttpRequestParser(self)
        self.data_received(head + rest)
