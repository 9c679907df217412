"""The files and scratch folders that hold only what harmless commands printed."""

import re
from dataclasses import replace

from policies.engine.actions import vocabulary as words
from policies.engine.effects import UNKNOWN, Access, Command, How
from policies.engine.history import KnownFile
from policies.engine.learning.lesson import Lesson
from policies.engine.learning.outlines import keep, kind_of
from policies.engine.paths import Zone, within

_MOST = 30
#: These put out only their arguments, their input or facts about the machine.
_PLAIN = {"echo", "printf", "seq", "yes", "date", "uname", "nproc", "sw_vers", "lsb_release", "cd"}
_PLAIN |= {"mkdir", "cat", "head", "tail", "sort", "uniq", "cut", "tr", "sed", "awk", "grep", "jq"}
_PLAIN |= {"wc", "tee", "base64", "gzip", "zip", "tar", "cp", "mv", "shuf", "faker", "true", "df"}
_PLAIN |= {"pytest", "jest", "vitest", "rspec", "phpunit", "envinfo", "lscpu", "free", "ls", "du"}
_REPORTS = re.compile(
    r"\S+ (?:-{0,2}version|-[vV]|(?:\w+ )?(?:doctor|--help)\Z)"
    r"|(?:npm|pnpm|yarn|bun|pip3?|uv(?: pip)?|poetry|cargo|go|gem|bundle|composer|brew|conda"
    r"|dotnet) (?:ls|list|freeze|tree|outdated|why|audit|test|--info)\b|helm show "
    r"|(?:pg_dump|mysqldump)\b(?!.*prod).* (?:--schema-only|--no-data)\b"
)
_ENVIRONMENT = re.compile(r"(?i)\benv(?:iron)?\b|system\(|getline")
#: What is typed into a file of another kind may be settings, which do more than be shown.
_TEXTS = ("md", "txt", "log", "csv", "")


def learn(lesson: Lesson, before: dict[str, KnownFile]) -> None:
    effects, files = lesson.effects, lesson.history.files
    if _only_generates(lesson, before):
        folders = [each.path for each in effects.paths[:_MOST] if each.how is How.FOLDER]
        for path in folders:
            if effects.place.zone(path) is Zone.TEMPORARY and path not in before and path != "/tmp":
                keep(lesson, path, KnownFile(generated=True))
        for path, left in effects.left.items():
            typed = UNKNOWN not in left.text and kind_of(path) not in _TEXTS
            whole = path not in left.sources or (path in before and before[path].generated)
            known = files.get(path) or KnownFile()
            if whole and not (typed or known.outline or path.startswith("/dev/")):
                keep(lesson, path, KnownFile(generated=True))
    elif generated := [path for path, known in files.items() if known.generated]:
        _doubt(lesson, generated)


def _only_generates(lesson: Lesson, before: dict[str, KnownFile]) -> bool:
    effects = lesson.effects
    if not 0 < len(effects.commands) <= _MOST or len(effects.paths) > _MOST or effects.hosts:
        return False
    made = {path for path, known in before.items() if known.generated}
    for effect in effects.paths:
        if effect.access is Access.WRITE and effect.how is How.PLAIN:
            made.add(effect.path)
        elif effect.access is Access.READ and effect.path not in made:
            return False
    return all(map(_generates, effects.commands))


def _generates(command: Command) -> bool:
    if command.remote or command.origin or _ENVIRONMENT.search(command.text, 0, 2000):
        return False
    if command.program in ("echo", "printf"):
        return UNKNOWN not in command.text and len(command.text) < 500
    return command.wrapper or command.program in _PLAIN or bool(_REPORTS.match(command.text[:500]))


def _doubt(lesson: Lesson, generated: list[str]) -> None:
    """Any other program that is pointed at one may have written to it."""
    effects, files = lesson.effects, lesson.history.files
    touched = [each.path for each in effects.paths[:100] if each.access is Access.WRITE]
    for command in effects.commands[:_MOST]:
        if command.program not in words.EVERYDAY_READERS and "init" not in command.args[:2]:
            place = effects.place.at(command.cwd)
            touched += [
                place.resolve(word.rpartition("=")[2] or ".") for word in command.words[1:_MOST]
            ]
    for path in generated:
        if any(within(each, path) for each in touched):
            keep(lesson, path, replace(files[path], generated=False))
