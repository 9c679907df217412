"""What a pasted secret may have been when an agent sent it."""

import base64
import re
from collections.abc import Iterator
from itertools import islice
from urllib.parse import quote, unquote

from audit.redaction.redactor import Redactor
from audit.redaction.secrets import find_shapes

LONGEST = 20_000
_FINDS = 20
_INVISIBLE = re.compile("[\ufeff\u200b-\u200f\u2060\u00ad]")
_QUOTES = "\"'`\u2018\u2019\u201c\u201d"
_NAME = re.compile(r"""(?:export |set |\$env:)?["']?[\w.-]{1,100}["']?\s{0,9}[=:]\s*(?!//)""")
_SCHEME = re.compile(r"(?i)(?:bearer|basic|token)\s+")


def values_in(pasted: str, redactor: Redactor) -> list[str]:
    """The text itself, the text less what people copy with a value, and each secret in it."""
    text = _INVISIBLE.sub("", pasted).replace("\r\n", "\n").strip()
    bare = list(_unwrapped(text))
    data = text.encode(errors="replace")
    finds = [*redactor.find(data)[:_FINDS], *islice(find_shapes(data), _FINDS)]
    found = [data[start:end].decode(errors="replace") for start, end, _ in finds]
    joined = "".join(bare[-1].split())  # a terminal or a mail wrapped it
    return [one for one in dict.fromkeys([*bare, *found, joined]) if one]


def spellings(value: str) -> set[bytes]:
    """As it stands in a Windows file, in JSON, in an address or in a Basic header."""
    data = value.encode(errors="replace")
    lines = data.replace(b"\\n", b"\n")
    forms = {data, lines, quote(data, safe="").encode(), base64.b64encode(data)}
    forms |= {lines.replace(b"\n", end) for end in (b"\r\n", b"\\n", b"\\r\\n", b"\\\\n")}
    if b"PRIVATE KEY" in data:  # the first release noted a JSON field's key with its last line end
        forms |= {form + b"\\n" for form in forms}
    return forms | {unquote(data).encode()}


def _unwrapped(text: str) -> Iterator[str]:
    """Each step is kept, since a password can itself hold a quote or an equals sign."""
    yield text
    yield (text := _unquoted(text))
    if (name := _NAME.match(text)) and text[name.end() :].strip("="):
        yield text[name.end() :]
        yield (text := _unquoted(text[name.end() :]))
    if scheme := _SCHEME.match(text):
        yield _unquoted(text[scheme.end() :])


def _unquoted(text: str) -> str:
    return text.rstrip(",;").strip(_QUOTES).strip()
