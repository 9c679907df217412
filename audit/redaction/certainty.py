"""Which of redaction's finds are surely secrets.

A doubtful value costs nothing when it is left off the trail. Kept from the model, it breaks the
work, so placeholders, names, hashes, ids and published samples must not count here.
"""

import base64
import binascii
from collections.abc import Iterator
from itertools import pairwise

import re2

_PLACEHOLDER = re2.compile(
    rb"(?i:example|placeholder|redacted|changeme|change[_-]me|not_?a_?real|your[_-]|x{6})"
    rb"|dummy|DUMMY|Dummy|sample|SAMPLE|Sample|\.\.\.|\*\*\*|^[sr]k_test_"
    # The samples in the RFCs on OAuth and Basic authentication, which many libraries quote.
    rb"|^(?:czZCaGRSa3F0Mz|2YotnFZFEjr1|tGzv3JOkF0XG|7Fjfp0ZBr1Kt|QWxhZGRpbjpv)"
)
#: In a test, a weaker sign that a value is made up is enough.
_TEST_VALUE = re2.compile(rb"(?i)fake|mock|test|abcdef|123456|deadbeef")
_FAKE = re2.compile(rb"fake|FAKE|Fake")
_WORD = re2.compile(rb"[A-Z]?[a-z]+|[A-Z]+")
_WHOLE_KEY = re2.compile(rb"-----BEGIN [A-Z0-9 ]+-----[A-Za-z0-9\s+/=\\]+-----END [A-Z0-9 ]+-----")
_KEY_MATERIAL = re2.compile(rb"[A-Za-z0-9+/]{32}")
_KEY_LINE = re2.compile(rb"(?:\\[nr]|[^A-Za-z0-9+/])([A-Za-z0-9+/]{60,}=*)")
#: The short line after those is known by its padding, or by the key's end on the line after it.
_KEY_START = re2.compile(rb"[A-Za-z0-9+/]{32}")
_LAST_KEY_LINE = re2.compile(
    rb"[^\n]{0,8}\n[^\n]*?(?:([A-Za-z0-9+/]{2,}={1,2})|([A-Za-z0-9+/]{4,}))"
    rb"(?:\\n)?\W{0,4}\n[^\n]*-----END|\r?\n([A-Za-z0-9+/]{2,}={1,2})(?:\s|\z)"
)
#: How far apart two lines of a key may be, and how long one may be.
_KEY_GAP, _LONGEST_LINE = 200, 16 * 1024
_BASE64 = re2.compile(rb"[A-Za-z0-9+/]{32}[+/]\z|(?:sha\d+-|base64,)[A-Za-z0-9+/]*\z")
#: Shapes that a hash with a short prefix has too. They need a name before them.
_LIKE_HASHES = ("mailgun-key", "mailchimp-key", "twilio-key")
_NAMED = re2.compile(rb"(?i)(?:mailgun|mailchimp|twilio|api.?key|secret|token|api:)[^\n]*\z")

#: What stands before a value that is an id, or public, although its name sounds secret.
_NO_SECRET = re2.compile(
    rb"(?i)(?:(?:page|pag[a-z]+|next|prev|cursor|continu[a-z]+|resum[a-z]+|sync|csrf|xsrf|cancel[a-z]*"
    rb"|idempoten[a-z]+|client|request|change|lock|marker|start[a-z]*)[_-]?token"
    rb"|(?:public|publishable|hashed|example|sample|dummy|fake|mock)[\w.-]*"
    rb"|[?&](?:sig|signature|key|X-Amz-Signature))\W*\z|cookie[^\n]*\z"
)
_VAGUE_KEY = re2.compile(rb"(?i)[_-]key\W*\z")
_SECRET_KEY = re2.compile(
    rb"(?i)(?:api|access|secret|private|signing|encryption|master|account|app|auth|service)"
    rb"[\w-]*key\W*\z"
)
#: A variable as an env file or `env` has it, or the password's place in an address.
_SETTING = re2.compile(rb"""(?:\b[A-Z][A-Z0-9_]+(?:=["']?|: ["']?)|://[^\s/:"']*:)\z""")
_PASSWORD = re2.compile(rb"(?i)pass(?:word|wd|phrase)?\W*\z")
_NOT_A_LITERAL = re2.compile(
    rb"\s|^[$%@.~]|^/[\w.-]*[a-z]{3}/|\$[({]|\{\{|://|^arn:|^0x|^sha\d+[:-]|^(?:pbkdf2|argon2|scrypt)"
    rb"|\.(?:json|pem|key|txt|ya?ml|p12)\z|[^\x00-\x7f]"
)
#: What code has after a name, and only a setting has in its value.
_CODE = re2.compile(rb"[(){}<>\[\]\\]|,.*=|^[a-z_]\w*\.[\w.]*[a-z]{5}")
_STOCK_PASSWORD = re2.compile(rb"(?i)p[a@][s$]{2}w|^pass|secret|s3cr3t\z|test|hunter2|foo|token")
_SAMPLE_HOST = re2.compile(rb"(?i)^@(?:[\w.-]*\.)?(?:example\.\w+|host|hostname|test|invalid)\b")
#: How many bytes on each side of a value are looked at.
AROUND = 80


def key_spans(data: bytes, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The key material of the private key that was found there. Mere talk of a key has none."""
    if _WHOLE_KEY.fullmatch(data, start, end) and _KEY_MATERIAL.search(data, start, end):
        yield start, end
        return
    # It is cut off, or code or file names stand between its lines, and those are kept.
    position = start
    while line := _KEY_LINE.search(data, position, position + _KEY_GAP + _LONGEST_LINE):
        if line.start(1) > position + _KEY_GAP or b"-----END" in data[position : line.start(1)]:
            break
        yield line.span(1)
        position = line.end(1)
    if position > start and (
        last := _LAST_KEY_LINE.match(data[position : position + 2 * _KEY_GAP])
    ):
        yield position + last.start(last.lastindex), position + last.end(last.lastindex)


def is_real_shape(kind: str, value: bytes, before: bytes, in_fixture: bool) -> bool:
    """For a find by a provider's shape. Tests make keys and JWTs of their own, but no tokens."""
    if kind == "putty-key":
        return not in_fixture
    if kind == "jwt":
        return not in_fixture and _is_signed_jwt(value)
    if (kind in _LIKE_HASHES and not _NAMED.search(before)) or _BASE64.search(before):
        return False
    if _FAKE.search(value) or (in_fixture and _TEST_VALUE.search(value)):
        return False
    return not (_PLACEHOLDER.search(value) or _is_words(value)) and _unforeseen(value) >= 12


def may_be_real_shape(kind: str, value: bytes, before: bytes) -> bool:
    """For text on its way out, where stopping costs less than masking: `FAKE` is no excuse."""
    if kind == "private-key":
        return _KEY_START.search(value) is not None
    if kind == "jwt":
        return _is_signed_jwt(value)
    if (kind in _LIKE_HASHES and not _NAMED.search(before)) or _BASE64.search(before):
        return False
    return not (_PLACEHOLDER.search(value) or _is_words(value)) and _unforeseen(value) >= 12


def is_real_password(value: bytes, before: bytes, after: bytes) -> bool:
    """For a find by what stands around it."""
    if not 8 <= len(value) <= 4096 or _NOT_A_LITERAL.search(value) or _NO_SECRET.search(before):
        return False
    if _VAGUE_KEY.search(before) and not _SECRET_KEY.search(before):
        return False
    if _PLACEHOLDER.search(value) or _FAKE.search(value) or _is_words(value):
        return False
    if _CODE.search(value) and not (_SETTING.search(before) and _changes(value) >= len(value) / 4):
        return False
    if len(value) >= 16 and _changes(value) >= len(value) / 4 and _unforeseen(value) >= 14:
        return True
    # People choose shorter ones, and those count only where settings are kept.
    chosen = _SETTING.search(before) or (_PASSWORD.search(before) and _changes(value) >= 7)
    mixed = any(map(bytes.isdigit, _each(value))) and value.lower() != value.upper()
    stock = _STOCK_PASSWORD.search(value) or _SAMPLE_HOST.search(after)
    return bool(chosen and mixed and not stock and _changes(value) >= 3 and _unforeseen(value) >= 8)


def _each(value: bytes) -> list[bytes]:
    return [value[at : at + 1] for at in range(len(value))]


def _changes(value: bytes) -> int:
    """How often it goes from one of digits, capitals and small letters to another."""
    classes = [(one.isdigit(), one.isupper()) for one in _each(value) if one.isalnum()]
    return sum(first != second for first, second in pairwise(classes))


def _unforeseen(value: bytes) -> int:
    """How many characters do not go on with a run such as `aaa` or `123`, or 0 if most do."""
    steps = [second - first for first, second in pairwise(value.lower())]
    foreseen = sum(first == second and first in (0, 1) for first, second in pairwise(steps))
    return 0 if foreseen > len(value) / 2 else len(value) - foreseen


def _is_words(value: bytes) -> bool:
    """Whether it is a name, such as `hf_hubDownloadWithRetries` or `my-bot-token-2`."""
    if value.isalnum() and (value.isupper() or value.islower()):
        return False
    words = _WORD.findall(value)
    letters = b"".join(words).lower()
    vowels = len(letters) - len(letters.translate(None, b"aeiouy"))
    digits = len(value) - len(value.translate(None, b"0123456789"))
    return (
        len(words) >= 2
        and digits <= 2
        and len(letters) >= 4 * len(words)
        and vowels >= 0.28 * len(letters)
    )


def _is_signed_jwt(value: bytes) -> bool:
    _, claims, signature = value.split(b".", 2)
    try:
        text = base64.urlsafe_b64decode(claims + b"==")
    except binascii.Error:
        text = b""
    # These are the claims of the samples in jwt.io and in RFC 7519.
    sample = b'"John Doe"' in text or b"example.com/is_root" in text
    return len(signature) >= 20 and not sample and not _PLACEHOLDER.search(signature)
