"""The text of files that a call has shown to the agent."""

import re
from collections.abc import Iterator
from dataclasses import replace

from policies.engine.effects import Access, How, PathEffect, ToolKind
from policies.engine.history import KnownFile
from policies.engine.learning.lesson import Lesson
from policies.engine.learning.outlines import (
    LONGEST,
    is_idle_part,
    keep,
    kind_of,
    known_file,
    of_outline,
)
from policies.engine.links import follow

_MOST_FILES = 5
#: What agents' read tools, `cat -n` and `grep -n` put in front of each line.
_NUMBER = re.compile(r" {0,8}(?:L|0*)(\d{1,6})(?:\t|→|[|.] ?|[:-])")
_WHOLE = {"cat", "get-content", "type", "bat", "less", "more", "nl"}
_SILENT = {"cd", "set-location", "chmod", "true"}
_FILTERS = {"head", "tail", "sed", "grep", "rg", "jq", "awk", "select-string", "select-object"}
_HEADING = re.compile(r"^==> (.{1,500}) <==\n", re.M)
_NOT_THE_FILE = re.compile(r"[^\n]{0,300}(?:No such file|Permission denied|Is a directory)")
_RANGES = ("offset", "limit", "view_range", "start_line", "end_line", "startLine", "head", "tail")


def learn(lesson: Lesson) -> None:
    for path, text, whole in texts(lesson):
        _note(lesson, path, text, whole)


def texts(lesson: Lesson) -> Iterator[tuple[str, str, bool]]:
    """Each file's path, what was shown of it, and whether that is all of it."""
    effects = lesson.effects
    if lesson.failed or effects.kind not in (ToolKind.READ, ToolKind.SHELL, ToolKind.MCP):
        return
    reads = {
        follow(lesson.history.links, effect.path): effect
        for effect in effects.paths[:50]
        if _shows(effect, effects.kind) and effect.path not in effects.left
    }
    # Reading a copy also counts as reading its source, which has not been shown by that.
    for path in list(reads):
        for source in known.sources if (known := lesson.history.files.get(path)) else ():
            reads.pop(source, None)
    if not reads or len(reads) > _MOST_FILES or _NOT_THE_FILE.match(lesson.output):
        return
    parts = _HEADING.split(lesson.output)
    headed = dict(zip(map(effects.place.resolve, parts[1::2]), parts[2::2], strict=True))
    kinds = [kind_of(path) for path in reads]
    for path in reads:
        # Of files that are printed together, only their kinds can tell whose lines are whose.
        text = headed.get(path) or (lesson.output if kinds.count(kind_of(path)) == 1 else "")
        if text:
            yield path, text, len(reads) == 1 and _is_whole(lesson)


def _shows(effect: PathEffect, kind: ToolKind) -> bool:
    if effect.access is not Access.READ or effect.how is not How.PLAIN or effect.recursive:
        return False
    if not (command := effect.command):
        return kind is not ToolKind.SHELL
    shows = command.program in _WHOLE or command.program in _FILTERS
    return shows and not (command.remote or command.captured or command.origin)


def _is_whole(lesson: Lesson) -> bool:
    if commands := [each for each in lesson.effects.commands if each.program not in _SILENT]:
        cut = {"-totalcount", "-tail", "-head", "-first"} & commands[0].flags.keys()
        return len(commands) == 1 and commands[0].program in _WHOLE and not cut
    file = lesson.result.get("file") if isinstance(lesson.result, dict) else None
    if isinstance(file, dict) and file.get("numLines") != file.get("totalLines"):
        return False
    return not any(lesson.effects.arguments.get(name) for name in _RANGES)


def _note(lesson: Lesson, path: str, text: str, whole: bool) -> None:
    old = lesson.history.files.get(path) or KnownFile()
    if not whole and (
        (old.outline and not old.partial) or (not old.host and is_idle_part(path, text))
    ):
        return
    known = known_file(lesson, path, in_place(lesson, text), partial=not whole)
    if known.outline and old.outline and not whole:
        known = of_outline(_merged(old.text, known.text), partial=True)
    if known.outline or old.outline or old.host:
        # A download that the agent has looked at is judged by what it holds.
        kept = known.outline or (b"" if whole else old.outline)
        keep(lesson, path, replace(old, outline=kept, partial=bool(kept) and not whole, host=""))


def in_place(lesson: Lesson, text: str) -> str:
    """The lines without their numbers, each at the line that it has in the file."""
    lines = text[: 2 * LONGEST].split("\n")
    numbered = [
        (int(found[1]), line[found.end() :]) for line in lines if (found := _NUMBER.match(line))
    ]
    if numbered and 5 * len(numbered) >= 4 * sum(line not in ("", "--") for line in lines):
        places = {number: line for number, line in numbered if number < LONGEST // 4}
        return "".join(places.get(at, "") + "\n" for at in range(1, max(places, default=0) + 1))
    file = lesson.result.get("file") if isinstance(lesson.result, dict) else None
    start = file.get("startLine") if isinstance(file, dict) else 1
    return "\n" * (start - 1) + text if isinstance(start, int) and start < LONGEST // 4 else text


def _merged(old: str, new: str) -> str:
    """Two parts of one file. Where they claim the same line, their places are not known."""
    olds, news = old.split("\n"), new.split("\n")
    if any(one and other and one != other for one, other in zip(olds, news, strict=False)):
        return old if new.strip() in old else f"{old}\n{new.strip()}"[-LONGEST:]
    longer = max(olds, news, key=len)
    both = [one or other for one, other in zip(olds, news, strict=False)]
    return "\n".join(both + longer[len(both) :])
