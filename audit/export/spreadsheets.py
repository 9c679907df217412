"""CSV whose cells stay text in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

import msgspec

#: Excel starts a new cell, and so perhaps a formula, past this many characters.
CELL_LIMIT = 32_000
_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")
Rows = Iterable[Iterable[Any]]


def as_csv(columns: Iterable[str], batches: Iterable[Rows]) -> Iterator[str]:
    yield "\ufeff" + _text([columns])  # Excel needs the BOM to read UTF-8
    yield from map(_text, batches)


def _text(rows: Rows) -> str:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: Any) -> str:
    if isinstance(value, msgspec.Raw):
        value = bytes(value).decode()
    elif isinstance(value, list):
        value = "\n".join(value)
    elif isinstance(value, datetime):
        value = value.isoformat()
    text = "" if value is None else str(value)
    if len(text) > CELL_LIMIT:
        text = text[:CELL_LIMIT] + "… [clipped]"
    risky = text.lstrip().startswith(_FORMULA_STARTS) or text.startswith(("\t", "\r", "\n"))
    return "'" + text if risky else text
