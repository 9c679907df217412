"""Callers without a valid token. Each body that is being read costs its connection's buffer."""

from approvals.gate.asgi import Receive
from approvals.gate.bodies import PREFIX_LIMIT, read_body

STRANGERS_AT_ONCE = 500


class Strangers:
    def __init__(self) -> None:
        self._reading = 0

    async def start_of_body(self, receive: Receive) -> bytes:
        """Nothing while too many are still sending. The call is then denied unread."""
        if self._reading >= STRANGERS_AT_ONCE:
            return b""
        self._reading += 1
        try:
            return (await read_body(receive, PREFIX_LIMIT))[0]
        finally:
            self._reading -= 1
