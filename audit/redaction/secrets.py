"""Finds credentials in text. Every pattern runs on RE2, so none can backtrack."""

import sys
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from itertools import takewhile
from typing import Any, NamedTuple

import re2

from audit.redaction.encodings import Encoded, find_encoded
from audit.redaction.shapes import SHAPES
from audit.redaction.surroundings import HINTS, find_passwords


class Found(NamedTuple):
    start: int
    end: int
    kind: str


_SHAPES = {kind: re2.compile(one.replace(r"\b", "").encode()) for kind, one in SHAPES.items()}
_FREE = "|".join(shape for shape in SHAPES.values() if not shape.startswith(r"\b"))
_BOUND = "|".join(shape for shape in SHAPES.values() if shape.startswith(r"\b"))
_BOUND = _BOUND.replace(r"|\b", "|").removeprefix(r"\b")
# A word also starts after an escape or a colour code, although those end in a letter or digit.
_ANY_SHAPE = re2.compile(
    rf"({_FREE})|(?:\b|_|\\[nrt]|%[0-9A-F]{{2}}|\[[\d;]*[mK])({_BOUND})".encode()
)
# A key ends at its last line, or else where a command or a sentence starts.
_KEY_END = re2.compile(
    rb"(-----END [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----)"
    rb"""|[\s"']*(?:[;|&$`~(<]|\s[a-z]{2,12} +\S|\z)"""
)
_KEY_BLOCK = re2.compile(rb"(?s)-----BEGIN [A-Z0-9 ]*PRIVATE KEY.*?(?:-----END |\z)")
_KEY_LINE = re2.compile(rb"[A-Za-z0-9+/]{60,}=*|[A-Za-z0-9+/]{8,}=+\B")
# Looser than every pattern, and blind to JSON's escapes, so one pass clears most records. Without
# the counts its automaton stays small enough for RE2 to keep.
_LOOSE = re2.sub(r"\{[\d,]+\}", "{3,}", "|".join(list(SHAPES.values())[1:])).replace(r"\b", "")
_HINT = re2.compile("|".join(["PRIVATE KEY", _LOOSE, *HINTS]).encode())


def may_hold_secret(data: bytes) -> bool:
    """False only when neither the text, nor any string in it if it is JSON, holds a secret."""
    return _HINT.search(data) is not None


def find_shapes(data: bytes) -> Iterator[Found]:
    position = 0
    while match := _ANY_SHAPE.search(data, position):
        start, position = match.span(match.lastindex)
        text = data[start:position]
        kind = next(kind for kind, shape in _SHAPES.items() if shape.fullmatch(text))
        if kind == "private-key":
            ending = _KEY_END.search(data, position)
            position = ending.end() if ending[1] else ending.start()
        yield Found(start, position, kind)


@lru_cache(maxsize=1024)
def own_patterns(patterns: tuple[str, ...]) -> tuple[Any, ...]:
    """Compiles an organization's patterns. Raises `re2.error`."""
    options = re2.Options()
    options.log_errors = False
    return tuple(re2.compile(b"(?m)" + pattern.encode(), options) for pattern in patterns)


def _candidates(data: bytes, own: tuple[Any, ...], until: int) -> Iterator[Found]:
    if not own or may_hold_secret(data):  # without patterns, the caller has looked
        yield from takewhile(lambda found: found.start < until, find_shapes(data))
        # Code can stand between a key's lines, so those are also taken singly.
        for block in _KEY_BLOCK.finditer(data) if b"PRIVATE KEY" in data else ():
            for match in _KEY_LINE.finditer(data, *block.span()):
                yield Found(match.start(), match.end(), "private-key")
        yield from map(Found._make, find_passwords(data, until))
    yield from find_own(data, own)


def find_own(data: bytes, own: tuple[Any, ...]) -> Iterator[Found]:
    for pattern in own:
        for match in pattern.finditer(data):
            start, end = match.span(pattern.groupindex.get(b"secret", 0))
            if start < end:
                yield Found(start, end, "custom")


def find_secrets(data: bytes, own: tuple[Any, ...] = (), until: int = sys.maxsize) -> list[Found]:
    """Every credential that starts before `until`, in order. Finds that overlap are joined."""
    if not own and not may_hold_secret(data):
        return []
    return joined(item for item in _candidates(data, own, until) if item.start < until)


def find_encoded_secrets(data: bytes, own: tuple[Any, ...] = ()) -> Iterator[Encoded]:
    return find_encoded(data, partial(find_secrets, own=own))


def joined(found: Iterable[Found | Encoded]) -> list[Found]:
    spans: list[Found] = []
    for item in sorted(found, key=lambda item: item.start):
        if spans and item.start < spans[-1].end:
            spans[-1] = spans[-1]._replace(end=max(item.end, spans[-1].end))
        else:
            spans.append(Found(item.start, item.end, item.kind))
    return spans


def mask(kind: str) -> bytes:
    return f"[redacted:{kind}]".encode()


def mask_secrets(text: str, patterns: tuple[str, ...] = ()) -> str:
    """`patterns` are an organization's own."""
    data, own = text.encode(errors="replace"), own_patterns(patterns)
    found = joined([*find_secrets(data, own), *find_encoded_secrets(data, own)])
    for start, end, kind in reversed(found):
        data = data[:start] + mask(kind) + data[end:]
    return data.decode(errors="replace")
