"""Command patterns, such as `git push --force`, read by the same parser as the commands."""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from math import prod

from policies.engine.effects import UNKNOWN, Command
from policies.engine.programs import knows_flags, parse_command
from policies.engine.programs.syntax import Syntax, parse
from policies.engine.rules.metering import STEP, Meter
from policies.engine.rules.patterns import (
    RegexSet,
    Words,
    encoded,
    glob_source,
    has_glob,
    word_pattern,
)
from policies.engine.rules.problems import BadPattern

#: Stands in an index key for a first argument that the pattern leaves open.
ANY = "*"
_GAP, _END = "**", "$"
_MOST_FORMS = 1000
_CMDLET = Syntax(single_dash=True)


def switched_on(flags: Mapping[str, Sequence[str]], flag: str) -> bool:
    values = flags.get(flag)
    if not values:
        return values is not None
    value = values[-1].lower()
    return value not in ("false", "$false") and (flag, value) != ("--dry-run", "none")


@dataclass(frozen=True, slots=True)
class _Form:
    """One way to write a pattern, with no choice left in its program, subcommand or flags."""

    #: A pattern for each argument. None stands for any number of arguments.
    args: tuple[Words | None, ...]
    flags: tuple[tuple[str, tuple[Words, ...]], ...]
    needs_separator: bool

    @classmethod
    def of(cls, command: Command, closed: bool) -> "_Form":
        args = [None if arg == _GAP else word_pattern(arg.lower()) for arg in command.args]
        flags = [
            (flag, tuple(word_pattern(value.lower()) for value in values))
            for flag, values in command.flags.items()
        ]
        args += [] if closed else [None]
        separated = command.separator is not None
        return cls(tuple(args), tuple(flags), separated)

    @property
    def required_words(self) -> Iterable[str]:
        """A command that matches has one of these among its words. `ANY` if none is certain."""
        for words in reversed(self.args):
            if words and words.are_literal and not any("=" in word for word in words.literals):
                return words.literals
        return (ANY,)

    def matches(self, command: Command, meter: Meter) -> bool:
        meter.spend(STEP + 10 * len(self.flags) + len(command.text) // 64)
        if self.needs_separator and command.separator is None:
            return False
        for flag, wanted in self.flags:
            if not wanted and not switched_on(command.flags, flag):
                return False
            for words in wanted:
                values = command.flags.get(flag, ())
                meter.spend(STEP * len(values))
                if not any(value.lower() in words for value in values):
                    return False
        return self._fits(command.args, meter)

    def _fits(self, args: Sequence[str], meter: Meter) -> bool:
        """Wildcard matching that only ever returns to the latest gap, so it stays linear."""
        pattern, at, seen = self.args, 0, 0
        gap, gap_seen = -1, 0
        while seen < len(args):
            if at < len(pattern) and (words := pattern[at]) is None:
                if at == len(pattern) - 1:
                    return True
                gap, gap_seen = at, seen
                at += 1
            elif at < len(pattern) and words is not None and args[seen].lower() in words:
                at, seen = at + 1, seen + 1
            elif gap < 0:
                return False
            else:
                meter.spend(STEP // 2 * (at - gap))
                gap_seen += 1
                at, seen = gap + 1, gap_seen
        return all(words is None for words in pattern[at:])


def _values_attached(command: Command) -> list[str]:
    words = list(command.words[:1])
    for word in command.words[1:]:
        if command.flags.get(words[-1]) == () and not word.startswith("-"):
            words[-1] += f"={word}"
        else:
            words.append(word)
    return words


def _with_values_guessed(command: Command, meter: Meter | None = None) -> Command | None:
    """For a program with no table row: the reading in which `--env prod` is one flag."""
    if not command.flags or knows_flags(command.program):
        return None
    if meter:
        meter.spend(STEP * (5 + len(command.words)))
    words = _values_attached(command)
    return parse_command(words) if len(words) < len(command.words) else None


class CommandKeys:
    """Finds the keys, each a program and a first argument, that a command could be filed under."""

    def __init__(self, keys: Iterable[tuple[str, str]]) -> None:
        self._programs = {program for program, _ in keys}
        self._globs = sorted(filter(has_glob, self._programs))
        self._set = RegexSet(map(glob_source, self._globs)) if self._globs else None
        self._remembered = lru_cache(maxsize=256)(self._names_of)

    def _names_of(self, program: str) -> set[str]:
        found = self._set.matching(encoded(program)) if self._set else ()
        return {program, *(self._globs[at] for at in found)} & self._programs

    def of(self, command: Command) -> Sequence[tuple[str, str]]:
        program = command.program
        if not (names := (self._remembered if len(program) < 64 else self._names_of)(program)):
            return ()
        firsts = {command.args[0].lower(), ANY} if command.args else (ANY,)
        return [(name, first) for name in names for first in firsts]


def _as_cmdlet(command: Command) -> list[Command]:
    """`Remove-Item -Recurse x`: a parameter is one word, and the next one may be its value."""
    words = [word.lower() for word in command.words]
    switches = parse(command.program, words, _CMDLET)
    return [switches, parse(command.program, _values_attached(switches), _CMDLET)]


def read_forms(pattern: str) -> list[tuple[tuple[str, str], _Form]]:
    pattern = pattern.replace("<unknown>", UNKNOWN)
    try:
        words = shlex.split(pattern) if "'" in pattern or '"' in pattern else pattern.split()
    except ValueError:
        raise BadPattern("a quote is not closed.") from None
    if operator := next((word for word in words if word in ("|", "||", "&&", ";")), None):
        raise BadPattern(f"a pattern names one command, so it cannot hold `{operator}`.")
    closed = words[-1] == _END
    words = words[:-1] if closed else words
    if not words or not words[0] or words[0].startswith("-") or "=" in words[0]:
        raise BadPattern("a pattern starts with a program, or with `*` for any.")
    # What a flag means depends on the program and its subcommand, so those choices are written out.
    choices = [
        word.split("|") if (at < 2 and word[:1] != "-") or "|-" in word else [word]
        for at, word in enumerate(words)
    ]
    if prod(map(len, choices)) > _MOST_FORMS:
        raise BadPattern(f"the `|` choices give more than {_MOST_FORMS} commands.")
    forms = []
    for chosen in product(*choices):
        command = parse_command(chosen)
        first = command.args[0].lower() if command.args else ANY
        if has_glob(first) or "|" in first or not knows_flags(command.program):
            first = ANY
        key = command.program, first
        forms.append((key, _Form.of(command, closed)))
        if guessed := _with_values_guessed(command):
            forms.append((key, _Form.of(guessed, closed)))
        if command.flags and "-" in command.program and not knows_flags(command.program):
            forms += [(key, _Form.of(cmdlet, closed)) for cmdlet in _as_cmdlet(command)]
    return forms


class CommandPattern:
    """Matches a command that fits any of several patterns."""

    def __init__(self, forms: Iterable[tuple[tuple[str, str], _Form]]) -> None:
        by_key = defaultdict(list)
        for key, form in forms:
            by_key[key].append(form)
        self.by_key = dict(by_key)
        self._keys = CommandKeys(by_key)

    def matches(self, command: Command, meter: Meter | None = None) -> bool:
        if not (keys := self._keys.of(command)):
            return False
        meter = meter or Meter()
        forms = [form for key in keys for form in self.by_key.get(key, ())]
        for form in forms:
            if form.matches(command, meter):
                return True
        guessed = _with_values_guessed(command, meter) if forms else None
        return guessed is not None and any(form.matches(guessed, meter) for form in forms)
