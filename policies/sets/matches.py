"""The ways in which a rule could match a call, from the narrowest to the widest."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from policies.engine.effects import UNKNOWN, Command, Effects, PathEffect
from policies.engine.paths import Place
from policies.engine.rules.matching import Subject, command_of
from policies.engine.rules.tracing import describe

_WORD = re.compile(r"[a-z][a-z0-9:_-]*")
_LITERAL = re.compile(r"[\w.+@/~:-][\w.+@/~: -]*")
#: What a pattern might not take at its word.
_SPECIAL = re.compile(rf"[^\w.+@/~:=,% {UNKNOWN}-]")
_MASK = re.compile(r"\[redacted:[\w-]+\]")
_INCIDENTAL = ("cd", "echo", "head", "tail", "true", "set", "export")
_LONGEST_WORD, _MOST_NARROW = 200, 5


@dataclass(frozen=True)
class Suggestion:
    key: str
    pattern: str

    @property
    def clause(self) -> dict[str, str]:
        return {self.key: self.pattern}


def matches_for(effects: Effects, matched: str) -> list[Suggestion]:
    """`matched` is what a rule found in the call, if any did. Matches for that part come first."""
    found = list(_candidates(effects))
    at_fault = {
        command_of(subject) or id(subject)
        for _, subject in found
        if subject and describe(subject) == matched
    }

    def unlikeliness(subject: Subject | None) -> tuple[bool, bool]:
        command = command_of(subject) if subject else None
        incidental = command is not None and command.program in _INCIDENTAL
        return (command or id(subject)) not in at_fault, incidental

    found.sort(key=lambda pair: unlikeliness(pair[1]))
    # A call with many commands or paths must not crowd out the wider matches.
    narrow = dict.fromkeys(one for one, subject in found if _is_narrow(one, subject))
    surplus = set(list(narrow)[_MOST_NARROW:])
    return sorted(dict.fromkeys(one for one, _ in found), key=surplus.__contains__)


def _is_narrow(suggestion: Suggestion, subject: Subject | None) -> bool:
    return isinstance(subject, PathEffect) or suggestion.pattern.endswith(" $")


def _candidates(effects: Effects) -> Iterator[tuple[Suggestion, Subject | None]]:
    commands = [one for one in effects.commands if not one.wrapper]
    commands = [one for one in commands if _LITERAL.fullmatch(one.program)]
    for command in commands:
        words = (_glob_for(word).replace(UNKNOWN, "<unknown>") for word in command.words[1:])
        quoted = (shlex.quote(word) if " " in word or not word else word for word in words)
        yield Suggestion("command", " ".join([command.program, *quoted, "$"])), command
    for effect in effects.paths:
        if UNKNOWN not in effect.path:
            path = _glob_for(_as_written(effect.path, effects.place))
            yield Suggestion(f"{effect.access}s", path), effect
    if effects.mcp and _LITERAL.fullmatch(name := "/".join(effects.mcp)):
        yield Suggestion("mcp", name), None
    for host in effects.hosts:
        if _LITERAL.fullmatch(host.host):
            yield Suggestion("host", host.host), host
    for statement in effects.statements:
        yield Suggestion("statement", statement.verb), statement
    for command in commands:
        yield from ((Suggestion("command", one), command) for one in _wider(command))
    if effects.mcp and _LITERAL.fullmatch(effects.mcp[0]):
        yield Suggestion("mcp", effects.mcp[0]), None


def _wider(command: Command) -> Iterator[str]:
    words = [command.program, *takewhile(_WORD.fullmatch, command.args[:2])]
    stem = " ".join(words[:2])
    flags = [flag for flag, values in command.flags.items() if not values][:3]
    patterns = " ".join([stem, *flags]), " ".join(words), stem, command.program
    return filter(_LITERAL.fullmatch, sorted(patterns, key=lambda one: -one.count(" ")))


def _glob_for(text: str) -> str:
    """A glob that fits the text and little else."""
    glob = "*".join(_SPECIAL.sub("?", part) for part in _MASK.split(text))
    return glob if len(glob) <= _LONGEST_WORD else f"{glob[:_LONGEST_WORD]}*"


def _as_written(path: str, place: Place) -> str:
    if place.workspace not in ("", "/", place.home) and path.startswith(f"{place.workspace}/"):
        return "." + path.removeprefix(place.workspace)
    if place.home and path.startswith(f"{place.home}/"):
        return "~" + path.removeprefix(place.home)
    return path
