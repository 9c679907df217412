"""The hosts and environments in the files of settings that a call has shown or written."""

import re
from dataclasses import replace

from policies.engine.actions.standing import documents, names, settings
from policies.engine.effects import UNKNOWN, Access, How, PathEffect
from policies.engine.history import KnownFile
from policies.engine.learning import shown
from policies.engine.learning.edits import Edit, edits_of
from policies.engine.learning.lesson import Lesson
from policies.engine.learning.outlines import keep
from policies.engine.links import follow

Entries = tuple[str, ...]
_SUBSTITUTION = re.compile(r"s([/|#,@])([\w.:/@=-]{1,200}?)\1([\w.:/@=-]{1,200})\1g?")


def read(lesson: Lesson) -> dict[str, Entries]:
    """Each such file's new entries. An edit needs the old ones, so this comes before the rest."""
    found: dict[str, Entries] = {}
    paths = [each for each in lesson.effects.paths[:50] if settings.is_settings(each.path)]
    if not paths or lesson.failed:
        return found
    for path, text, whole in shown.texts(lesson):
        if settings.is_settings(path):
            entries = settings.read(shown.in_place(lesson, text))
            found[path] = entries if whole else _merged(_known(lesson, path), entries)
    for effect in paths:
        if effect.access is Access.WRITE and not (effect.command and effect.command.remote):
            path = follow(lesson.history.links, effect.path)
            written = _written(lesson, effect, found.get(path, _known(lesson, path)))
            if written is not None:
                found[path] = written
    return found


def store(lesson: Lesson, found: dict[str, Entries]) -> None:
    for path, entries in found.items():
        known = lesson.history.files.get(path) or KnownFile()
        kept = tuple(entry for entry in entries if lesson.may_keep(entry.partition("=")[2]))
        kept = tuple(entry for entry in kept if lesson.may_keep(entry.partition("=")[0]))
        if kept != known.names:
            keep(lesson, path, replace(known, names=kept))


def _known(lesson: Lesson, path: str) -> Entries:
    return known.names if (known := lesson.history.files.get(path)) else ()


def _written(lesson: Lesson, effect: PathEffect, old: Entries) -> Entries | None:
    """None where the text is not in the call, as for a copy."""
    if effect.how is How.APPEND:
        return _merged(old, settings.read(effect.content)) if effect.content else None
    if effect.how is not How.IN_PLACE:
        return settings.read(effect.content) if effect.content.strip(UNKNOWN) else None
    if effect.command:
        changes = [_SUBSTITUTION.fullmatch(word) for word in effect.command.words[1:10]]
        return _substituted(old, [Edit(each[2], each[3]) for each in changes if each])
    original = lesson.result.get("originalFile") if isinstance(lesson.result, dict) else None
    edits = list(edits_of(lesson, effect.path))
    if original and isinstance(original, str) and len(original) <= settings.LONGEST:
        text = original.replace("\r\n", "\n")
        for edit in edits:
            text = text.replace(edit.old, edit.new, 20 if edit.everywhere else 1)
            text = text[: settings.LONGEST]
        return settings.read(text)
    for edit in edits:
        was = settings.split(old).get(documents.OPENS, "")
        old = _edited(tuple(each for each in old if not each.startswith(documents.OPENS)), edit)
        if opens := documents.after_edit(was, edit.old, edit.new):
            old = _merged(old, [f"{documents.OPENS}={opens}"])
    return old if edits else settings.read(effect.content)


def _edited(entries: Entries, edit: Edit) -> Entries:
    """The text of an edit has no sections around it, so its keys are found by their old values."""
    known = settings.split(entries)
    gone, added = (settings.split(settings.read(text)) for text in (edit.old, edit.new))
    if not gone and not added:
        return _substituted(entries, [edit]) or entries
    for key, value in gone.items():
        same = [name for name in known if f"/{name}".endswith(f"/{key}") and known[name] == value]
        if len(same) > 1:
            return ()
        if same and key in added:
            known[same[0]] = added.pop(key)
        elif same:
            del known[same[0]]
    return _merged(
        tuple(f"{key}={value}" for key, value in known.items()),
        [f"{key}={value}" for key, value in added.items()],
    )


def _substituted(entries: Entries, edits: list[Edit]) -> Entries | None:
    changed = entries
    for old, new, _ in edits:
        if len(old) > 2 and names.bare(new.rpartition("=")[2]) == new.rpartition("=")[2]:
            changed = tuple(entry.replace(old, new, 1) for entry in changed)
    return changed if changed != entries else None


def _merged(old: Entries, new: Entries | list[str]) -> Entries:
    both = settings.split([*old, *new])
    return tuple(f"{key}={value}" for key, value in both.items())[-settings.MOST_ENTRIES :]
