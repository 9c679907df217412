"""Puts masks in the place of sure secrets in a tool's result, and changes nothing else."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any

import re2

from audit.redaction import certainty
from audit.redaction.certainty import AROUND
from audit.redaction.redactor import Redactor, fingerprint
from audit.redaction.secrets import Found, find_shapes
from audit.redaction.shapes import SHAPES
from audit.redaction.surroundings import is_secret_field

#: Without its brackets, which a shell command may have escaped.
_MASK = re2.compile(rb"masked:([\w-]+):([0-9a-f]{6})([0-9a-f]{4})\b")
_BY_SURROUNDINGS = ("password", "url-password", "auth-header")
#: Fields in which agents and MCP servers put an image or a document, as base64.
_MEDIA_FIELDS = ("base64", "data", "blob")
_MEDIA = re2.compile(rb"(?:data:[\w/+.-]+;base64,)?[A-Za-z0-9+/]{1000}[A-Za-z0-9+/]*=*")
#: Long text is searched for passwords in pieces of about this size, so that it can be stopped.
_PIECE = 256 * 1024
#: How many passwords are also looked for where nothing gives them away.
_ECHOES = 50
#: What a find costs, in steps of about a microsecond. A step searches `_BYTES` bytes.
_FIND, _BYTES = 20, 256


def issued_masks(org_id: str, data: bytes) -> Iterator[tuple[int, int]]:
    """Where the masks are that this organization's results were given. No example is one."""
    for match in _MASK.finditer(data):
        if _check(org_id, match[1].decode(), match[2].decode()) == match[3].decode():
            yield match.span()


def _check(org_id: str, kind: str, name: str) -> str:
    return fingerprint(org_id, f"mask {kind} {name}".encode())[:4]


class Masker:
    """Masks one result. `pay` is given each piece of work first, and says whether to go on."""

    def __init__(
        self, redactor: Redactor, in_fixture: Callable[[], bool], pay: Callable[[int], bool]
    ) -> None:
        self._redactor, self._is_fixture, self._pay = redactor, in_fixture, pay
        #: The kind of each secret that was masked, by its fingerprint.
        self.secrets: dict[str, str] = {}
        #: The fingerprints of wider finds around them, under which the trail may note them.
        self.wider: set[str] = set()
        self._masks: dict[bytes, bytes] = {}
        self._echoes: dict[bytes, None] = {}

    @cached_property
    def _in_fixture(self) -> bool:
        return self._is_fixture()

    @property
    def kinds(self) -> str:
        counts = Counter(self.secrets.values())
        return ", ".join(kind if n == 1 else f"{kind} ({n})" for kind, n in counts.items())

    def masked(self, value: Any) -> Any:
        value = _rewritten(value, "", self._text)
        return _rewritten(value, "", self._without_echoes) if self._echoes else value

    def _text(self, text: str, field: str) -> str:
        data = text.encode()
        if not data or (field in _MEDIA_FIELDS and _MEDIA.fullmatch(data)):
            return text
        found = sorted(self._sure(data, field), key=lambda one: (one.start, -one.end))
        pieces, position = [], 0
        for start, end, kind in found:
            if start >= position:
                pieces += [data[position:start], self._mask(kind, data[start:end])]
            position = max(position, end)
        return b"".join([*pieces, data[position:]]).decode(errors="replace") if found else text

    def _sure(self, data: bytes, field: str) -> Iterator[Found]:
        if not self._pay(1 + len(data) // _BYTES):
            return
        # The record needs this search of a short text anyway, and it clears nearly all of them.
        hinted = len(data) > _PIECE or bool(self._redactor.find(data))
        shapes = list(self._shapes(data)) if hinted else []
        yield from shapes
        for found in self._redactor.find_own(data) if hinted else ():
            if not self._pay(_FIND):
                return
            yield found
        candidates: Iterable[Found] = self._by_surroundings(data) if hinted else ()
        if field and len(data) <= 4096 and is_secret_field(field, data.decode()):
            candidates = [Found(0, len(data), "password")]
        starts = {found.start for found in shapes}
        for start, end, kind in candidates:
            value = data[start:end]
            before = data[max(start - AROUND, 0) : start] if start else f'"{field}": '.encode()
            inside = [start + one.start for one in find_shapes(value)]
            if inside or kind == "private-key":
                if not starts.isdisjoint([start, *inside]):
                    self.wider.add(fingerprint(self._redactor.org_id, value))
            elif (
                kind in _BY_SURROUNDINGS
                and not self._in_fixture
                and certainty.is_real_password(value, before, data[end : end + AROUND])
            ):
                if len(self._echoes) < _ECHOES:
                    self._echoes[value] = None
                yield Found(start, end, kind)

    def _shapes(self, data: bytes) -> Iterator[Found]:
        for start, end, kind in find_shapes(data):
            if not self._pay(_FIND):
                return
            if kind == "private-key":
                yield from () if self._in_fixture else self._key(data, start, end)
            elif data[start:end] in self._masks or certainty.is_real_shape(
                kind, data[start:end], data[max(start - AROUND, 0) : start], self._in_fixture
            ):
                yield Found(start, end, kind)

    def _key(self, data: bytes, start: int, end: int) -> Iterator[Found]:
        """Its lines may be masked one by one, and are still one secret."""
        mask = b""
        for first, last in certainty.key_spans(data, start, end):
            mask = mask or self._mask("private-key", data[start:end])
            self._masks[data[first:last]] = mask
            yield Found(first, last, "private-key")

    def _by_surroundings(self, data: bytes) -> Iterator[Found]:
        offset = 0
        while offset < len(data) and self._pay(min(len(data), _PIECE) // _BYTES):
            stop = data.find(b"\n", offset + _PIECE) + 1 or len(data)
            for start, end, kind in self._redactor.find(data[offset:stop]):
                if not self._pay(_FIND):
                    return
                if kind in _BY_SURROUNDINGS or kind in SHAPES:
                    yield Found(offset + start, offset + end, kind)
            offset = stop

    def _mask(self, kind: str, secret: bytes) -> bytes:
        if secret not in self._masks:
            org_id = self._redactor.org_id
            whole = fingerprint(org_id, secret)
            self.secrets[whole], name = kind, whole[:6]
            self._masks[secret] = f"[masked:{kind}:{name}{_check(org_id, kind, name)}]".encode()
        return self._masks[secret]

    def _without_echoes(self, text: str, field: str) -> str:
        if field in _MEDIA_FIELDS and _MEDIA.fullmatch(text.encode()):
            return text
        for secret in sorted(self._echoes, key=len, reverse=True):
            if secret in self._masks:
                text = text.replace(secret.decode(), self._masks[secret].decode())
        return text


def _rewritten(value: Any, field: str, rewrite: Callable[[str, str], str]) -> Any:
    """JSON data with each string rewritten, which is given with the name of its field."""
    if isinstance(value, str):
        return rewrite(value, field)
    if isinstance(value, list):
        return [_rewritten(item, field, rewrite) for item in value]
    if not isinstance(value, dict):
        return value
    label = str(value.get("name") or value.get("key") or field)[:200]
    return {
        rewrite(name, "") if len(name) > 15 else name: _rewritten(
            item, label if name.lower() == "value" else name[:200], rewrite
        )
        for name, item in value.items()
    }
