"""Follows the simplest edits that `sed -i` makes to a file whose text is known."""

import re
from collections.abc import Sequence

import re2

from policies.engine.effects import UNKNOWN

_OPTIONS = re2.Options()
_OPTIONS.log_errors = False
_PART = r"((?>(?!{0})[^\\\n]|\\.){{0,500}}+)"
_STEP = re.compile(
    rf"[\s;]*+(?:(\d{{1,6}})(?:,(\d{{1,6}}))?|/{_PART.format('/')}/)? ?"
    rf"(?:(d)|s(?P<by>[/|#,@:~]){_PART.format('(?P=by)')}(?P=by){_PART.format('(?P=by)')}(?P=by)(g?))"
    r"(?=\s*(?:[;\n]|\Z))"
)
_BASIC = re.compile(r"\\?[(){}+?|]|\\.")
_REFERENCE = re.compile(r"\\(.)|&")
_MOST_STEPS, _LONGEST_RESULT = 8, 1 << 16


def edited_by_sed(text: str, scripts: Sequence[str], extended: bool) -> str:
    """The text after substitutions and deletions; `UNKNOWN` after anything else."""
    script, at = "\n".join(scripts).rstrip("; \n"), 0
    lines: list[str | None] = list(text.split("\n"))
    for _ in range(_MOST_STEPS):
        if UNKNOWN in script or not (step := _STEP.match(script, at)):
            break
        try:
            lines = _apply(step, lines, extended)
        except (re2.error, IndexError, OverflowError):
            break
        if (at := step.end()) == len(script):
            return "\n".join(line for line in lines if line is not None)
    return UNKNOWN


def _apply(step: re.Match[str], lines: list[str | None], extended: bool) -> list[str | None]:
    first, last, address, deletes, _, pattern, new, every = step.groups()
    chosen, wanted = (
        re2.compile(each if extended else _BASIC.sub(_swapped, each), _OPTIONS)
        for each in (address or "", pattern or "")
    )
    size = 0

    def replacement(found: re.Match[str]) -> str:
        nonlocal size
        text = _REFERENCE.sub(lambda each: _referred(each[1], found), new)
        if (size := size + len(text) + 20) > _LONGEST_RESULT:
            raise OverflowError
        return text

    def edited(number: int, line: str | None) -> str | None:
        if line is None or (first and not int(first) <= number <= int(last or first)):
            return line
        if address and not chosen.search(line):
            return line
        return None if deletes else str(wanted.sub(replacement, line, 0 if every else 1))

    return [edited(number, line) for number, line in enumerate(lines, 1)]


def _swapped(found: re.Match[str]) -> str:
    """In a basic expression, these characters are special only after a backslash."""
    if found[0][-1] not in "(){}+?|":
        return found[0]
    return found[0][1] if len(found[0]) == 2 else "\\" + found[0]


def _referred(escaped: str | None, found: re.Match[str]) -> str:
    if escaped is None or escaped in "0123456789":
        return found[int(escaped or 0)] or ""
    return {"n": "\n", "t": "\t"}.get(escaped, escaped)
