"""The links that a call has made, removed or shown."""

import posixpath
import re
from collections.abc import Iterator

from policies.engine.effects import UNKNOWN, Access, Command
from policies.engine.learning.lesson import Lesson, forget_within
from policies.engine.paths import Place

_MOST_LINKS = 20
_LISTERS = {"ls", "ll", "stat", "file", "find", "tree", "eza", "exa", "get-item", "get-childitem"}
_ARROW = re.compile(r"(?: -> |: (?:broken )?symbolic link to )")
#: What stands before the name: the columns of `ls -l` and `find -ls`, or the label of `stat`.
_COLUMNS = re.compile(r".{0,200} (?:\d\d:\d\d(?::[\d.]+ [+-]\d+)?|\d{4}) +| *File: |[│├└─ \xa0]*")
_QUOTES = "'\"\u2018\u2019`"


def learn(lesson: Lesson) -> None:
    effects, links = lesson.effects, lesson.history.links
    for effect in effects.paths[:100] if links else ():
        if effect.access is Access.DELETE and not (lesson.failed or effect.filtered):
            forget_within(links, effect.path)
    found = list(effects.links.items())
    for command in effects.commands[:20]:
        if not (command.remote or command.captured):
            found += _shown(lesson, command)
    for link, target in found[:_MOST_LINKS]:
        if link != target and UNKNOWN not in link + target and lesson.may_keep(target):
            lesson.put("links", link, target)


def _shown(lesson: Lesson, command: Command) -> Iterator[tuple[str, str]]:
    if command.program in ("readlink", "realpath"):
        place, lines = lesson.effects.place.at(command.cwd), lesson.output.splitlines()
        if len(lines) == len(command.args) and all(" " not in line for line in lines):
            for name, target in zip(command.args, lines, strict=True):
                yield _link(place, name, target)
    elif command.program in _LISTERS and _ARROW.search(lesson.output):
        place = lesson.effects.place.at(command.cwd)
        folders = [arg for arg in command.args if command.program != "find" and not arg.isdigit()]
        for line in lesson.output.splitlines()[:2000]:
            start, *rest = _ARROW.split(line[:1000], 1)
            if rest and (columns := _COLUMNS.match(start)):
                name = start[columns.end() :].strip(_QUOTES).removesuffix("@")
                # A listing of one folder gives bare names.
                bare = len(folders) == 1 and name != folders[0].rstrip("/") and "/" not in name
                inside = bare and "*" not in folders[0]
                yield _link(place.at(folders[0]) if inside else place, name, rest[0].strip())


def _link(place: Place, name: str, target: str) -> tuple[str, str]:
    link = place.resolve(name)
    return link, place.at(posixpath.dirname(link)).resolve(target.strip(_QUOTES) or ".")
