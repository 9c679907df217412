"""Reads a hook's body, or as much of it as is needed to refuse it in the right way."""

from collections.abc import Callable
from contextlib import nullcontext

from approvals.gate.http.asgi import Receive
from approvals.sessions.deadlines import Deadline

BODY_LIMIT = 32 * 1024 * 1024
#: All that is kept of a body that is refused.
PREFIX_LIMIT = 64 * 1024
UPLOAD_SECONDS = 30
_NO_DEADLINE = nullcontext()


async def read_chunks(
    receive: Receive,
    limit: int,
    room_for: Callable[[int], bool] | None = None,
    arrived: bool = False,
) -> tuple[list[bytes], bool]:
    """The body's pieces and True, or only its start and False if it is too large or never ends.

    The rest is read and dropped: a client that is cut off while it still sends sees an error
    instead of our denial, and runs the tool.
    """
    chunks, size, keeping = [], 0, True
    try:
        with _NO_DEADLINE if arrived else Deadline(UPLOAD_SECONDS):
            while (message := await receive())["type"] == "http.request":
                if keeping:
                    chunks.append(message.get("body", b""))
                    size += len(chunks[-1])
                    if size > limit or (size > PREFIX_LIMIT and room_for and not room_for(size)):
                        chunks, keeping = [start_of(chunks)], False
                if not message.get("more_body"):
                    if keeping:
                        return chunks, True
                    break
    except TimeoutError:
        pass
    return [start_of(chunks)], False


def start_of(chunks: list[bytes]) -> bytes:
    start = bytearray()
    for chunk in chunks:
        start += chunk[: PREFIX_LIMIT - len(start)]
    return bytes(start)
