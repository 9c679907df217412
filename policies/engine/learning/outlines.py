"""Which files are remembered, and in what form: their lines, less comments and secrets."""

import posixpath
import re
import zlib
from dataclasses import replace
from functools import lru_cache

import re2

from policies.engine.effects import UNKNOWN
from policies.engine.history import History, KnownFile
from policies.engine.learning.lesson import Lesson, drop
from policies.engine.outbound import stand_in
from policies.engine.programs.ledger import admitted
from policies.engine.programs.tasks import is_task_file
from policies.engine.programs.tasks.named_steps import PLAYBOOK

#: How much of one file is kept, in characters, and of all of them, in compressed bytes.
LONGEST, ROOM = 32 * 1024, 48 * 1024
#: Up to this size, a program's source is kept whatever it holds.
_SMALL = 3 * 1024
#: How a comment starts, by a file's ending.
_SCRIPTS = dict.fromkeys(("sh", "bash", "zsh", "ksh", "command", "ps1", "psm1"), "#")
_SCRIPTS |= dict.fromkeys(("sql", "psql", "cql", "hql", "ddl"), "--")
_SCRIPTS |= {"bat": "::", "cmd": "::", "redis": "#", "cypher": "//"}
_PROGRAMS = dict.fromkeys(("py", "rb", "pl", "r"), "#")
_PROGRAMS |= dict.fromkeys(("js", "mjs", "cjs", "ts", "mts", "cts", "php", "go"), "//")
#: A longer program with none of these does nothing that would be read.
_ACTS = re2.compile(
    rb"(?i)subprocess|system\(|popen|exec|spawn|\.run\(|shutil|rmtree|unlink|rimraf|\brm|remove|delete"
    rb"|drop|truncate|destroy|purge|flush|terminate|upload|\.post\(|\.put\(|\$`"
)
_LIST = re.compile(r"(?>[^\s=:]{1,300}+\n*+){1,200}+")
#: An edit can make such a comment run, and inside a string of many lines it is none.
_CODE = re.compile(r"""[$;|/]|\w\(|\s--?\w|["'`]{3}""")
_COMMENTS = {
    mark: re.compile(rf"\n[ \t]*+(?!#!){re.escape(mark)}([^\n]*+)")
    for mark in (_SCRIPTS | _PROGRAMS).values()
}
_MASK = re.compile(r"\[redacted:([\w-]+)\]")


@lru_cache(maxsize=1024)
def kind_of(path: str) -> str:
    """A task file's name, or another file's ending."""
    name = posixpath.basename(path).lower()
    return name if is_task_file(name) else posixpath.splitext(name)[1][1:]


def is_script(path: str, text: str = "") -> bool:
    """Whether a file of this name, or with this start, may be run."""
    kind = kind_of(path)
    return kind in _SCRIPTS or kind in _PROGRAMS or is_task_file(path) or text.startswith("#!")


def is_idle_part(path: str, text: str) -> bool:
    """Whether these lines of a program do nothing, as holds for most that an agent looks at."""
    return kind_of(path) in _PROGRAMS and not _acts(text)


def _acts(text: str) -> bool:
    return _ACTS.search(text.encode(errors="replace")) is not None


def _is_wanted(path: str, text: str, written: bool) -> bool:
    if kind_of(path) == "go" and "func main(" not in text:
        return False
    if kind_of(path) in _PROGRAMS:
        return len(text) <= _SMALL or _acts(text)
    if is_script(path, text) or (kind_of(path) in ("yml", "yaml") and PLAYBOOK.search(text)):
        return True
    if len(text) > _SMALL or posixpath.basename(path).startswith("."):
        return False
    # What the session writes with no ending may be given to a shell, and a list to `xargs`.
    is_list = kind_of(path) in ("txt", "lst", "list") and "/" in text and _LIST.fullmatch(text)
    return bool(is_list) or (written and not kind_of(path))


def without_prose(path: str, text: str) -> str:
    """Every line stays in its place, so that a denial can name it."""
    mark = (_SCRIPTS | _PROGRAMS).get(kind_of(path), "#")
    lines = "\n" + text.removeprefix("\ufeff").replace("\r\n", "\n")
    return _COMMENTS[mark].sub(lambda line: line[0] * bool(_CODE.search(line[1])) or "\n", lines)[
        1:
    ]


def without_secrets(lesson: Lesson, text: str) -> str:
    masked = lesson.mask(text := admitted(text))
    real = lesson.real_secrets(text) if masked != text else ()
    return _MASK.sub(lambda mask: stand_in(mask[1], mask[1] in real), masked)


def known_file(
    lesson: Lesson, path: str, text: str, *, partial: bool = False, written: bool = False
) -> KnownFile:
    """An entry with the text's outline, or an empty one if the file is not worth keeping."""
    text = text.removeprefix("\ufeff")
    if not text.strip(UNKNOWN + " \r\n") or not _is_wanted(path, text[:LONGEST], written):
        return KnownFile()
    if len(text) > LONGEST:
        text, partial = text[:LONGEST].rpartition("\n")[0], True
        drop(lesson.history, "files", "")
    return of_outline(without_secrets(lesson, without_prose(path, text)), partial)


def of_outline(outline: str, partial: bool) -> KnownFile:
    return KnownFile(zlib.compress(outline[: 2 * LONGEST].encode(errors="replace")), partial)


def keep(lesson: Lesson, path: str, known: KnownFile) -> None:
    """Replaces what is known of a file. An empty entry makes it unknown."""
    if known == KnownFile() or UNKNOWN in path:
        lesson.history.files.pop(path, None)
        return
    sources = tuple(source for source in known.sources if lesson.may_keep(source))
    lesson.put("files", path, replace(known, sources=sources))
    if known.outline:
        _make_room(lesson.history, path)


def _make_room(history: History, newest: str) -> None:
    """Programs' sources go first: most were only read or edited, and are never run as scripts."""
    sizes = {path: len(known.outline) for path, known in history.files.items() if known.outline}
    over = sum(sizes.values()) - ROOM
    if over <= 0:
        return
    for path in sorted(sizes, key=lambda path: (path == newest, kind_of(path) not in _PROGRAMS)):
        drop(history, "files", path)
        if (over := over - sizes[path]) <= 0:
            return
