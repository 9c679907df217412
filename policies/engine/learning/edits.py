"""Applies an editor tool's changes to the outline of a file."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from policies.engine import tools
from policies.engine.effects import PathEffect
from policies.engine.history import KnownFile
from policies.engine.learning.lesson import Lesson
from policies.engine.learning.outlines import (
    LONGEST,
    is_script,
    known_file,
    of_outline,
    without_prose,
    without_secrets,
)

_MOST_EDITS = 50
_FILE = re.compile(r"^(?:\*\*\* \w+ File:|\+\+\+) (?:b/)?([^\t\n]*+)[^\n]*+", re.M)
_HUNK = re.compile(r"^@@[^\n]*+", re.M)


class Edit(NamedTuple):
    old: str
    new: str
    everywhere: bool = False


def after_edit(lesson: Lesson, effect: PathEffect) -> KnownFile:
    """If a change cannot be followed, all that is known of the file is what was put in."""
    path, known = effect.path, lesson.history.files.get(effect.path) or KnownFile()
    edits = list(edits_of(lesson, path))
    original = lesson.result.get("originalFile") if isinstance(lesson.result, dict) else None
    if original and isinstance(original, str) and len(original) <= LONGEST:
        if edits and (text := _applied(original.replace("\r\n", "\n"), edits)) is not None:
            return known_file(lesson, path, text, written=bool(known.outline))
    elif not (known.outline or is_script(path)):
        return KnownFile()
    elif edits and known.outline:
        outline = known.text
        fitted = [edit for edit in (_fitted(lesson, path, outline, each) for each in edits) if edit]
        if (text := _applied(outline, fitted)) is not None:
            return of_outline(without_prose(path, text), known.partial)
    # An edit elsewhere in a file that is known in part leaves that part as it was.
    before = known.text + "\n" if known.partial and known.outline else ""
    return known_file(lesson, path, before + effect.content, partial=True)


def _fitted(lesson: Lesson, path: str, outline: str, edit: Edit) -> Edit | None:
    """The edit as it applies to an outline. None if it changes only comments or secrets."""
    old, new = (without_secrets(lesson, text[:LONGEST]) for text in (edit.old, edit.new))
    if old not in outline:
        old, new = without_prose(path, old), without_prose(path, new)
    return edit._replace(old=old, new=new) if old != new else None


def _applied(text: str, edits: list[Edit]) -> str | None:
    for old, new, everywhere in edits:
        times = text.count(old) if old.strip() else 0
        if not times or len(text) + (times if everywhere else 1) * len(new) > 2 * LONGEST:
            return None
        text = text.replace(old, new, -1 if everywhere else 1)
    return text


def edits_of(lesson: Lesson, path: str) -> Iterator[Edit]:
    fields = lesson.effects.arguments
    several = fields.get("edits")
    for given in (fields, *(several[:_MOST_EDITS] if isinstance(several, list) else ())):
        if not isinstance(given, Mapping):
            continue
        old, new = _text(given, (*tools.OLD_TEXT_FIELDS, "oldText")), _text(given)
        own = _text(given, tools.PATH_FIELDS)
        if old and (not own or lesson.effects.place.resolve(own) == path or given is fields):
            yield Edit(old, new, given.get("replace_all") is True)
    parts = _FILE.split(_text(fields, tools.PATCH_FIELDS)[: 2 * LONGEST])
    for name, body in zip(parts[1::2], parts[2::2], strict=True):
        if lesson.effects.place.resolve(name.strip()) == path:
            yield from filter(any, map(_of_hunk, _HUNK.split(body)[:_MOST_EDITS]))


def _text(fields: Mapping[str, Any], names: tuple[str, ...] = tools.NEW_TEXT_FIELDS) -> str:
    text: str = next((fields[name] for name in names if isinstance(fields.get(name), str)), "")
    return text.replace("\r\n", "\n")


def _of_hunk(hunk: str) -> Edit:
    lines = [line for line in hunk.strip("\n").split("\n") if not line.startswith(("***", "--- "))]
    old, new = ("\n".join(line[1:] for line in lines if line[:1] != other) for other in "+-")
    return Edit(old, new)
