"""Finds what base64, hex or percent-encoding hides, and says where it stands in the text."""

import base64
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

import re2

#: Gives the start, the end and the kind of each find in plain text.
Search = Callable[[bytes], Iterable[tuple[int, int, str]]]


class Encoded(NamedTuple):
    start: int
    end: int
    kind: str
    #: What it decodes to.
    value: bytes


# Three ASCII characters in base64. Few words have four such in a row, so most text is not decoded.
_TRIPLE = rb"[CDI-Za-f][A-HQ-Xg-nw-z0-3][ABEFIJMNQRUVYZcdghklopstwx014589][\w+/-](?:\r?\n)?"
_BASE64 = re2.compile(rb"(?:%b){4,}(?:[CDI-Za-f][\w+/-]{1,2}={0,2})?" % _TRIPLE)
_HEX = re2.compile(rb"(?:[2-7][0-9a-fA-F]|0[9aAdD]){11,}")
_PERCENT = re2.compile(rb"%[0-7][0-9a-fA-F]")
_HINT = re2.compile(b"|".join(one.pattern for one in (_BASE64, _HEX, _PERCENT)))
_URL_SAFE = bytes.maketrans(b"-_", b"+/")


class _Encoding(NamedTuple):
    decode: Callable[[bytes], bytes]
    #: The smallest piece that can be decoded, and how many bytes it gives.
    unit: re.Pattern[bytes]
    size: int


_WORDS = {
    _BASE64: _Encoding(
        lambda run: base64.b64decode(run.translate(_URL_SAFE) + b"=="), re.compile(rb"\S{1,4}"), 3
    ),
    _HEX: _Encoding(lambda run: bytes.fromhex(run.decode()), re.compile(rb".."), 1),
}
_QUOTED = _Encoding(unquote_to_bytes, re.compile(rb"(?s)%[0-9a-fA-F]{2}|."), 1)


def may_be_encoded(data: bytes) -> bool:
    """False only when neither the text, nor any string in it if it is JSON, has encoded text."""
    return _HINT.search(data) is not None


def find_encoded(data: bytes, search: Search) -> Iterator[Encoded]:
    """Each covers only its own part of a word, so that an encoded command can still be read."""
    if not may_be_encoded(data):
        return
    yield from _in_words(data, search)
    if _PERCENT.search(data):
        plain = _QUOTED.decode(data)
        found = [*_in_plain(plain, search), *_in_words(plain, search)]
        yield from _placed(found, data, 0, _QUOTED)


def _in_plain(data: bytes, search: Search) -> list[Encoded]:
    return [Encoded(start, end, kind, data[start:end]) for start, end, kind in search(data)]


def _in_words(data: bytes, search: Search) -> Iterator[Encoded]:
    for pattern, encoding in _WORDS.items():
        for run in pattern.finditer(data):
            found = _in_plain(encoding.decode(run[0]), search)
            yield from _placed(found, run[0], run.start(), encoding)


def _placed(found: list[Encoded], text: bytes, at: int, encoding: _Encoding) -> Iterator[Encoded]:
    """Moves finds from the decoded text to the encoded one, which starts at `at`."""
    units = [unit.span() for unit in encoding.unit.finditer(text)] if found else []
    for one in found:
        first, last = units[one.start // encoding.size], units[(one.end - 1) // encoding.size]
        yield one._replace(start=at + first[0], end=at + last[1])
