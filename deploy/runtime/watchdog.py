"""How a process tells `serve` that it is working, or why it is not, over an inherited socket."""

import logging
import socket
from collections.abc import Iterator
from contextlib import suppress

import msgspec

from audit.redaction.secrets import mask_secrets

_ERROR_LENGTH = 1000


class Message(msgspec.Struct):
    child: str
    #: The sender is hung if it says nothing more for this many seconds.
    patience: int = 0
    error: str = ""


_sender: tuple[socket.socket, str] | None = None


class Listener:
    """The supervisor's end."""

    def __init__(self) -> None:
        self._ours, self._theirs = socket.socketpair(type=socket.SOCK_DGRAM)
        self._ours.setblocking(False)
        self._theirs.setblocking(False)

    def speak_as(self, child: str) -> None:
        """Call it in the child, once forked."""
        global _sender
        _sender = self._theirs, child

    def messages(self) -> Iterator[Message]:
        with suppress(BlockingIOError):
            while True:
                yield msgspec.json.decode(self._ours.recv(65536), type=Message)


def pulse(patience: int) -> None:
    _send(patience=patience)


class ReportErrors(logging.Handler):
    """Passes on each logged exception, so that `serve` can say why a process keeps crashing."""

    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info and (error := record.exc_info[1]):
            _send(error=mask_secrets(f"{type(error).__name__}: {error}")[:_ERROR_LENGTH])


def _send(patience: int = 0, error: str = "") -> None:
    if _sender:  # not so under a server or worker that was started by hand
        with suppress(OSError, UnicodeError):
            _sender[0].send(msgspec.json.encode(Message(_sender[1], patience, error)))
