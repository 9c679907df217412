"""Finds card numbers, US social security numbers, IBANs and email addresses in text.

These patterns need look-around, which RE2 lacks. Each repeat is bounded, so the time is linear.
"""

import re
from collections.abc import Callable, Collection, Iterator
from functools import cache, partial

import re2
from stdnum import iban, luhn, numdb
from stdnum.us import ssn

from audit.redaction.encodings import find_encoded
from audit.redaction.secrets import Found, mask

#: Each kind, and its name for people.
PERSONAL = {
    "card": "card numbers",
    "ssn": "US social security numbers",
    "iban": "IBANs",
    "email": "email addresses",
}

# Not within an id or a fraction. A word also starts after an escape, which ends in a letter.
_START = rb"(?:(?<![A-Za-z0-9])(?<![0-9a-f][.-])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=card-))"
_END = rb"(?![A-Za-z0-9]|[.-][0-9])"
_GAP = rb"(?:[ +-]|\xc2\xa0)"
_CARD = re.compile(
    _START
    + rb"(?=([2-6]\d{3}(?:\d{10,12}|(?:%b\d{4}){3}|%b\d{6}%b\d{4,5}))%b)" % (_GAP, _GAP, _GAP, _END)
)
#: Visa, Mastercard, Discover, JCB, UnionPay and Mir; American Express; Diners Club.
_ISSUED = re.compile(
    r"(?=\d{16}\Z)(?:4|5[1-5]|2[2-7]|6011|6[245]|35)\d+|3[47]\d{13}|3(?:0[0-5]|[689]\d)\d{11}"
)
_SSN = re.compile(
    _START
    + rb"(?:(\d{3}-\d\d-\d{4})|(?i:ssn|social[ _-]security)[^\d\n]{0,20}(\d{3} ?\d\d ?\d{4}))"
    + _END
)
_IBAN = re.compile(_START + rb"[A-Za-z]{2}\d\d(?=(?:%b?[A-Za-z0-9]){11})" % _GAP)
_EMAIL = re.compile(
    rb"(?:(?<![\w.+\\-])|(?<=\\[nrt]))(?P<user>\w[\w.+-]{0,63}+)(?:@|%40)"
    rb"(?P<domain>(?:[A-Za-z0-9-]{1,63}+\.){1,8}[A-Za-z]{2,24}+)(?![\w-]|:[\w/~])"
)
#: A login at a host, a robot, or a file such as `logo@2x.png`.
_NO_PERSON = re.compile(
    rb"(?i)^(?:git|no-?reply)@|\.noreply\.|\.(?:png|jpe?g|gif|svg|webp|[jt]s|json|service)\Z"
)
_IN_ADDRESS = re.compile(rb"://[^\s/]{0,200}\Z")
_HINT = re2.compile(
    rb"@|%40|\d{4}[^0-9A-Za-z]{0,2}\d{4}[^0-9A-Za-z]{0,2}\d\d|\d{3}[ -]?\d\d[ -]?\d{4}"
)


def _cards(data: bytes) -> Iterator[tuple[int, int, bool]]:
    for match in _CARD.finditer(data):
        number = re.sub(rb"\D", b"", match[1]).decode()
        yield *match.span(1), bool(_ISSUED.fullmatch(number)) and luhn.is_valid(number)


def _ssns(data: bytes) -> Iterator[tuple[int, int, bool]]:
    for match in _SSN.finditer(data):
        group = match.lastindex or 0
        yield *match.span(group), ssn.is_valid(match[group].decode().replace(" ", ""))


_COUNTRIES = numdb.get("iban")


@cache
def _whole_iban(country: str) -> re.Pattern[bytes] | None:
    """Words may follow one that is written in groups, so it ends at its country's length."""
    layout = _COUNTRIES.info(country)[0][1].get("bban", "")
    length = sum(map(int, re.findall(r"\d+", layout)))
    return re.compile(rb"\w{4}(?:%b?[A-Za-z0-9]){%d}\b" % (_GAP, length)) if length else None


def _ibans(data: bytes) -> Iterator[tuple[int, int, bool]]:
    for start in _IBAN.finditer(data):
        whole = _whole_iban(start[0][:2].decode().upper())
        match = whole.match(data, start.start()) if whole else None
        number = re.sub(_GAP, b"", match[0]).decode() if match else ""
        yield *(match or start).span(), bool(number) and iban.is_valid(number, check_country=False)


def _emails(data: bytes) -> Iterator[tuple[int, int, bool]]:
    for match in _EMAIL.finditer(data) if b"@" in data or b"%40" in data else ():
        start, end = match.span()
        login = _IN_ADDRESS.search(data[max(start - 200, 0) : start])
        yield start, end, not (login or _NO_PERSON.search(match[0]))


_CANDIDATES = {"card": _cards, "ssn": _ssns, "iban": _ibans, "email": _emails}


def may_be_personal(data: bytes) -> bool:
    """False only when neither the text, nor any string in it if it is JSON, holds such data."""
    return _HINT.search(data) is not None or _IBAN.search(data) is not None


def find_personal(
    data: bytes, kinds: Collection[str], on_candidate: Callable[[], object] = tuple
) -> Iterator[Found]:
    for kind, candidates in _CANDIDATES.items():
        for start, end, valid in candidates(data) if kind in kinds else ():
            on_candidate()
            if valid:
                yield Found(start, end, kind)


def mask_personal(data: bytes, kinds: Collection[str], beyond: bytes = b"") -> bytes:
    """`beyond` is the text that was cut off, in which a value may end."""
    pieces, position = [], 0
    search, whole = partial(find_personal, kinds=kinds), data + beyond
    encoded = (Found(*one[:3]) for one in find_encoded(whole, search))
    for start, end, kind in sorted([*search(whole), *encoded]):
        if position <= start < len(data):
            pieces += [data[position:start], mask(kind)]
        position = max(position, end)
    return b"".join([*pieces, data[position:]])
