"""Cuts Bash text into simple commands and the outline of keywords that holds them.

tree-sitter-bash nests statements well, but it cuts words, redirections, heredocs and line ends
differently from Bash, often with no error. So it is shown only the outline, such as
`if c ; then c && c ; fi`, in which none of those occur.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from policies.engine.programs.builtins import DECLARING
from policies.engine.shell.nodes import (
    Assignment,
    Literals,
    Parameter,
    Quoted,
    Redirect,
    Simple,
    Word,
)
from policies.engine.shell.shortcut import LINKS, STATEMENTS, split_literals
from policies.engine.shell.words import Scanner

_BLANKS = re.compile(r"(?>[ \t\r]++|\\\r?\n)*+(?:#[^\n]*+)?")
_BLANK_LINES = re.compile(r"(?>[ \t\r\n]++|\\\n|#[^\n]*+)*+")
_OPERATOR = re.compile(r";;&?|;&|&&|\|\||\|&?|[;\n)]|&(?!>)")
_REDIRECT = re.compile(r"(\d{0,9}|\{\w{1,64}\})(<<<|<<-?|&>>?|>>|>\||[<>]&|<>|[<>](?!\())")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*+)(\[[^\]\s`(]{0,64}\])?(\+?)=")
_END = r"(?=[\s;&|()<>]|\Z)"
_KEYWORD = re.compile(
    r"(?:if|then|elif|else|fi|for|select|while|until|do|done|case|esac|function|coproc|[{}!]|\[\["
    rf"|time(?:[ \t]+-p)?(?=[ \t]+(?:[{{(!]|\[\[|\w+=|(?:if|for|while|until|case)\s))){_END}"
)
_IN = re.compile(rf"in{_END}")
_TEST_END = re.compile(rf"\]\]{_END}")
_TEST_JOINT = re.compile(r"&&|\|\||[(<>]")
_ARRAY_END = re.compile(r"\)")
_NO_QUOTES = str.maketrans("", "", "\"'\\")
_NO_PARAMETERS = re.compile(r"[ \t]*\([ \t]*\)")
_COPROCESS_NAME = re.compile(r"[ \t]+\w+(?=[ \t]+[{(])")
_DECLARING = [(name,) for name in DECLARING]
#: Most arguments: blanks, then one piece with nothing in it to expand.
_EASY_WORD = re.compile(
    r"""[ \t]++(?:((?!~[+-])[\w./:=,@%+*~-]++)|'([^']*+)'|"([^"\\$`]*+)")(?=[ \t\n;&|)]|\Z)"""
)
_OPENERS = {"if", "while", "until", "for", "case", "{", "("}
_CLOSERS = {"fi", "done", "esac", "}", ")"}
_BEFORE_STATEMENT = {";", "then", "else", "do", "{", "(", "v)"}
_ENDS_COMMAND = {"c", *_CLOSERS}
#: The constructs that a token can be directly inside.
_INSIDE = {
    **dict.fromkeys(("then", "elif", "else", "fi"), (["if"],)),
    **dict.fromkeys(("do", "done"), (["while"], ["until"], ["for"])),
    **dict.fromkeys((";;", "esac"), (["case"],)),
    "}": (["{"],),
    ")": (["("],),
}


@dataclass(slots=True)
class Outline:
    """One statement at the top of a script. Few differ, so the grammar's answers can be kept."""

    tokens: list[str] = field(default_factory=list)
    #: What some tokens stand for, by their number: a command, a header, a closer's redirections.
    leaves: dict[int, Simple] = field(default_factory=dict)
    #: The tokens that stand for a run of literal commands, by their number.
    literals: dict[int, Literals] = field(default_factory=dict)
    #: The operator that each `&&` stands for. Pipes are the grammar's slowest and least sure part.
    joints: dict[int, str] = field(default_factory=dict)
    #: Set if this is plainly not Bash. It is then not parsed, as error recovery is quadratic.
    broken: bool = False
    in_file: bool = False
    #: The numbers of the tokens that follow a `!`.
    negated: set[int] = field(default_factory=set)
    #: An arm of a `case` ends in `;&` or `;;&`.
    falls_through: bool = False

    def command(self, at: int) -> Simple | Literals:
        return self.literals.get(at) or self.leaves[at]


def _may_follow(previous: str, token: str) -> bool:
    if token in (";", "&", "&&"):
        return previous in _ENDS_COMMAND
    if previous == "f()":
        return token in _OPENERS or token == "c"
    return previous not in _ENDS_COMMAND or token == ";;"


class Outliner:
    def __init__(self, scanner: Scanner, parenthesized: bool) -> None:
        self.scanner = scanner
        self.parenthesized = parenthesized
        self.outline = Outline(in_file=scanner.origin is not None)
        self.open: list[str] = []

    def read(self) -> Iterator[Outline]:
        scanner, text = self.scanner, self.scanner.text
        while self._skip(_BLANKS) < len(text):
            if operator := _OPERATOR.match(text, scanner.at):
                scanner.at = operator.end()
                if operator[0] == ")" and self.parenthesized and "(" not in self.open:
                    yield self.outline
                    return
                self._operator(operator[0])
                if not self.open and self.outline.tokens[-1:] == [";"]:
                    yield self.outline
                    self.outline = Outline(in_file=scanner.origin is not None)
            elif keyword := _KEYWORD.match(text, scanner.at):
                scanner.at = keyword.end()
                self._keyword(keyword[0])
            elif text.startswith("((", scanner.at) and (arithmetic := scanner.arithmetic()):
                test = Simple([("((",), (arithmetic,)], origin=scanner.place())
                self._add("c", self._simple(test))
            elif text[scanner.at] == "(":
                scanner.at += 1
                self._add("(")
            elif not self._literals():
                self._command()
        self.outline.broken |= self.parenthesized or bool(self.open)
        yield self.outline

    def _skip(self, blanks: re.Pattern[str]) -> int:
        if found := blanks.match(self.scanner.text, self.scanner.at):
            self.scanner.at = found.end()
        return self.scanner.at

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self.scanner.text, self.scanner.at):
            self.scanner.at = found.end()
        return found

    def _add(self, token: str, leaf: Simple | None = None) -> None:
        tokens = self.outline.tokens
        if not _may_follow(tokens[-1] if tokens else ";", token):
            self.outline.broken = True
        if token in _INSIDE and self.open[-1:] not in _INSIDE[token]:
            self.outline.broken = True
        if leaf:
            self.outline.leaves[len(tokens)] = leaf
        tokens.append(token)
        if token in _OPENERS:
            self.open.append(token)
            self.scanner.budget.check_depth(len(self.open))

    def _end_statement(self) -> None:
        tokens = self.outline.tokens
        if tokens and tokens[-1] in _ENDS_COMMAND:
            tokens.append(";")

    def _close(self, token: str) -> None:
        self._end_statement()
        trailing = Simple()
        self._skip(_BLANKS)
        while self._redirect(trailing):
            self._skip(_BLANKS)
        self._add(token, trailing)
        del self.open[-1:]

    def _operator(self, operator: str) -> None:
        if operator == "\n":
            self._end_statement()
            self.scanner.read_heredocs(self.parenthesized)
        elif operator == ")":
            self._close(")")
        elif operator in (";", "&"):
            self._add(operator)
        elif operator[0] == ";":
            self.outline.falls_through |= operator != ";;"
            self._add(";;")
            self._patterns()
        else:
            self.outline.joints[len(self.outline.tokens)] = operator
            self._add("&&")

    def _keyword(self, keyword: str) -> None:
        if keyword in _CLOSERS:
            self._close(keyword)
        elif keyword in ("then", "elif", "else", "do"):
            self._end_statement()
            self._add(keyword)
        elif keyword in ("for", "select"):
            self._for()
        elif keyword == "case":
            self._skip(_BLANKS)
            self._add("case", Simple([("_",), self.scanner.word()]))
            self._skip(_BLANK_LINES)
            self.scanner.in_doubt |= not self._take(_IN)
            self._add("v in")
            self._patterns()
        elif keyword == "function":
            self._skip(_BLANKS)
            self._add("f()", Simple([self.scanner.word()]))
            self._take(_NO_PARAMETERS)
        elif keyword == "[[":
            test = Simple(origin=self.scanner.place())
            test.words += [("[[",), *self._words_until(_TEST_END)]
            self._add("c", self._simple(test))
        elif keyword == "!":
            self.outline.negated ^= {len(self.outline.tokens)}
        elif keyword == "coproc":
            self._take(_COPROCESS_NAME)
        elif keyword in _OPENERS:
            self._add(keyword)

    def _for(self) -> None:
        scanner = self.scanner
        self._skip(_BLANKS)
        if scanner.text.startswith("((", scanner.at) and (arithmetic := scanner.arithmetic()):
            words: list[Word] = [("_",), (arithmetic,)]
        else:
            words = [scanner.word()]
            self._skip(_BLANK_LINES)
            if self._take(_IN):
                while self._skip(_BLANKS) and (word := scanner.word()):
                    words.append(word)
            else:
                words.append((Parameter("@", quoted=True),))
        if scanner.text.startswith(";", self._skip(_BLANKS)):
            scanner.at += 1
        self._add("for", Simple(words))
        self._add("v in v ;")

    def _patterns(self) -> None:
        """The head of a `case` arm, up to its parenthesis."""
        scanner, text = self.scanner, self.scanner.text
        while text.startswith("\n", self._skip(_BLANKS)):
            scanner.at += 1
            scanner.read_heredocs(self.parenthesized)
        keyword = _KEYWORD.match(text, scanner.at)
        if self.open[-1:] != ["case"] or (keyword and keyword[0] == "esac"):
            return
        scanner.at += text.startswith("(", scanner.at)
        patterns: list[Word] = [("_",)]
        while True:
            self._skip(_BLANKS)
            patterns.append(scanner.word())
            if not text.startswith("|", self._skip(_BLANKS)):
                break
            scanner.at += 1
        if text.startswith(")", scanner.at):
            scanner.at += 1
        else:
            scanner.in_doubt = True
        self._add("v)", Simple(patterns))

    def _words_until(self, end: re.Pattern[str]) -> list[Word]:
        """The words of a test or an array, where operators and line breaks end nothing."""
        scanner = self.scanner
        start = scanner.at
        words: list[Word] = []
        while self._skip(_BLANK_LINES) < len(scanner.text):
            if self._take(end):
                return words
            before = scanner.at
            if word := scanner.word():
                words.append(word)
            elif scanner.text[before] == ";":
                break
            elif end is _TEST_END and scanner.origin and (joint := self._take(_TEST_JOINT)):
                words.append((joint[0],))
            scanner.at += scanner.at == before
        # It never closed, so what followed is read again as commands.
        scanner.budget.spend(16 * (scanner.at - start))
        scanner.in_doubt, scanner.at = True, start
        return []

    def _literals(self) -> bool:
        tokens = self.outline.tokens
        if self.scanner.heredocs or self.scanner.origin:
            return False
        if not tokens or tokens[-1] in _BEFORE_STATEMENT:
            found = self._take(STATEMENTS) or self._take(LINKS)
        else:
            found = self._take(LINKS) if self.outline.joints.get(len(tokens) - 1) == "&&" else None
        if found:
            self.outline.literals[len(tokens)] = split_literals(found[0])
            self._add("c", Simple())
        return found is not None

    def _command(self) -> None:
        simple = self._simple(Simple(origin=self.scanner.place()))
        if len(simple.words) == 1 and not simple.assignments and self._take(_NO_PARAMETERS):
            self._add("f()", simple)
        else:
            self._add("c", simple)

    def _simple(self, simple: Simple) -> Simple:
        scanner, words = self.scanner, simple.words
        while True:
            start = self._skip(_BLANKS)
            if scanner.text[start : start + 1] in "\n;|)":
                return simple
            if not scanner.text[start].isalpha() and self._redirect(simple):
                continue
            if (not words or words[0] in _DECLARING) and (head := self._take(_ASSIGNMENT)):
                simple.assignments.append(self._assignment(head))
            elif word := scanner.word():
                words.append(word)
                while words[0] not in _DECLARING and (easy := self._take(_EASY_WORD)):
                    words.append((easy[1] or Quoted(easy[2] or easy[3] or ""),))
            elif scanner.at == start:
                return simple

    def _assignment(self, head: re.Match[str]) -> Assignment:
        scanner = self.scanner
        name, index, plus = head.groups()
        if scanner.text.startswith("(", scanner.at):
            scanner.at += 1
            return Assignment(name, self._words_until(_ARRAY_END), array=True, append=bool(plus))
        return Assignment(name, [scanner.word()], bool(index), append=bool(plus or index))

    def _redirect(self, simple: Simple) -> bool:
        scanner = self.scanner
        found = self._take(_REDIRECT)
        if not found:
            return False
        descriptor, operator = found.groups()
        start = self._skip(_BLANKS)
        redirect = Redirect(operator, descriptor, scanner.word())
        if not redirect.target:
            scanner.in_doubt = True
            return True
        if operator in ("<<", "<<-"):
            written = scanner.text[start : scanner.at].replace("\\\n", "")
            pieces = [p.text if isinstance(p, Quoted) else p for p in redirect.target]
            literal = [piece for piece in pieces if isinstance(piece, str)]
            unquoted = written.translate(_NO_QUOTES)
            delimiter = "".join(literal) if len(literal) == len(pieces) else unquoted
            scanner.heredocs.append((redirect, delimiter, operator == "<<-", written != unquoted))
            redirect.operator, redirect.target = "<<", ()
        simple.redirects.append(redirect)
        return True
