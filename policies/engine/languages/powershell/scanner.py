r"""Lifts commands and strings out of PowerShell, and leaves an outline for tree-sitter.

The grammar knows statements and expressions, but fails on everyday arguments such as
`--format=%h`, `-- .`, `.\bin, .\obj` and `$HOME\x`. So in an outline each command is `c0`,
`c1`, … and each string is `'0'`, `'1'`, …. As commands are listed apart from the outline, an
error in parsing it cannot hide one.
"""

import re
from dataclasses import dataclass, field

from policies.engine.languages.values import Trace


@dataclass(slots=True)
class Code:
    """An expression or a block within a word."""

    outline: str


@dataclass(slots=True)
class Word:
    pieces: list[str | Code] = field(default_factory=list)
    #: One of value, parameter, comma, redirection or splat.
    kind: str = "value"


@dataclass(slots=True)
class Invocation:
    words: list[Word]
    text: str
    seen: bool = False
    line: int = 0
    #: Set in a file that the script has dot-sourced.
    module: str = ""


@dataclass(slots=True, eq=False)
class Function:
    """A function in a file, or the file itself."""

    #: The list of its parameters, as it is written.
    parameters: str = ""
    body: str = ""


#: In a file's outline these stand for `exit` and its like, and for the start of a `switch`'s cases.
LEAVE, CASES = "$__leave", "$__cases"


_PLAIN = str.maketrans(
    "\u2018\u2019\u201c\u201d\u2013\u2014\u00a0\r\ufeff", "''\"\"-- \n "
)  # PowerShell takes typographic quotes and dashes as plain ones
_SPACE = re.compile(r"(?>[^\S\n]++|`\n|<#.*?(?:#>|\Z)|#[^\n]*+)*+", re.S)
_VARIABLE = re.compile(r"\$(?:\{([^{}]*+)\}|((?:\w++:(?=\w))?\w++|[?$^]))")
_NAME = re.compile(r"[A-Za-z_]\w*+(?![-\\/:]|\.\w)")
_DECLARATION = re.compile(r"(?i:class|enum)\s[\w\s:,.]{1,200}+(?=\{)")
_KEY = re.compile(r"[\w.-]++")
_MEMBER = re.compile(r"""\??(\.|::)(?:(\w++)|\$\w++|'[^'\n]*+'|"[^"\n(]*+")""")
_TYPE = re.compile(r"\[([A-Za-z][\w.]*+)(?:\[(?>[^\[\]]|\[\])*+\])?\]")
_ATTRIBUTE = re.compile(r"\[[A-Za-z][\w.]*+\((?>[^()]|\([^()]*+\))*+\)\]")
_NUMBER = re.compile(r"(?:0x[0-9a-fA-F]++|\d++(?:\.\d++)?(?:e\d++)?)(?i:[kmgt]b)?(?![\w\\])")
_OPERATOR = re.compile(r"-[A-Za-z]++|\+\+|--|[-+*/%]=|\?\?=?|\.\.|\S")
_STARTS_EXPRESSION = re.compile(r"""[$'"(\[{,!+-]|@[({'"]""")
_OPENER = re.compile(r"[$@]?\(|@?\{")
_REDIRECTION = re.compile(r"[\d*]?>>?(?:&\d)?|<")
_PARAMETER = re.compile(r"-[A-Za-z?][\w-]*+(?::|(?![^\s;|&)}({]))")
_BARE = re.compile(r"""[^\s;|&(){},'"`$>]++""")
_LITERAL = re.compile(r"'((?>[^']++|'')*+)('?)")
_HERE = re.compile(r"""@(['"])[^\S\n]*+\n""")
_IN_STRING = re.compile(r'[^"`$]++')
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "0": ""}
# The grammar predates these operators, so each is replaced by an older one with two sides.
_NEWER_OPERATORS = {"??": "-or", "??=": "=", "?": "-and", ":": "-or"}
_KEYWORDS = {"if", "elseif", "else", "foreach", "for", "while", "do", "until", "try", "catch"}
_KEYWORDS |= {"finally", "switch", "function", "filter", "param", "begin", "process", "end"}
_KEYWORDS |= {"return", "throw", "exit", "break", "continue", "trap"}
_LEAVES = {"return", "throw", "exit", "break", "continue", "begin", "process", "end", "trap"}


class Scanner:
    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.text, self.at = "", 0
        self.invocations: list[Invocation] = []
        self.strings: list[Word] = []
        #: A quote or bracket was left open.
        self.broken = False
        #: Whether the text is a file's. Its functions are then kept apart from the outline.
        self.numbered = trace.file is not None
        self.functions: dict[str, Function] = {}
        self.script = self.current = Function()
        self.line, self.counted = 1, 0
        self.plain_switch = False

    def outline(self, text: str) -> str:
        self.text, self.at = text.replace("\r\n", "\n").translate(_PLAIN), 0
        return self._statements("")

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        found = pattern.match(self.text, self.at)
        if found:
            self.trace.count(3)
            self.at = found.end()
        return found

    def _peek(self) -> str:
        return self.text[self.at : self.at + 1]

    def _statements(self, closer: str, table: bool = False, cases: bool = False) -> str:
        out: list[str] = []
        starting, keyword, in_key, leaves = True, "", table, False
        while self._take(_SPACE) and (char := self._peek()) != closer:
            if not char:
                self.broken = True
                break
            piped = out[-1:] == ["|"]
            if char in "\n;|&" and not (char == "&" and starting):
                sign = char * 2 if self.text.startswith(("&&", "||"), self.at) else char
                self.at += len(sign)
                if leaves and char in "\n;":
                    out, leaves = [*out, *[";"] * (out[-1:] not in ([], [";"])), LEAVE], False
                    starting = False
                if char == "\n" and (starting or keyword or out[-1] in (",", "+", "-and", "-or")):
                    continue
                if sign == "|" and out[-1:] == [";"]:
                    out.pop()
                if out and out[-1] != ";":
                    out.append("|" if sign == "|" else ";")
                starting, in_key = True, table and char in "\n;"
            elif starting and in_key and (key := self._take(_KEY)):
                out.append(self._string(Word([key[0]])))
                starting = False
            elif starting and not piped and (word := self._keyword()):
                if word in ("else", "elseif", "catch", "finally", "until") and out[-1:] == [";"]:
                    out.pop()
                if word == "param":
                    start = self.at
                    self._group()
                    self.current.parameters = self.current.parameters or self.text[start : self.at]
                elif word in ("function", "filter") and self.numbered:
                    self._function()
                elif word in _LEAVES:
                    leaves = self.numbered and word in ("exit", "return", "throw")
                else:
                    out.append(self._heading(word))
                    starting, keyword = False, word
            elif starting and self._take(_ATTRIBUTE):
                continue
            elif starting and self._take(_DECLARATION):
                self._group()  # its commands are read with the others that no outline names
            elif starting and char not in ")}" and not self._at_expression():
                out.append(self._invocation())
                starting = False
            elif char == "{" and (keyword or cases):
                block = self._group(cases=keyword == "switch")
                out += [";", block, ";"] if cases and not keyword else [block, ";"]
                if keyword == "do":
                    out.pop()
                starting, keyword = True, ""
            elif primary := self._primary():
                out.append(primary)
                starting = False
                if keyword in ("while", "until") and out[-3:-2] and out[-3].startswith("{"):
                    keyword = ""
            elif self._take(_REDIRECTION) and (start := self.at):
                self.at -= 2 if self.text[start - 2 : start] == ">>" else 1
                out += (
                    ["|", self._invocation(Word(["write-output"]))] if self._peek() == ">" else []
                )
                self.at = max(self.at, start)
            else:
                found = self._take(_NUMBER) or self._take(_NAME) or self._take(_OPERATOR)
                token = found[0].lower() if found else ""
                token = _NEWER_OPERATORS.get(token, token)
                out.append(token)
                starting, in_key = token in ("=", "+=", "in"), False
        self.at += bool(self._peek())
        if leaves:
            out += [*[";"] * (out[-1:] not in ([], [";"])), LEAVE]
        return " ".join(out)

    def _function(self) -> None:
        name, outer = self._take(_BARE), self.current
        self.current = self.functions[name[0].lower() if name else ""] = Function()
        self._take(_SPACE)
        start = self.at
        self._group(only="(")
        self.current.parameters = self.text[start : self.at]
        while self._take(_SPACE) and self._peek() == "\n":
            self.at += 1
        function = self.current
        function.body, self.current = self._group(only="{"), outer

    def _at_expression(self) -> bool:
        return bool(
            _STARTS_EXPRESSION.match(self.text, self.at) or _NUMBER.match(self.text, self.at)
        )

    def _keyword(self) -> str:
        name = _NAME.match(self.text, self.at)
        if not name or name[0].lower() not in _KEYWORDS:
            return ""
        self.at = name.end()
        self._take(_SPACE)
        return name[0].lower()

    def _heading(self, keyword: str) -> str:
        if keyword in ("function", "filter", "switch"):
            self.plain_switch = self.numbered and self._peek() == "("
            while self._take(_BARE):
                self._take(_SPACE)
        if keyword in ("function", "filter"):
            self._group(only="(")
            return "function f"
        return "if" if keyword == "switch" else keyword

    def _group(self, cases: bool = False, only: str = "") -> str:
        opener = self._take(_OPENER) if self.text.startswith(only, self.at) else None
        if not opener:
            return ""
        mark = f"{CASES} ; " if cases and self.plain_switch else ""
        closer = ")" if opener[0].endswith("(") else "}"
        with self.trace:
            inside = self._statements(closer, table=opener[0] == "@{", cases=cases)
        may_be_empty = only == "(" or opener[0].startswith("@")
        inside = inside.removesuffix(";") or ("" if may_be_empty else "$null")
        return f"{opener[0]} {mark}{inside} {closer}"

    def _primary(self) -> str:
        """A value with the members, calls and indexes that follow it."""
        if variable := self._take(_VARIABLE):
            parts = [_variable(variable)]
        elif kind := self._take(_TYPE):
            parts = [f"[{kind[1]}]"]
            if not self.text.startswith("::", self.at):
                return parts[0]
        elif self._peek() in ("'", '"') or _HERE.match(self.text, self.at):
            word = Word()
            self._quoted(word)
            parts = [self._string(word)]
        elif group := self._group():
            parts = [group]
        else:
            return ""
        while True:
            if member := self._take(_MEMBER):
                parts += [member[1], member[2] or "unknown", self._group(only="(")]
                if self._peek() == "{":
                    parts.append(f"( {self._group()} )")
            elif self._peek() == "[":
                self.at += 1
                with self.trace:
                    parts.append(f"[ {self._statements(']')} ]")
            else:
                return "".join(parts)

    def _string(self, word: Word) -> str:
        self.strings.append(word)
        return f"'{len(self.strings) - 1}'"

    def _quoted(self, word: Word) -> None:
        word.pieces.append("")
        if here := self._take(_HERE):
            end = self.text.find(f"\n{here[1]}@", self.at - 1)
            self.broken |= end < 0
            end = len(self.text) if end < 0 else end
            if here[1] == "'":
                word.pieces.append(self.text[self.at : end])
            while here[1] == '"' and self.at < end:
                self._expandable(word, end)
            self.at = min(max(self.at, end + 3), len(self.text))
        elif plain := self._take(_LITERAL):
            word.pieces.append(plain[1].replace("''", "'"))
            self.broken |= not plain[2]
        else:
            self.at += 1
            while self._peek() and (self._peek() != '"' or self.text.startswith('""', self.at)):
                self.at += self._peek() == '"'
                self._expandable(word, len(self.text))
            self.broken |= not self._peek()
            self.at += bool(self._peek())

    def _expandable(self, word: Word, end: int) -> None:
        if plain := _IN_STRING.match(self.text, self.at, end):
            word.pieces.append(plain[0])
            self.at = plain.end()
        elif not self._expansion(word, _ESCAPES):
            word.pieces.append(self._peek())
            self.at += 1

    def _expansion(self, word: Word, escapes: dict[str, str]) -> bool:
        if self._peek() == "`":
            escaped = self.text[self.at + 1 : self.at + 2]
            word.pieces.append(escapes.get(escaped, escaped))
            self.at += 1 + len(escaped)
        elif variable := self._take(_VARIABLE):
            word.pieces.append(Code(_variable(variable)))
        elif group := self._group(only="$("):
            word.pieces.append(Code(group))
        else:
            return False
        return True

    def _invocation(self, *first: Word) -> str:
        start, words, line = self.at, list(first), 0
        if self.numbered:
            self.line += self.text.count("\n", self.counted, start)
            line, self.counted = self.line, max(start, self.counted)
        if self._peek() == "&" or self.text.startswith((". ", ".{", ".("), self.at):
            self.at += 1
        while self._take(_SPACE) and (char := self._peek()) and char not in "\n;|&)}":
            if sign := self._take(_REDIRECTION):
                words.append(Word([sign[0]], "redirection"))
            elif char == ",":
                self.at += 1
                words.append(Word([","], "comma"))
                self._take(_SPACE)
                self.at += self._peek() == "\n"
            elif words and (parameter := self._take(_PARAMETER)):
                words.append(Word([parameter[0]], "parameter"))
            else:
                words.append(self._word())
        self.invocations.append(
            Invocation(
                words, self.text[start : self.at].strip(), line=line, module=self.trace.module
            )
        )
        return f"c{len(self.invocations) - 1}"

    def _word(self) -> Word:
        word = Word()
        if self._peek() == "$" or _OPENER.match(self.text, self.at):
            bracketed = self._peek() != "$"
            if primary := self._primary():
                word.pieces.append(Code(primary))
                if bracketed:
                    return word
        elif self._peek() == "@" and (name := _NAME.match(self.text, self.at + 1)):
            self.at = name.end()
            return Word([name[0]], "splat")
        elif self._peek() in ("'", '"'):
            # A word that starts with a quote ends with it, and a backslash does not escape that.
            self._quoted(word)
            if not _MEMBER.match(self.text, self.at):
                return word
        while True:
            if self._peek() in ("'", '"') or _HERE.match(self.text, self.at):
                self._quoted(word)
            elif bare := self._take(_BARE):
                word.pieces.append(bare[0])
                if bare[0].endswith("@") and self._peek() == "{":
                    self.at += 1  # git's `stash@{0}`
                    inside = self._take(_BARE)
                    self.at += self._peek() == "}"
                    word.pieces.append(f"{{{inside[0] if inside else ''}}}")
            elif self.text.startswith("`\n", self.at):
                return word
            elif not self._expansion(word, {}):
                if self._peek() != "$":
                    return word
                word.pieces.append("$")
                self.at += 1


def _variable(found: re.Match[str]) -> str:
    name = found[1] or found[2] or "null"
    return (
        f"${name}" if name.replace(":", "", 1).isidentifier() and name.isascii() else f"${{{name}}}"
    )
