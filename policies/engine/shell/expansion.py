"""Turns words into the strings that a program gets. Globs and `~` stay as they are written."""

import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase

from policies.engine.effects import UNKNOWN
from policies.engine.programs.budget import Budget
from policies.engine.programs.ledger import Ledger
from policies.engine.programs.scope import Scope
from policies.engine.shell.nodes import Arithmetic, Parameter, Part, Quoted, Substitution, Word
from policies.engine.steps import GO_AHEAD

_BRACE_SIGNS = re.compile(r"([{,}])")
_RANGE = re.compile(r"(?:(-?\d{1,18})\.\.(-?\d{1,18})|([a-zA-Z])\.\.([a-zA-Z]))(?:\.\.-?\d+)?")
_SLICE = re.compile(r" *(-?\d{1,9})(?::(\d{1,9}))?")
_BLANKS = re.compile(r"[ \t\n]+")
_LESS_ONE = re.compile(r" *(\d{1,4}) *- *1 *")
_CHANGED = re.compile(
    r"\b([A-Za-z_]\w*+) *+(?:[-+*/%|&]?=(?!=)|\+\+|--)|(?:\+\+|--)([A-Za-z_]\w*+)"
)
_LONGEST_TRIMMED = 1024


class Expander:
    def __init__(self, ledger: Ledger, scope: Scope, run: Callable[[Substitution], str]) -> None:
        self.ledger = ledger
        self.scope = scope
        self.run = run
        #: The variables that were looked up.
        self.used: list[str] = []
        #: It has used a command's output, which may differ from what was worked out.
        self.guessed = False
        #: It has met an error that ends a script: `${1:?}`, or `$1` after `set -u`, with no `$1`.
        self.fails = False

    def fields(self, words: list[Word]) -> list[str]:
        fields: list[str] = []
        for word in words:
            if len(word) == 1:
                part = word[0]
                if type(part) is str and "{" not in part:
                    fields.append(part)
                    continue
                if type(part) is Quoted:
                    fields.append(part.text)
                    continue
            if any(isinstance(part, str) and "{" in part for part in word):
                for variant in _braces(word, self.ledger.budget):
                    fields += self._split(variant)
            else:
                fields += self._split(word)
        return fields

    def text(self, word: Word) -> str:
        """The word as one string, as in an assignment or a heredoc."""
        return "".join([" ".join(self._values(part)) for part in word])

    def _split(self, word: Word) -> list[str]:
        fields: list[list[str]] = [[]]
        for part in word:
            values = self._values(part)
            splits = isinstance(part, Parameter | Substitution) and not part.quoted
            if splits:
                values = tuple(_BLANKS.split(" ".join(values)))
                self.ledger.budget.spend(4 * len(values))
            for at, value in enumerate(values):
                if at:
                    fields.append([])
                if value or not splits:
                    fields[-1].append(value)
        return ["".join(pieces) for pieces in fields if pieces]

    def _values(self, part: Part) -> tuple[str, ...]:
        if isinstance(part, str | Quoted):
            text = part if isinstance(part, str) else part.text
            self.ledger.budget.spend(len(text))
            return (text,)
        if isinstance(part, Arithmetic):
            return (self._arithmetic(self.text(part.inner)),)
        self.guessed |= type(part) is Substitution
        values = self._parameter(part) if isinstance(part, Parameter) else (self.run(part),)
        self.ledger.budget.spend(sum(map(len, values)) + len(values))
        return values

    def _arithmetic(self, text: str) -> str:
        """Only the count of options after `getopts` is worked out. What it may set is forgotten."""
        variables = self.scope.variables
        if self.ledger.origin:
            last = _LESS_ONE.fullmatch(
                text.replace("OPTIND", "".join(variables.get("OPTIND", "?")))
            )
            if last:
                return str(int(last[1]) - 1)
            for names in _CHANGED.findall(text[:_LONGEST_TRIMMED]):
                variables["".join(names)] = (UNKNOWN,)
        return UNKNOWN

    def _count(self) -> tuple[str, ...] | None:
        self.used.append("@")
        given = self.scope.variables.get("@")
        sure = given is not None and not any(UNKNOWN in word or "*" in word for word in given)
        return (str(len(given or ())),) if sure and self.ledger.origin else None

    def _is_missing(self, name: str) -> bool:
        """Whether this is a positional parameter that a script file was not given."""
        count = self._count() if name.isdecimal() and len(name) < 9 else None
        return count is not None and int(name) > int(count[0])

    def _is_unset(self, name: str) -> bool:
        may_be_set = self.ledger.sourced or name in self.scope.inherited
        return not may_be_set and bool(GO_AHEAD.search(name[:100]))

    def _lookup(self, name: str, index: str) -> tuple[str, ...] | None:
        if name == "#":
            return self._count()
        if name in ("@", "*"):
            name, index = "@", name
        elif name.isdecimal() and name != "0" and len(name) < 9:
            name, index = "@", str(int(name) - 1)
        values = self.scope.lookup(name)
        if values is None and self.ledger.origin and self._is_unset(name):
            return ("",)
        self.used.append(name)
        if values is None or index == "@":
            return values
        if index == "*":
            return (" ".join(values),)
        if index and not (index.isdecimal() and len(index) < 9):
            return None
        return values[int(index or 0) : int(index or 0) + 1] or ("",)

    def _parameter(self, part: Parameter) -> tuple[str, ...]:
        values = self._lookup(part.name, part.index)
        if part.prefix:
            values = self._lookup(values[0], "") if values and part.prefix == "!" else None
        missing = self.ledger.origin is not None and self._is_missing(part.name)
        if not part.operator and not part.operand:
            self.fails |= missing and "-u" in self.scope.variables
            return (UNKNOWN,) if values is None else values
        operand = self.text(part.operand)
        operator = part.operator.lstrip(":") or part.operator
        is_set = values is not None and (any(values) or part.operator[:1] != ":") and not missing
        self.fails |= missing and operator == "?"
        if operator in ("-", "=") and not is_set:
            if operator == "=":
                self.scope.variables[part.name] = (operand,)
            return (operand,)
        if operator == "+":
            return (operand if is_set or values is None else "",)
        if not operator and operand.startswith("["):
            # `${list[$i]}` is one of the elements, so each is taken.
            return self._lookup(part.name, "@") or (UNKNOWN,)
        if values is None:
            return (UNKNOWN,)
        if operator in ("-", "=", "?"):
            return values
        if operator == ":" and (part.name == "@" or part.index == "@"):
            span = _span(operand, -1 if part.name == "@" else 0)
            return values[span] if span else (UNKNOWN,)
        return tuple(self._edited(value, operator, operand) for value in values)

    def _edited(self, value: str, operator: str, operand: str) -> str:
        if operator in ("^^", ",,"):
            return value.upper() if operator == "^^" else value.lower()
        if operator in ("%", "%%", "#", "##") and len(value) + len(operand) < _LONGEST_TRIMMED:
            self.ledger.budget.spend(len(value) * (4 + len(operand)))
            return _trimmed(value, operator, operand)
        if UNKNOWN not in value:
            if operator == ":" and (span := _span(operand, 0)):
                return value[span]
            old, _, new = operand.partition("/")
            if operator in ("/", "//") and old and not any(char in old for char in "*?["):
                self.ledger.budget.spend(value.count(old) * len(new))
                return value.replace(old, new, 1 if operator == "/" else -1)
        return self.ledger.derived(value)


def _span(operand: str, shift: int) -> slice | None:
    found = _SLICE.fullmatch(operand)
    if not found:
        return None
    start = int(found[1])
    start += shift if start > 0 else 0
    return slice(start, (start + int(found[2]) or None) if found[2] else None)


def _trimmed(value: str, operator: str, pattern: str) -> str:
    sizes = range(len(value) + 1)
    for size in reversed(sizes) if len(operator) == 2 else sizes:
        cut = size if operator[0] == "#" else len(value) - size
        gone, kept = value[:cut], value[cut:]
        if operator[0] == "%":
            gone, kept = kept, gone
        if fnmatchcase(gone, pattern):
            return kept
    return value


def _braces(word: Word, budget: Budget) -> list[Word]:
    """Brace expansion: `a{b,c}` gives `ab` and `ac`."""
    # For each open brace, its alternatives so far; each alternative is a list of variants.
    stack: list[list[list[Word]]] = [[[()]]]

    def extend(endings: list[Word]) -> None:
        starts = stack[-1][-1]
        longest = max(map(len, starts)) + max(map(len, endings))
        budget.spend(len(starts) * len(endings) * (8 + longest))
        stack[-1][-1] = [start + ending for start in starts for ending in endings]

    def as_written(alternatives: list[list[Word]], closer: Word) -> None:
        for at, variants in enumerate(alternatives):
            extend([("," if at else "{", *variant) for variant in variants])
        extend([closer])

    for part in _cut_at_braces(word):
        if part == "{":
            stack.append([[()]])
        elif part == "," and len(stack) > 1:
            stack[-1].append([()])
        elif part == "}" and len(stack) > 1:
            alternatives = stack.pop()
            if len(alternatives) > 1:
                extend([variant for variants in alternatives for variant in variants])
            elif members := _range(alternatives[0][0]):
                extend([(member,) for member in members])
            else:
                as_written(alternatives, ("}",))
        else:
            extend([(part,)])
    while len(stack) > 1:
        as_written(stack.pop(), ())
    return stack[0][0]


def _cut_at_braces(word: Word) -> Iterator[Part]:
    for part in word:
        if isinstance(part, str):
            yield from filter(None, _BRACE_SIGNS.split(part))
        else:
            yield part


def _range(word: Word) -> list[str]:
    found = len(word) == 1 and isinstance(word[0], str) and _RANGE.fullmatch(word[0])
    if not found:
        return []
    if found[1]:
        # No rule turns on a number in the middle, and `{1..100000}` is honest work.
        return [found[1], found[2]]
    low, high = sorted((ord(found[3]), ord(found[4])))
    return [chr(code) for code in range(low, high + 1)]
