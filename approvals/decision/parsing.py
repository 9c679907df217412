"""From a hook's body to its event, or to as much as can be made out of one that is refused."""

import re
from itertools import islice
from typing import Any

import msgspec

from approvals.clients import Client, sender
from approvals.clients.events import Event, Malformed

DEPTH_LIMIT = 200
#: Two bytes of JSON can take seventy as an object, so the size of a body is not limit enough.
VALUE_LIMIT = 1_000_000
#: How many bytes, and how many strings and brackets, are searched for a refused body's event.
PEEK_BYTES, PEEK_LIMIT = 64 * 1024, 2000

_TOO_DEEP = f"it is nested more than {DEPTH_LIMIT} levels deep"
_NESTING = frozenset({dict, list})
_decode = msgspec.json.Decoder().decode
# JavaScript writes half a surrogate pair when it cuts a string, and no database can store one.
_LONE_SURROGATE = re.compile(
    r"\\(?:\\|u[dD][89abAB]..\\u[dD][c-fC-F]..|(u[dD][89a-fA-F][0-9a-fA-F]{2}))"
)
_NOT_SEPARATORS = bytes(set(range(256)) - set(b'[{,"'))
_TOKEN = re.compile(r'"((?>[^"\\]++|\\.)*+)(?:"|\\?\Z)|([][{}:,])', re.DOTALL)


def read_event(route: Client, body: bytes, workspace: str = "") -> tuple[Event, Client]:
    """The event, and the client that really sent it to this route."""
    try:
        data = decode(body)
        client = sender(route, data)
        event = client.read(data)
    except RecursionError as error:
        raise Malformed("it is nested too deeply") from error
    event.workspace = event.workspace or workspace
    return event, client


def decode(body: bytes) -> dict[str, Any]:
    if len(body) > VALUE_LIMIT and _has_too_many_values(body):
        raise Malformed(f"it holds more than {VALUE_LIMIT:,} values")
    try:
        try:
            data = _decode(body)
        except ValueError:
            data = _decode(_mended(body))
    except msgspec.MsgspecError as error:
        raise Malformed("it is not valid JSON") from error
    except RecursionError as error:
        raise Malformed(_TOO_DEEP) from error
    if not isinstance(data, dict):
        raise Malformed("it is not a JSON object")
    if body.count(b"{") + body.count(b"[") > DEPTH_LIMIT and _is_too_deep(data):
        raise Malformed(_TOO_DEEP)
    return data


def _mended(body: bytes) -> str:
    text = body.decode(errors="replace").lstrip("\ufeff \t\r\n")  # each pipe may add a mark
    if "\\ud" in text or "\\uD" in text:
        text = _LONE_SURROGATE.sub(lambda match: "\ufffd" if match[1] else match[0], text)
    return text


def _has_too_many_values(body: bytes) -> bool:
    """Counts the commas and opening brackets outside strings, without building anything."""
    if len(body.translate(None, _NOT_SEPARATORS)) <= VALUE_LIMIT:
        return False
    marks = body.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_SEPARATORS)
    if marks.count(b'"') > 4 * VALUE_LIMIT:  # a value has at most a key and a text
        return True
    return sum(map(len, marks.split(b'"')[::2])) > VALUE_LIMIT


def _is_too_deep(data: dict[str, Any]) -> bool:
    level: list[Any] = [data]
    for _ in range(DEPTH_LIMIT):
        level = [
            inner
            for outer in level
            for inner in (outer.values() if type(outer) is dict else outer)
            if type(inner) in _NESTING
        ]
        if not level:
            return False
    return True


def peek(body: bytes) -> dict[str, str]:
    """The top-level fields at the start of a body, which may be cut short or broken.

    One that is not text is empty. Nested keys are passed over, since a tool's input can name any
    event that it likes.
    """
    fields: dict[str, str] = {}
    depth, key, previous = 0, "", ""
    for match in islice(_TOKEN.finditer(body[:PEEK_BYTES].decode(errors="replace")), PEEK_LIMIT):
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


def session_in(fields: dict[str, str]) -> str:
    keys = ("session_id", "sessionId", "conversation_id", "taskId", "trajectory_id")
    return next(filter(None, map(fields.get, keys)), "")
