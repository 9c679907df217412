"""Between a policy file's values and the text of form fields."""

from collections.abc import Mapping
from typing import Any

from policies.sets.yaml_edits import Plain, rows_of


def text_of(value: Any) -> str:
    return value.replace("\r\n", "\n").replace("\r", "\n").strip() if isinstance(value, str) else ""


def lines_of(value: Any) -> str | None:
    """Return the value as lines, or None if it is not a list of one-line texts."""
    rows = rows_of(value)
    if all(isinstance(row, str) and "\n" not in text_of(row) for row in rows):
        return "\n".join(map(text_of, rows)).strip()
    return None


def listed(text: str) -> list[Plain]:
    return [Plain(line.strip()) for line in text.split("\n") if line.strip()]


def shaped(rows: list[Any], like: Any) -> Any:
    return rows[0] if len(rows) == 1 and not isinstance(like, list) else rows or None


def under(prefix: str, values: Mapping[str, str]) -> dict[str, str]:
    return {n.removeprefix(prefix): text for n, text in values.items() if n.startswith(prefix)}
