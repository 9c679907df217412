"""Whether a test in a script file holds: True, False, or None where that cannot be known."""

import operator
import re
from collections.abc import Callable, Sequence
from enum import Enum
from fnmatch import fnmatchcase

from policies.engine.effects import UNKNOWN
from policies.engine.programs.ledger import Ledger
from policies.engine.programs.scope import Scope
from policies.engine.shell.expansion import Expander
from policies.engine.shell.nodes import Arithmetic, Parameter, Quoted, Widened, Word

#: Prefixes the name of a variable whose value is only one of those that it may have.
DOUBT = "?"
_GLOB = re.compile(r"[*?\[]")
_NUMBER = re.compile(r"-?\d{1,18}")
_NAME = re.compile(r"[A-Za-z_]\w*")
_CHOICES = re.compile(r"\^ \( ([\w -]{1,200}) \$")
_COMPARED = re.compile(r"(\d{1,18})(?:(==|!=|<=|>=|<|>)(\d{1,18}))?")
_LONGEST = 200
_MOST_WORDS = 40
_ORDERS: dict[str, Callable[[int, int], bool]] = {
    **dict.fromkeys(("-eq", "=="), operator.eq),
    **dict.fromkeys(("-ne", "!="), operator.ne),
    **dict.fromkeys(("-lt", "<"), operator.lt),
    **dict.fromkeys(("-le", "<="), operator.le),
    **dict.fromkeys(("-gt", ">"), operator.gt),
    **dict.fromkeys(("-ge", ">="), operator.ge),
}


class Doubt(Enum):
    """Each is kept among the variables as its value."""

    #: A branch, a loop or a program's output decides it.
    OPEN = ()
    #: It is empty unless the environment sets it, as with `${NAME:-}`.
    UNLESS_INHERITED = ("",)


def doubt_of(expander: Expander) -> Doubt | None:
    """How far what the expander has given can be relied on."""
    scope, found = expander.scope, None
    if expander.guessed:
        return Doubt.OPEN
    for name in expander.used:
        if (mark := scope.variables.get(DOUBT + name)) is not None:
            found = Doubt(mark)
        elif not (name in scope.variables or name in scope.env or name in scope.settled):
            # A file of settings that was loaded unseen may have set it.
            if expander.ledger.sourced or name == "@" or scope.lookup(name):
                return Doubt.OPEN
            found = Doubt.UNLESS_INHERITED
        if found is Doubt.OPEN:
            break
    return found


def mark(scope: Scope, name: str, doubt: Doubt | None) -> None:
    if doubt is Doubt.UNLESS_INHERITED and any(scope.variables.get(name, ())):
        doubt = None
    if doubt:
        scope.variables[DOUBT + name] = doubt.value
    else:
        scope.variables.pop(DOUBT + name, None)


def negated(holds: bool | None) -> bool | None:
    return None if holds is None else not holds


class Tester:
    def __init__(self, ledger: Ledger, scope: Scope) -> None:
        self.ledger, self.scope = ledger, scope

    def status(self, words: list[Word]) -> bool | None:
        """Whether the command succeeds, if it is a test."""
        program = self.value(words[0])
        if program in ("true", ":", "false"):
            return program != "false"
        if len(words) > _MOST_WORDS:
            return None
        if words[0] == ("((",) and isinstance(part := words[1][0], Arithmetic):
            return self._arithmetic(part.inner)
        if words[0] == ("[[",):
            return self._either(words[1:], ("||",), ("&&",), globs=True)
        if words[0] == ("[",) or program == "test":
            inner = words[1:] if program == "test" else words[1:-1]
            return self._either(inner, ("-o",), ("-a",), globs=False)
        return None

    def value(self, word: Word, pattern: bool = False, filled: bool = False) -> str | None:
        """The word's text, if it is sure. `filled` asks only whether it is empty."""
        expander = Expander(self.ledger, self.scope, lambda _: UNKNOWN)
        text, doubt = expander.text(word), doubt_of(expander)
        if UNKNOWN in text or doubt is Doubt.OPEN or len(text) > _LONGEST:
            return None
        if (doubt and filled and not text) or any(type(part) is Widened for part in word):
            return None
        # A variable that holds a glob stands for the names that it matches.
        return None if (expander.used or not pattern) and _GLOB.search(text) else text

    def matches(self, text: str | None, pattern: Word) -> bool | None:
        if pattern == ("*",) and type(pattern[0]) is str:
            return True
        wanted = self.value(pattern, pattern=True)
        if text is None or wanted is None or "[:" in wanted or "[^" in wanted:
            return None
        if any(isinstance(part, Quoted) and _GLOB.search(part.text) for part in pattern):
            return text == wanted or None
        self.ledger.budget.spend(len(text) + 4 * len(wanted))
        return fnmatchcase(text, wanted)

    def _arithmetic(self, word: Word) -> bool | None:
        text = (self.value(word) or "").replace(" ", "").replace('"', "")
        if name := _NAME.match(text):
            text = (self.value((Parameter(name[0], quoted=True),)) or "?") + text[name.end() :]
        if not (found := _COMPARED.fullmatch(text)):
            return None
        return _ORDERS[found[2] or "!="](int(found[1]), int(found[3] or 0))

    def _either(self, words: list[Word], either: Word, both: Word, globs: bool) -> bool | None:
        if words[1:2] == [("=~",)]:
            # Only a list of whole words is understood, as in `^(yes|y)$`.
            found = _CHOICES.fullmatch(" ".join(self.value(word) or "?" for word in words[2:]))
            text = self.value(words[0])
            return text in found[1].split() if found and text is not None else None
        if ("(",) in words or (Quoted("("),) in words or ("=~",) in words:
            return None
        choices = []
        for choice in _split(words, either):
            tests = [self._test(test, globs) for test in _split(choice, both)]
            choices.append(False if False in tests else None if None in tests else True)
        return True if True in choices else None if None in choices else False

    def _test(self, words: Sequence[Word], globs: bool) -> bool | None:
        match words:
            case [("!",), *rest]:
                return negated(self._test(rest, globs))
            case [word] | [("-n",), word]:
                text = self.value(word, filled=True)
                return None if text is None else bool(text)
            case [("-z",), word]:
                return negated(self._test([word], globs))
            case [left, ("=" | "==" | "!=" as sign,), right]:
                same = self._same(left, right, globs)
                return negated(same) if sign == "!=" else same
            case [left, (str(sign),), right] if sign[:1] == "-" and sign in _ORDERS:
                first, second = self.value(left) or "", self.value(right) or ""
                if _NUMBER.fullmatch(first) and _NUMBER.fullmatch(second):
                    return _ORDERS[sign](int(first), int(second))
        return None

    def _same(self, left: Word, right: Word, globs: bool) -> bool | None:
        # `x` is what old scripts put before a value that may be empty.
        wanted = self.value(right, pattern=globs, filled=True)
        if wanted in ("", "x") and self._is_inherited(left):
            return None
        text = self.value(left)
        if text is None or wanted is None:
            return None
        return self.matches(text, right) if globs else text == wanted

    def _is_inherited(self, word: Word) -> bool:
        expander = Expander(self.ledger, self.scope, lambda _: UNKNOWN)
        expander.text(word)
        return doubt_of(expander) is not None


def _split(words: Sequence[Word], joint: Word) -> list[list[Word]]:
    groups: list[list[Word]] = [[]]
    for word in words:
        if word == joint:
            groups.append([])
        else:
            groups[-1].append(word)
    return groups
