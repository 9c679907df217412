"""Flags read as each program reads them, so that every spelling comes out the same."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property

from policies.engine.effects import Command


class Takes(Enum):
    NOTHING = ""
    VALUE = "="
    ATTACHED = "=?"
    PAIR = "=="


_Flags = dict[str, tuple[str, Takes]]


@dataclass(frozen=True)
class Syntax:
    """How a program, or one of its subcommands, reads its arguments.

    `flags` lists flags apart by spaces. `|` joins the spellings of one, and the last is canonical.
    A final `=` takes a value, `==` takes two, and `=?` takes one only if attached (`-i.bak`).
    A flag that is not listed takes no value unless written `--name=value`.
    """

    flags: str = ""
    #: Keyed by spellings joined with `|`; the last is the one that `Command.args` holds.
    subcommands: Mapping[str, "Syntax"] = field(default_factory=dict)
    #: `-name` is one flag and the same as `--name`, as in Go. The canonical form has one dash.
    single_dash: bool = False
    #: A unique prefix of a listed long flag stands for it, as with getopt and git.
    prefixes: bool = False
    #: Its flags keep their meaning after a subcommand.
    inherited: bool = True
    #: Flags end at this operand, counted from 1. The rest belongs to what it starts.
    flags_end_at: int = 0
    #: Canonical flags after whose value no more flags are read, as with `python -m`.
    last_flags: tuple[str, ...] = ()

    @cached_property
    def root(self) -> "_Level":
        return _Level(self, {}, self.single_dash, self.prefixes)


class _Level:
    """A `Syntax` as look-up tables, with what it inherits."""

    def __init__(self, syntax: Syntax, outer: _Flags, single_dash: bool, prefixes: bool) -> None:
        self.single_dash = single_dash or syntax.single_dash
        self.prefixes = prefixes or syntax.prefixes
        self.flags_end_at = syntax.flags_end_at
        self.last_flags = syntax.last_flags
        self.flags = dict(outer)
        for entry in syntax.flags.split():
            names = entry.rstrip("=?") if "=" in entry else entry
            spellings = [self.spell(name) for name in names.split("|")]
            self.flags |= dict.fromkeys(spellings, (spellings[-1], Takes(entry[len(names) :])))
        self.subcommands: dict[str, tuple[str, _Level]] = {}
        passed_on = self.flags if syntax.inherited else {}
        for names, inner in syntax.subcommands.items():
            level = _Level(inner, passed_on, self.single_dash, self.prefixes)
            spellings = names.split("|")
            self.subcommands |= dict.fromkeys(spellings, (spellings[-1], level))

    def spell(self, name: str) -> str:
        return name[1:] if self.single_dash and name.startswith("--") else name

    def long_flag(self, name: str) -> tuple[str, Takes]:
        name = self.spell(name)
        if known := self.flags.get(name):
            return known
        if self.prefixes and name.startswith("--"):
            fits = {flag for spelling, flag in self.flags.items() if spelling.startswith(name)}
            if len(fits) == 1:
                return fits.pop()
        return name, Takes.NOTHING

    def split(self, word: str) -> list[tuple[str, Takes, str | None]]:
        """The flags in one word, each with the value attached to it."""
        if known := self.flags.get(word):
            return [(*known, None)]
        name, equals, value = word.partition("=")
        if (
            self.single_dash
            or word[1] == "-"
            or (name in self.flags and len(name) > 2)
            or (equals and not any(f"-{letter}" in self.flags for letter in name[1:]))
        ):
            return [(*self.long_flag(name), value if equals else None)]
        if word[1:].isdigit():
            return [(word, Takes.NOTHING, None)]
        found: list[tuple[str, Takes, str | None]] = []
        for end, letter in enumerate(word[1:], 2):
            flag, takes = self.flags.get(f"-{letter}") or (f"-{letter}", Takes.NOTHING)
            if takes is not Takes.NOTHING or word[end : end + 1] == "=":
                # Go's tools take `-n=x` for `-n x`, but in `cut -d=` the sign is the value.
                return [*found, (flag, takes, word[end:].removeprefix("=") or word[end:] or None)]
            found.append((flag, takes, None))
        return found


def program_name(word: str) -> str:
    name = word.rpartition("/")[2].rpartition("\\")[2].lower()
    return name[:-4] if name.endswith((".exe", ".cmd", ".bat")) else name


def parse(program: str, words: Sequence[str], syntax: Syntax) -> Command:
    level = syntax.root
    args: list[str] = []
    flags: dict[str, list[str]] = {}
    separator = None
    operands = 0
    at = 1
    while at < len(words):
        word = words[at]
        at += 1
        if word == "--":
            separator = len(args)
            break
        if len(word) > 1 and word[0] == "-":
            for flag, takes, attached in level.split(word):
                values = flags.setdefault(flag, [])
                if attached is not None:
                    values.append(attached)
                elif takes is Takes.VALUE or takes is Takes.PAIR:
                    count = 1 if takes is Takes.VALUE else 2
                    values += words[at : at + count]
                    at += count
            if flag in level.last_flags:
                break
        elif not operands and word in level.subcommands:
            name, level = level.subcommands[word]
            args.append(name)
        else:
            args.append(word)
            operands += 1
            if operands == level.flags_end_at:
                break
    args += words[at:]
    text = " ".join(words)
    if text.count(" ") >= len(words) or "" in words:
        text = " ".join([f"'{word}'" if " " in word or not word else word for word in words])
    return Command(
        program,
        tuple(args),
        {flag: tuple(values) for flag, values in flags.items()} if flags else {},
        text=text,
        words=tuple(words),
        separator=separator,
    )
