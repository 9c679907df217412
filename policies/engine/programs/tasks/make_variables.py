"""Make's variables and functions."""

import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from policies.engine.effects import UNKNOWN, Origin
from policies.engine.programs.tasks.job import Job

_BUILT_IN = {"MAKE": "make", "RM": "rm -f", "CC": "cc", "CXX": "c++", "AR": "ar", "MAKEFLAGS": ""}
_FUNCTION = re.compile(r"([a-z-]{2,12})[ \t]+")
_BRACKET = re.compile(r"[(){},]")
_NAME = re.compile(r"[A-Za-z_]\w*")
#: A variable that nothing known sets is left to the shell, to which it is unknown.
_UNSET = re.compile(r"\$\{\w+\}")
_REFERENCE_WORK = 20


@dataclass(frozen=True, slots=True)
class Variable:
    text: str
    #: It is expanded each time that it is used.
    recursive: bool = False


class Variables:
    def __init__(self, job: Job, folder: str) -> None:
        self.job, self.folder = job, folder
        self.table = {"CURDIR": Variable(folder)}
        #: Those from the command line, which assignments leave alone.
        self.fixed: set[str] = set()
        #: Some of the makefile's text is not known, and may set any variable.
        self.incomplete = False
        #: The line that is being expanded.
        self.origin = Origin("", 0)
        self._expanding: set[str] = set()

    def assign(self, name: str, operator: str, text: str, override: bool = False) -> None:
        if (name in self.fixed and not override) or (operator == "?=" and self.is_set(name)):
            return
        if operator == "+=":
            before = self.table.get(name) or Variable(self.job.inherited(name) or "", True)
            added = text if before.recursive else self.expand(text)
            self.job.budget.spend(len(before.text) // 16)
            self.table[name] = Variable(f"{before.text} {added}".lstrip(), before.recursive)
        elif operator == "!=":
            self.table[name] = Variable(self._shell(self.expand(text)))
        else:
            simple = operator[0] == ":"
            self.table[name] = Variable(self.expand(text) if simple else text, not simple)

    def is_set(self, name: str) -> bool:
        return name in self.table or self.job.inherited(name) is not None

    def value(self, name: str) -> str:
        variable = self.table.get(name)
        if variable is None:
            known = _BUILT_IN.get(name, self.job.inherited(name))
            return known if known is not None else f"${{{name}}}" if _NAME.fullmatch(name) else ""
        if not variable.recursive:
            return variable.text
        if name in self._expanding:
            return UNKNOWN
        self._expanding.add(name)
        text = self.expand(variable.text)
        self._expanding.remove(name)
        return text

    def tested(self, text: str) -> str:
        """Expands text for a condition, in which a variable that is not set is empty."""
        return _UNSET.sub(UNKNOWN if self.incomplete else "", self.expand(text)).strip()

    def expand(self, text: str) -> str:
        if "$" not in text:
            return text
        parts, at, budget = [], 0, self.job.budget
        with budget:
            while (start := text.find("$", at)) >= 0:
                parts.append(text[at:start])
                sign, at = text[start + 1 : start + 2], start + 2
                if sign in ("(", "{"):
                    at = next(
                        (end for end, char in _separators(text, at) if char != ","), len(text)
                    )
                    parts.append(self._reference(text[start + 2 : at]))
                    at += 1
                else:
                    parts.append("$" if sign == "$" else self.value(sign))
                budget.spend(_REFERENCE_WORK + at - start + len(parts[-1]))
        return "".join(parts) + text[at:]

    def _reference(self, text: str) -> str:
        if call := _FUNCTION.match(text):
            return self._function(call[1], text[call.end() :])
        name, _, change = self.expand(text).partition(":")
        old, changes, new = change.partition("=")
        if not changes:
            return UNKNOWN if UNKNOWN in name or "$" in name else self.value(name)
        stem = "" if "%" in old else "%"
        return self._replaced(stem + old, stem + new, self.value(name))

    def _function(self, name: str, text: str) -> str:
        if name == "shell":
            return self._shell(self.expand(text))
        given = split_arguments(text)
        first, second, third = [*given, "", ""][:3]
        match name:
            case "if":
                test = self.tested(first)
                return UNKNOWN if UNKNOWN in test else self.expand(second if test else third)
            case "or":
                return next(filter(None, map(self.tested, given)), "")
            case "and":
                return self.expand(given[-1]) if all(map(self.tested, given)) else ""
            case "call":
                values = {str(at): self.expand(each) for at, each in enumerate(given)}
                return self._with(values, f"$({values['0'].strip()})")
            case "foreach":
                items = self.expand(second).split()
                return " ".join([self._with({first.strip(): item}, third) for item in items])
            case "patsubst":
                return self._replaced(*map(self.expand, (first.strip(), second, third)))
            case "abspath" | "realpath":
                paths = self.expand(first).split()
                self.job.budget.spend(len(paths) * len(self.folder))
                return " ".join([self.job.resolve(path, self.folder) for path in paths])
            case "wildcard":
                return UNKNOWN if self.incomplete else self._existing(self.expand(first))
            case "error" | "warning" | "info" | "eval":
                return ""
        if name not in _TEXT_FUNCTIONS:
            return UNKNOWN
        expand = self.tested if name in _TESTS else self.expand
        a, b, c = map(expand, (first, second, third))
        self.job.budget.spend((len(a) + len(c)) * (len(b) + 1) // 8)
        return UNKNOWN if name in _TESTS and UNKNOWN in a + b else _TEXT_FUNCTIONS[name](a, b, c)

    def _existing(self, patterns: str) -> str:
        """A pattern stands for what it matches. Whether one plain file exists cannot be known."""
        return patterns if "*" in patterns or self.job.source(patterns, self.folder) else UNKNOWN

    def _replaced(self, pattern: str, new: str, text: str) -> str:
        self.job.budget.spend(len(text) * (len(new) + 1) // 8)
        stems = [(word, stem_of(pattern, word)) for word in text.split()]
        return " ".join([w if stem is None else new.replace("%", stem, 1) for w, stem in stems])

    def _with(self, values: dict[str, str], text: str) -> str:
        outer = self.table
        self.job.budget.spend(_REFERENCE_WORK + len(outer) // 4 + len(text))
        self.table = outer | {name: Variable(value) for name, value in values.items()}
        text, self.table = self.expand(text), outer
        return text

    def _shell(self, command: str) -> str:
        return self.job.capture(command, self.origin, self.folder).replace("\n", " ")


def stem_of(pattern: str, word: str) -> str | None:
    """What `%` stands for, if the word fits the pattern."""
    start, wild, end = pattern.partition("%")
    if not wild:
        return "" if word == pattern else None
    fits = word.startswith(start) and word[len(start) :].endswith(end)
    return word[len(start) : len(word) - len(end)] if fits else None


def split_arguments(text: str) -> list[str]:
    cuts = [at for at, char in _separators(text, 0) if char == ","]
    return [text[a + 1 : b] for a, b in zip([-1, *cuts], [*cuts, len(text)], strict=True)]


def _separators(text: str, start: int) -> Iterator[tuple[int, str]]:
    """The commas and closing brackets that no bracket after `start` encloses."""
    depth = 0
    for found in _BRACKET.finditer(text, start):
        if found[0] in "({":
            depth += 1
        elif not depth:
            yield found.start(), found[0]
        elif found[0] != ",":
            depth -= 1


def _filtered(patterns: str, text: str, keep: bool) -> str:
    each = patterns.split()
    return " ".join(w for w in text.split() if any(stem_of(p, w) is not None for p in each) is keep)


def _word(number: str, text: str) -> str:
    at = int(number) if number.isdecimal() and len(number) < 5 else 0
    return "".join(text.split()[at - 1 : at])


_TESTS = ("filter", "filter-out", "findstring")
_TEXT_FUNCTIONS: dict[str, Callable[[str, str, str], str]] = {
    "strip": lambda text, *_: " ".join(text.split()),
    "sort": lambda text, *_: " ".join(sorted(set(text.split()))),
    "subst": lambda old, new, text: text.replace(old, new) if old else text + new,
    "findstring": lambda part, text, _: part if part in text else "",
    "filter": lambda patterns, text, _: _filtered(patterns, text, True),
    "filter-out": lambda patterns, text, _: _filtered(patterns, text, False),
    "firstword": lambda text, *_: "".join(text.split()[:1]),
    "lastword": lambda text, *_: "".join(text.split()[-1:]),
    "word": lambda number, text, _: _word(number.strip(), text),
    "addprefix": lambda start, text, _: " ".join(start + word for word in text.split()),
    "addsuffix": lambda end, text, _: " ".join(word + end for word in text.split()),
    "notdir": lambda text, *_: " ".join(map(posixpath.basename, text.split())),
    "dir": lambda text, *_: " ".join(f"{posixpath.dirname(w) or '.'}/" for w in text.split()),
}
