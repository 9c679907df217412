"""What is declared about tools: by the built-in catalogue, or under a policy set's `tools`."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from policies.engine.actions import Listing
from policies.engine.calls import Call
from policies.engine.effects import Action, Basis, Command, Target
from policies.engine.rules.command_patterns import ANY, CommandPattern, read_forms, switched_on
from policies.engine.rules.metering import STEP, Meter
from policies.engine.rules.patterns import RegexSet, encoded, glob_source, has_glob

_ORDER = {action: at for at, action in enumerate(Action)}
#: Longer names are looked up anew each time, so that the cache stays small.
_LONGEST_REMEMBERED = 200


@dataclass(frozen=True, slots=True)
class ToolTest:
    line: int
    call: Call
    expect: Action | Target


@dataclass(frozen=True, slots=True, eq=False)
class Tool:
    """One entry under `tools`."""

    names: tuple[str, ...]
    patterns: tuple[tuple[Action, str], ...] = ()
    #: None leaves other calls to the guess.
    otherwise: Action | None = None
    target: Target | None = None
    never_local: bool = False
    dry_run: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    tests: tuple[ToolTest, ...] = ()


@dataclass(frozen=True, slots=True)
class _Row:
    #: The lowest wins: the pattern with the most words, and then the more harmful action.
    rank: tuple[int, int]
    action: Action
    pattern: CommandPattern


@dataclass(slots=True)
class _Filed:
    """One name's patterns, under a word that each cannot match without."""

    tool: Tool
    name: str
    _by_word: dict[str, list[_Row]] | None = field(default=None, init=False)

    def rows(self, command: Command) -> list[_Row]:
        if (by_word := self._by_word) is None:
            by_word = self._by_word = self._compile()
        words = by_word.keys() & map(str.lower, (ANY, *command.args, *command.words))
        return [row for word in words for row in by_word[word]] if words else []

    def _compile(self) -> dict[str, list[_Row]]:
        """Compiled at first use, as a process meets few of the catalogue's tools."""
        by_word = defaultdict(list)
        for action, text in self.tool.patterns:
            forms = read_forms(self.name if text == "*" else f"{self.name} {text}")
            length = sum(word not in ("*", "**") for word in text.split())
            row = _Row((-length, _ORDER[action]), action, CommandPattern(forms))
            for word in {word for _, form in forms for word in form.required_words}:
                by_word[word].append(row)
        return dict(by_word)


class Catalogue:
    def __init__(self, tools: Iterable[Tool], basis: Basis) -> None:
        self._basis = basis
        self._exact: dict[str, list[_Filed]] = {}
        self._globs: list[_Filed] = []
        for tool in tools:
            for name in tool.names:
                filed = self._globs if has_glob(name) else self._exact.setdefault(name, [])
                filed.append(_Filed(tool, name))
        self._set = (
            RegexSet(glob_source(each.name) for each in self._globs) if self._globs else None
        )
        self._remembered = lru_cache(maxsize=512)(self._entries)

    def _entries(self, program: str) -> Sequence[_Filed] | Listing:
        """The entries that name the program, or what they say if that is the same of any call."""
        found = sorted(self._set.matching(encoded(program))) if self._set else ()
        entries = (*self._exact.get(program, ()), *(self._globs[at] for at in found))
        if entries and not any(each.tool.patterns or each.tool.dry_run for each in entries):
            return self._listing(entries, Command(program), Meter())
        return entries

    def look_up(self, command: Command, meter: Meter) -> Listing | None:
        """What the entries say of this command. None if no entry names its program."""
        program = command.program
        found = (self._remembered if len(program) < _LONGEST_REMEMBERED else self._entries)(program)
        if isinstance(found, Listing):
            return found
        return self._listing(found, command, meter) if found else None

    def _listing(self, entries: Sequence[_Filed], command: Command, meter: Meter) -> Listing:
        listing, best = Listing(self._basis), None
        for entry in entries:
            tool = entry.tool
            meter.spend(2 * STEP + 10 * (len(command.words) + len(tool.dry_run) + len(tool.text)))
            for row in entry.rows(command) if tool.patterns else ():
                if (not best or row.rank < best.rank) and row.pattern.matches(command, meter):
                    best = row
            listing.action = listing.action or tool.otherwise
            listing.target = listing.target or tool.target
            listing.never_local |= tool.never_local
            listing.text += tool.text
            for flag in tool.dry_run:
                listing.dry_run |= switched_on(command.flags, flag) or flag in command.words
        if best:
            listing.action = best.action
        return listing
