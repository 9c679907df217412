"""Reads a hook's body, or as much of it as is needed to refuse it in the right way."""

import asyncio
import re
from contextlib import suppress
from typing import Any

import msgspec

from approvals.clients.events import Malformed
from approvals.gate.asgi import Receive

BODY_LIMIT = 32 * 1024 * 1024
#: All that is kept of a body that is refused.
PREFIX_LIMIT = 64 * 1024
UPLOAD_SECONDS = 30

_decode = msgspec.json.Decoder().decode
# JavaScript writes half a surrogate pair when it cuts a string, and no database can store one.
_LONE_SURROGATE = re.compile(
    r"\\(?:\\|u[dD][89abAB]..\\u[dD][c-fC-F]..|(u[dD][89a-fA-F][0-9a-fA-F]{2}))"
)
_TOKEN = re.compile(r'"((?:[^"\\]++|\\.)*+)(?:"|\\?\Z)|([][{}:,])', re.DOTALL)


async def read_body(receive: Receive, limit: int) -> tuple[bytes, bool]:
    """The body and True, or only its start and False if it is past the limit or never ends.

    The rest is read and dropped: a client that is cut off while it still sends sees an error
    instead of our denial, and runs the tool.
    """
    chunks, size = [], 0
    with suppress(TimeoutError):
        async with asyncio.timeout(UPLOAD_SECONDS):
            while (message := await receive())["type"] == "http.request":
                if size <= limit:
                    chunks.append(message.get("body", b""))
                size += len(message.get("body", b""))
                if not message.get("more_body"):
                    if size <= limit:
                        return b"".join(chunks), True
                    break
    return b"".join(chunks)[:PREFIX_LIMIT], False


def decode(body: bytes) -> dict[str, Any]:
    text = body.decode("utf-8-sig", errors="replace")
    if "\\ud" in text or "\\uD" in text:
        text = _LONE_SURROGATE.sub(lambda match: "\ufffd" if match[1] else match[0], text)
    try:
        data = _decode(text)
    except msgspec.MsgspecError as error:
        raise Malformed("it is not valid JSON") from error
    if not isinstance(data, dict):
        raise Malformed("it is not a JSON object")
    return data


def peek(body: bytes) -> dict[str, str]:
    """The top-level fields at the start of a body, which may be cut short or broken.

    One that is not text is empty. Nested keys are passed over, since a tool's input can name any
    event that it likes.
    """
    fields: dict[str, str] = {}
    depth, key, previous = 0, "", ""
    for match in _TOKEN.finditer(body[:PREFIX_LIMIT].decode(errors="replace")):
        text, mark = match.groups()
        if mark:
            depth += (mark in "[{") - (mark in "]}")
        elif depth == 1 and previous != ":":
            key = text
            fields.setdefault(key, "")
        elif depth == 1 and match.end() > match.end(1):  # its closing quote was reached
            fields[key] = text
        previous = mark or ""
    return fields


def session_in(body: bytes) -> str:
    fields = peek(body)
    return fields.get("session_id") or fields.get("sessionId") or fields.get("conversation_id", "")
