"""What a hook's request says outside its body."""

import base64
from contextlib import suppress
from urllib.parse import parse_qs, unquote

Headers = dict[bytes, bytes]
_HEADERS = {name: f"hookgate-{name}".encode() for name in ("host", "workspace", "timeout")}


def token_in(headers: Headers) -> str:
    scheme, _, value = headers.get(b"authorization", b"").strip().partition(b" ")
    if scheme.lower() == b"basic":
        try:
            value = base64.b64decode(value).partition(b":")[2]
        except ValueError:
            return ""
    elif scheme.lower() != b"bearer":
        return ""
    return value.strip().decode("latin-1")


def option(name: str, headers: Headers, query: bytes) -> str:
    """From the header `Hookgate-NAME` or, as some agents send no headers, from the address."""
    if (sent := headers.get(_HEADERS[name])) is not None:
        return unquote(sent)
    return parse_qs(query.decode("latin-1")).get(name, [""])[0] if query else ""


def timeout_in(text: str) -> float | None:
    if text:
        with suppress(ValueError):
            if 0 < float(text) < 1e6:
                return float(text)
    return None
