"""Tool inputs that arrive as JSON text, whole or cut short."""

import json
import re
from typing import Any

_MARKER = " [truncated]"
# Grok cuts at 128 KiB. Text far longer than that is not worth a walk token by token.
_LONGEST_RECOVERY = 1 << 20
_TOKEN = re.compile(r'"(?>[^"\\]++|\\u[0-9a-fA-F]{4}|\\[^u])*+(")?|[\[\]{},:]')
_CLOSERS = {"{": "}", "[": "]"}


def decode(text: str, truncated: bool) -> tuple[Any, str | None]:
    """What the text stands for, and the field in which it was cut.

    The field is None for whole text, and empty for text that was cut outside any string.
    Text that is not JSON, such as a bare patch, stands for itself.
    """
    if truncated:
        text = text.removesuffix(_MARKER)
    start = text[:64].lstrip()
    if not (re.match(r'\{\s*["}]|\[\s*"', start) or (truncated and start[:1] == '"')):
        return text, "" if truncated else None
    try:
        return _load(text), "" if truncated else None
    except (ValueError, RecursionError):
        if not truncated and not text.endswith(_MARKER) and start[0] == "[":
            return text, None  # a shell test, such as `[ "$a" = b ]`
    closed, field = _close(text.removesuffix(_MARKER)[:_LONGEST_RECOVERY])
    try:
        return _load(closed, strict=False), field
    except (ValueError, RecursionError):
        return None, ""


def _load(text: str, strict: bool = True) -> Any:
    """Parse JSON. Half a surrogate pair, which a cut can leave, becomes `?` so it can be stored."""
    value = json.loads(text, strict=strict)
    if "\\ud" in text or "\\uD" in text:
        return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    return value


def _close(text: str) -> tuple[str, str]:
    """Drop what cannot be finished, and close the string and brackets that are left open."""
    closers: list[str] = []
    end, field, previous = 0, "", ""
    for token in _TOKEN.finditer(text):
        mark = text[token.start()]
        if mark in _CLOSERS:
            closers.append(_CLOSERS[mark])
            end = token.end()
        elif mark in "]}":
            del closers[-1:]
            end = token.end()
        elif mark == ",":
            end = token.start()
        elif mark == '"':
            is_key = closers[-1:] == ["}"] and previous != ":"
            if not token[1]:
                if is_key:
                    break
                return text[: token.end()] + '"' + "".join(reversed(closers)), field
            if is_key:
                field = token[0][1:-1]
            else:
                end = token.end()
        previous = mark
    return text[:end] + "".join(reversed(closers)), ""
