"""Searches what a call sends, as it stands and decoded."""

import base64
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from urllib.parse import unquote_to_bytes

from policies.engine.calls import Call
from policies.engine.effects import Content, Disclosure, Effects
from policies.engine.outbound.credentials import BY_SURROUNDINGS, is_credential
from policies.engine.outbound.texts import Sending, may_send, sendings, writings

Span = tuple[int, int, str]
#: Given text, the kinds sought, the organization's own patterns, and what to call for each
#: candidate. Gives the start, the end and the kind of each find, such as `card` or `npm-token`.
Detector = Callable[[bytes, Collection[str], tuple[str, ...], Callable[[], object]], Iterable[Span]]
#: Among the kinds sought, it says that text written to files is searched too.
IN_FILES = "in files"

_PERSONAL = (Content.CARD, Content.SSN, Content.IBAN, Content.EMAIL)
_MARK = re.compile(rb"\[redacted:([\w-]{1,40})\]")
#: The mask of a webhook's address takes its host too, which is no secret and says where it goes.
_WEBHOOKS = {
    "slack-webhook": "hooks.slack.com/",
    "discord-webhook": "discord.com/",
    "teams-webhook": "webhook.office.com/",
}
_STAND_IN = re.compile(
    rf"(?:{'|'.join(map(re.escape, _WEBHOOKS.values()))})?REDACTED__(\w{{1,40}}?)__".encode()
)
_ENCODED = re.compile(rb"(?<![\w+/-])[\w+/-]{16,8192}+(?![\w+/-])")
_PIECE = re.compile(rb"[\w+-]{16,}")
_HEX = re.compile(rb"(?:[2-7][0-9a-fA-F]|0[aA])+")
_READABLE = re.compile(rb"[\t\n\r -~]{11,}")
_URL_SAFE = bytes.maketrans(b"-_", b"+/")
_SHORTEST, _AROUND = 6, 400
#: In the meter's units: a text, each of its bytes for each kind, and a candidate.
_TEXT, _BYTE, _CANDIDATE = 500, 3, 2000


def stand_in(kind: str, real: bool = True) -> str:
    """A plain word to keep in a secret's place in a script. It tells the kind, if that is sure."""
    sure = real and kind not in BY_SURROUNDINGS
    return _WEBHOOKS.get(kind, "") + (
        f"REDACTED__{kind.replace('-', '_')}__" if sure else "REDACTED"
    )


def disclosures_of(
    call: Call,
    effects: Effects,
    sought: Collection[str],
    detector: Detector,
    spend: Callable[[int], None],
) -> list[Disclosure]:
    found: list[Disclosure] = []
    if IN_FILES not in sought and not may_send(effects):
        return found
    written = writings(effects) if IN_FILES in sought else ()
    for sending in chain(sendings(call, effects, spend), written):
        search = _Search(call, sending, sought, detector, spend)
        command = sending.command
        for kind, credential, to in dict.fromkeys(search.finds()):
            content = Content(kind) if kind in _PERSONAL else Content.SECRET
            hosts = tuple(sending.hosts)
            if content in sought or kind in sought:
                found.append(
                    Disclosure(content, kind, to, hosts, credential, sending.path, command)
                )
    return found


class _Search:
    def __init__(
        self,
        call: Call,
        sending: Sending,
        sought: Collection[str],
        detector: Detector,
        spend: Callable[[int], None],
    ) -> None:
        self._call, self._sending, self._sought = call, sending, sought
        self._detector, self._spend = detector, spend

    def finds(self) -> Iterator[tuple[str, bool, str]]:
        """The kind of each, whether it is a credential, and where it goes."""
        sending, remotes = self._sending, self._call.history.repos
        for name, text in sending.texts:
            for data, (start, end, kind) in self._spans(text) if len(text) >= _SHORTEST else ():
                before, rest, value = (
                    part.decode(errors="replace")
                    for part in (
                        data[max(start - _AROUND, 0) : start],
                        data[start : start + _AROUND],
                        data[start:end],
                    )
                )
                credential = kind not in _PERSONAL and is_credential(
                    kind, sending, name, before, rest, remotes
                )
                # A host's name can be what carries it, and must then not be repeated.
                host = next(iter(sending.hosts), "")
                shown = host and len(host) < 50 and value.lower()[:12] not in host
                yield kind, credential, host if shown else sending.by

    def _spans(self, text: str) -> Iterator[tuple[bytes, Span]]:
        data = text.encode(errors="replace")
        yield from ((data, span) for span in chain(self._detect(data), self._marks(data)))
        if b"%" in data and (unquoted := unquote_to_bytes(data)) != data:
            data = unquoted
            yield from ((data, span) for span in self._detect(data))
        for start, end, decoded in self._decoded(data):
            yield from ((data, (start, end, kind)) for *_, kind in self._detect(decoded))

    def _detect(self, data: bytes) -> Iterable[Span]:
        patterns = self._call.secret_patterns
        self._spend(_TEXT + _BYTE * len(data) * len(self._sought) + len(data) * len(patterns) // 16)
        return self._detector(data, self._sought, patterns, lambda: self._spend(_CANDIDATE))

    def _marks(self, data: bytes) -> Iterator[Span]:
        """The trail, and the scripts that a session remembers, have marks where values stood."""
        marks = _MARK.finditer(data) if self._call.redacted else ()
        stand_ins = _STAND_IN.finditer(data) if self._call.history.files else ()
        for mark in chain(marks, stand_ins):
            self._spend(_CANDIDATE)
            yield *mark.span(), mark[1].decode().replace("_", "-")

    def _decoded(self, data: bytes) -> Iterator[tuple[int, int, bytes]]:
        """The words that are text in base64 or hex. In an address, one stands between slashes."""
        for run in _ENCODED.finditer(data):
            pieces = _PIECE.finditer(data, *run.span()) if b"/" in run[0] else ()
            for word in chain([run], pieces):
                self._spend(_TEXT // 2)
                with suppress(ValueError):
                    if _HEX.fullmatch(word[0]):
                        decoded = bytes.fromhex(word[0].decode())
                    else:
                        decoded = base64.b64decode(word[0].translate(_URL_SAFE) + b"==")
                    if _READABLE.match(decoded):
                        yield *word.span(), decoded
