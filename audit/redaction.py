"""Makes what an agent sent safe to keep: secrets out first, then cut to size."""

import hmac
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

import msgspec
from django.utils.crypto import salted_hmac

from audit.entries import SecretNote
from audit.secrets import (
    Found,
    find_secrets,
    find_shapes,
    is_secret_field,
    mask,
    may_hold_secret,
    own_patterns,
)

#: Bytes kept of each part of a record, such as a tool's input or its output.
PART_LIMIT = 32 * 1024
#: Bytes kept of a string when the part's allowance is spent, so that a path still shows.
STRING_FLOOR = 256
#: Values kept of each part, and levels of nesting.
VALUE_LIMIT, DEPTH_LIMIT = 1000, 24
#: Text is searched this far past a cut, so that a secret lying across it is still recognised.
_MARGIN = 8 * 1024
NOTE_LIMIT = 50


@lru_cache(maxsize=4096)
def _key(org_id: str) -> bytes:
    return salted_hmac("audit.fingerprint", org_id, algorithm="sha256").digest()


def fingerprint(org_id: str, data: bytes) -> str:
    """Tells equal data apart within one organization, and is useless without the secret key."""
    return hmac.digest(_key(org_id), data, "sha256")[:16].hex()


class Redactor:
    """Redacts the parts of one record.

    A value found in one part is also taken out of later ones, where it may stand with nothing
    around it to give it away: in a list of arguments, say, or echoed in the output.
    """

    def __init__(self, org_id: str, patterns: tuple[str, ...] = ()) -> None:
        self.org_id = org_id
        self._own = own_patterns(patterns)
        #: For each part that was cut, its whole size and a keyed hash of it.
        self.clipped: dict[str, dict[str, int | str]] = {}
        self._notes: dict[SecretNote, None] = {}
        self._known: dict[bytes, str] = {}
        self._part = ""
        self._bytes_left = self._values_left = 0
        self._cut = False

    @property
    def notes(self) -> list[SecretNote]:
        return list(self._notes)

    def part(self, name: str, value: Any) -> Any:
        """Redact and clip JSON data that the agent sent, noting each secret under `name`."""
        data = msgspec.json.encode(value)
        value = self._clean(name, value, data)
        if self._cut:
            self.clipped[name] = {"size": len(data), "hash": fingerprint(self.org_id, data)}
            # What is dropped needs no redacting, but a credential in it is still worth a finding.
            data = data.replace(b"\\n", b"\n").replace(b"\\t", b"\t")
            for found in islice(find_shapes(data), NOTE_LIMIT):
                self._note(found.kind, data[found.start : found.end])
        return value

    def derived(self, value: Any) -> Any:
        """Redact and clip JSON data that was worked out from the parts."""
        return self._clean("", value, msgspec.json.encode(value))

    def _clean(self, part: str, value: Any, data: bytes) -> Any:
        self._part, self._cut = part, False
        if len(data) <= PART_LIMIT and not (
            self._known or may_hold_secret(data) or self._may_hold_own(value)
        ):
            return value
        known = len(self._known)
        cleaned = self._walk_whole(value)
        if len(self._known) > known and not isinstance(value, str):
            cleaned = self._walk_whole(value)  # a field can repeat what a later one gives away
        return cleaned

    def _may_hold_own(self, value: Any) -> bool:
        """An organization's pattern is written for plain text, and could miss it in JSON."""
        if not self._own:
            return False
        text = "\n".join(_strings(value)).encode()
        return any(pattern.search(text) for pattern in self._own)

    def _walk_whole(self, value: Any) -> Any:
        self._bytes_left, self._values_left = PART_LIMIT, VALUE_LIMIT
        return self._walk(value, "", 0)

    def _walk(self, value: Any, field: str, depth: int) -> Any:
        self._values_left -= 1
        if isinstance(value, str):
            return self._string(value, field)
        if not isinstance(value, dict | list | tuple):
            hidden = type(value) is int and is_secret_field(field, str(value))
            return self._string(str(value), field) if hidden else value
        if depth >= DEPTH_LIMIT:
            self._cut = True
            return "[clipped]"
        kept: list[tuple[str, Any]] = []
        pairs = value.items() if isinstance(value, dict) else (("", item) for item in value)
        for name, item in pairs:
            if self._values_left <= 0 or self._bytes_left < -PART_LIMIT:
                self._cut = True
                kept.append(("…", "[clipped]"))
                break
            # In a list of arguments, a flag names the value after it.
            label = name or (_flag(kept[-1][1]) if kept else "") or field
            if name == "value" and isinstance(value, dict):  # {"name": "DB_PASSWORD", "value": …}
                label = str(value.get("name") or value.get("key") or field)[:200]
            kept.append((name and self._string(name, ""), self._walk(item, label, depth + 1)))
        return dict(kept) if isinstance(value, dict) else [item for _, item in kept]

    def _string(self, text: str, field: str) -> str:
        allowed = max(self._bytes_left, STRING_FLOOR)
        window = text[: allowed + _MARGIN]
        data = window.encode()
        found = find_secrets(data, self._own)
        if data in self._known:
            found = [Found(0, len(data), self._known[data])]
        elif is_secret_field(field, window):
            found = [Found(0, len(data), found[0].kind if found else "password")]

        pieces, position = [], 0
        for start, end, kind in found:
            if start >= allowed:
                break
            self._note(kind, data[start:end])
            pieces += [data[position:start], mask(kind)]
            position = end
        stop = self._end_of_known(data, max(allowed, position))
        kept = b"".join([*pieces, data[position:stop]])
        for secret, kind in self._known.items():
            if _distinctive(secret):
                kept = kept.replace(secret, mask(kind))
        self._bytes_left -= len(kept)
        if stop < len(data) or len(window) < len(text):
            self._cut = True
            kept += "… [clipped]".encode()
        return kept.decode(errors="ignore")

    def _end_of_known(self, data: bytes, cut: int) -> int:
        """Move a cut past a known secret that it would split."""
        for secret in self._known if cut < len(data) else ():
            start = data.find(secret, max(cut - len(secret) + 1, 0), cut + len(secret) - 1)
            if start >= 0:
                return start + len(secret)
        return cut

    def _note(self, kind: str, secret: bytes) -> None:
        if len(self._known) < 4 * NOTE_LIMIT:
            self._known.setdefault(secret, kind)
        if self._part and len(self._notes) < NOTE_LIMIT:
            self._notes[SecretNote(kind, fingerprint(self.org_id, secret), self._part)] = None


def _strings(value: Any) -> Iterator[str]:
    waiting = [value]
    while waiting:
        item = waiting.pop()
        if isinstance(item, str):
            yield item
        elif isinstance(item, dict):
            waiting += [*item, *item.values()]
        elif isinstance(item, list | tuple):
            waiting += item


def _flag(word: object) -> str:
    return word if isinstance(word, str) and word.startswith("--") and "=" not in word else ""


def _distinctive(secret: bytes) -> bool:
    """Whether a value can be struck out anywhere. A password like `postgres` cannot."""
    return len(secret) >= 16 or (len(secret) >= 6 and not secret.isalpha())
