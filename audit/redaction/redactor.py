"""Makes what an agent sent safe to keep: secrets out first, then cut to size."""

import hmac
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

import msgspec
from django.utils.crypto import salted_hmac

from audit.ingest.entries import SecretNote
from audit.redaction.certainty import AROUND, is_real_password
from audit.redaction.encodings import may_be_encoded
from audit.redaction.personal import mask_personal, may_be_personal
from audit.redaction.secrets import (
    Found,
    find_encoded_secrets,
    find_own,
    find_secrets,
    find_shapes,
    joined,
    mask,
    may_hold_secret,
    own_patterns,
)
from audit.redaction.shapes import SHAPES
from audit.redaction.surroundings import is_secret_field

#: Bytes kept of each part of a record, such as a tool's input or its output.
PART_LIMIT = 32 * 1024
#: Bytes kept of a string when the part's allowance is spent, so that a path still shows.
STRING_FLOOR = 256
#: Values kept of each part, and levels of nesting.
VALUE_LIMIT, DEPTH_LIMIT = 1000, 24
#: Text is searched this far past a cut, so that a secret lying across it is still recognised.
_MARGIN = 8 * 1024
_LONGEST_PERSONAL = 320
NOTE_LIMIT = 50
#: In what is cut off, this many finds are looked at, and this much text is searched for passwords.
_DROPPED_FINDS, _DROPPED_TEXT = 2000, 256 * 1024
#: How many of the arguments before one can say that it is a secret.
_ARGUMENTS = 4
#: With more brackets than this, data could be nested too deeply for its readers.
_BRACKETS = 200
_HOST = re.compile(rb"\w+://.*|[a-z0-9.-]+\.[a-z]{2,6}")


@lru_cache(maxsize=4096)
def _keyed(org_id: str) -> hmac.HMAC:
    """Copying one takes a fraction of the time of setting one up."""
    key = salted_hmac("audit.fingerprint", org_id, algorithm="sha256").digest()
    return hmac.new(key, digestmod="sha256")


def fingerprint(org_id: str, data: bytes) -> str:
    """Tells equal data apart within one organization, and is useless without the secret key."""
    keyed = _keyed(org_id).copy()
    keyed.update(data)
    return keyed.hexdigest()[:32]


class Redactor:
    """Redacts the parts of one record.

    A value found in one part is also taken out of later ones, where it may stand with nothing
    around it to give it away: in a list of arguments, say, or echoed in the output.
    """

    def __init__(
        self, org_id: str, patterns: tuple[str, ...] = (), personal: tuple[str, ...] = ()
    ) -> None:
        self.org_id = org_id
        #: The kinds of personal data that are taken out too. They are no secrets, and get no note.
        self.personal = personal
        self._own = own_patterns(patterns)
        #: For each part that was cut, its whole size and a keyed hash of it.
        self.clipped: dict[str, dict[str, int | str]] = {}
        self._notes: dict[SecretNote, None] = {}
        self._known: dict[bytes, str] = {}
        self._searched: dict[bytes, tuple[int, list[Found]]] = {}
        self._part = ""
        self._bytes_left = self._values_left = 0
        self._cut = False

    @property
    def notes(self) -> list[SecretNote]:
        return list(self._notes)

    def part(self, name: str, value: Any) -> Any:
        """Redact and clip JSON data that the agent sent, noting each secret under `name`."""
        data = msgspec.json.encode(value)
        known, kept = len(self._known), self._clean(name, value, data)
        if len(self._known) > known:  # it may stand earlier too, where nothing gave it away
            kept = self._clean(name, value, data)
        if self._cut:
            self.clipped[name] = {"size": len(data), "hash": fingerprint(self.org_id, data)}
            self._note_dropped(value, data)
        return kept

    def _note_dropped(self, value: Any, data: bytes) -> None:
        """What is dropped needs no redacting, but findings and look-ups need its credentials."""
        for found in islice(find_shapes(data), _DROPPED_FINDS):
            self._note(found.kind, data[found.start : found.end])
        left = _DROPPED_TEXT
        for text in islice(_strings(value), VALUE_LIMIT):
            if not STRING_FLOOR < len(text) <= left:
                continue
            left, one = left - len(text), text.encode()
            for start, end, kind in self.find(one)[:_DROPPED_FINDS]:
                secret, before = one[start:end], one[max(start - AROUND, 0) : start]
                if kind == "custom" or is_real_password(secret, before, one[end : end + AROUND]):
                    self._note(kind, secret)

    def derived(self, value: Any) -> Any:
        """Redact and clip JSON data that was worked out from the parts."""
        return self._clean("", value, msgspec.json.encode(value))

    def clears(self, value: Any) -> bool:
        """Whether all of this can be kept as it is, and so each part of it."""
        return self._is_clear(value, msgspec.json.encode(value))

    def find(self, data: bytes) -> list[Found]:
        """The secrets in a text. A part that holds the same text is not searched again."""
        return self._find(data, b"", len(data))

    def find_own(self, data: bytes) -> Iterator[Found]:
        return find_own(data, self._own)

    def may_hold_secret(self, value: Any) -> bool:
        return may_hold_secret(msgspec.json.encode(value)) or self._may_hold_own(value)

    def _is_clear(self, value: Any, data: bytes) -> bool:
        small = len(data) <= PART_LIMIT and data.count(b"[") + data.count(b"{") <= _BRACKETS
        if self.personal and may_be_personal(data):
            return False
        if not small or self._known:
            return False
        return not (may_hold_secret(data) or may_be_encoded(data) or self._may_hold_own(value))

    def _clean(self, part: str, value: Any, data: bytes) -> Any:
        self._part, self._cut = part, False
        if self._is_clear(value, data):
            return value
        self._bytes_left, self._values_left = PART_LIMIT, VALUE_LIMIT
        return self._walk(value, "", 0)

    def _may_hold_own(self, value: Any) -> bool:
        """An organization's pattern is written for plain text, and could miss it in JSON."""
        if not self._own:
            return False
        text = "\n".join(_strings(value)).encode()
        return any(pattern.search(text) for pattern in self._own)

    def _walk(self, value: Any, field: str, depth: int, before: str = "") -> Any:
        self._values_left -= 1
        if isinstance(value, str):
            return self._string(value, field, before)
        if type(value) is int and is_secret_field(field, str(value)):
            return self._string(str(value), field)
        if type(value) is int and self.personal:
            masked = mask_personal(b"%d" % value, self.personal)
            return masked.decode() if b"[" in masked else value
        if not isinstance(value, dict | list | tuple):
            return value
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
            label, before = name, ""
            if isinstance(value, dict) and name.lower() == "value":
                label = str(value.get("name") or value.get("key") or field)[:200]
            elif not name:
                # In a list of arguments, the program and the words before say what this one is.
                last = kept[-1][1] if kept else ""
                label = last if _is_word(last) and last.startswith("--") else field
                if self._part and _is_word(last) and _is_word(program := kept[0][1]):
                    words = [word for _, word in kept[1:][-_ARGUMENTS:] if _is_word(word)]
                    before = " ".join([program, *words, ""])
            name = name and self._string(name, "")
            kept.append((name, self._walk(item, label, depth + 1, before)))
        return dict(kept) if isinstance(value, dict) else [item for _, item in kept]

    def _string(self, text: str, field: str, before: str = "") -> str:
        allowed = max(self._bytes_left, STRING_FLOOR)
        window = text[: allowed + _MARGIN]
        data = window.encode()
        found = self._find(data, before.encode(), allowed)
        if data in self._known and _distinctive(data) and not self._may_run(data, b""):
            found = [Found(0, len(data), self._known[data])]
        elif is_secret_field(field, window):
            found = [Found(0, len(data), found[0].kind if found else "password")]

        for start, end, kind in found:
            self._note(kind, data[start:end])
        pieces, position = [], 0
        for start, end, kind in self._with_encoded(found, data, allowed):
            pieces += [data[position:start], mask(kind)]
            position = end
        stop = self._end_of_known(data, max(allowed, position))
        kept = b"".join([*pieces, data[position:stop]])
        for secret, kind in self._known.items():
            if secret in kept and _distinctive(secret):
                kept, *rest = kept.split(secret)
                for piece in rest:
                    kept += (secret if self._may_run(secret, kept) else mask(kind)) + piece
        if self.personal:
            kept = mask_personal(kept, self.personal, beyond=data[stop : stop + _LONGEST_PERSONAL])
        self._bytes_left -= len(kept)
        if stop < len(data) or len(window) < len(text):
            self._cut = True
            kept += "… [clipped]".encode()
        return kept.decode(errors="ignore")

    def _with_encoded(self, plain: list[Found], data: bytes, until: int) -> list[Found]:
        """An encoded secret is noted by its value, so that a look-up finds where it was sent."""
        encoded = [one for one in find_encoded_secrets(data, self._own) if one.start < until]
        for one in encoded[: 4 * NOTE_LIMIT]:
            is_new = not any(start < one.end and one.start < end for start, end, _ in plain)
            if is_new or one.kind in SHAPES:
                self._note(one.kind, one.value)
        return joined([*plain, *encoded]) if encoded else plain

    def _find(self, data: bytes, before: bytes, until: int) -> list[Found]:
        """A record repeats its texts, so each is searched once."""
        text, shift = before + data, len(before)
        if text not in self._searched or self._searched[text][0] < min(until, len(data)):
            self._searched[text] = until, find_secrets(text, self._own, shift + until)
        return [
            Found(max(start - shift, 0), end - shift, kind)
            for start, end, kind in self._searched[text][1]
            if shift < end and start < shift + until
        ]

    def _may_run(self, secret: bytes, before: bytes) -> bool:
        """Calling a command a password must not hide it where it is run."""
        starts = before[-80:].rstrip(b" \t")[-1:] in b";&|(`\n"
        return starts and b" " in secret and self._part != "output"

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
        if not self._part or len(self._notes) >= NOTE_LIMIT:
            return
        # A token within a wider find, such as a cookie, is noted as it would be looked up.
        tokens = () if kind == "custom" else islice(find_shapes(secret), 10)
        for start, end, name in list(tokens) or [Found(0, len(secret), kind)]:
            note = SecretNote(name, fingerprint(self.org_id, secret[start:end]), self._part)
            self._notes[note] = None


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


def _is_word(word: object) -> bool:
    return isinstance(word, str) and re.fullmatch(r"[\w./:-]{1,100}", word, re.ASCII) is not None


def _distinctive(secret: bytes) -> bool:
    """Whether a value can be struck out anywhere. A password like `postgres`, or a host, cannot."""
    plain = len(secret) < 12 and secret.isalpha() and secret[1:].islower()
    return len(secret) >= 6 and not plain and not _HOST.fullmatch(secret)
