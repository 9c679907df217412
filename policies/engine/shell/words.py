"""Cuts one word from Bash text: its quotes, escapes, parameters and substitutions."""

import re
from collections.abc import Callable

from policies.engine.effects import Origin
from policies.engine.programs.budget import Budget
from policies.engine.programs.text import unescape
from policies.engine.shell.nodes import (
    Arithmetic,
    Node,
    Parameter,
    Part,
    Quoted,
    Redirect,
    Substitution,
    Widened,
    Word,
)

_BARE = re.compile(r"""[^ \t\r\n|&;()<>'"\\$`]+""")
_WINDOWS_PATH = re.compile(r"[A-Za-z]:(?>\\++(?:[\w.*-]++|\Z))++")
_OPERAND = re.compile(r"""[^}'"\\$`]+""")
_IN_QUOTES = re.compile(r'[^"\\$`]+')
_IN_HEREDOC = re.compile(r"[^\\$`]+")
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*|[0-9@*#?$!-]")
_PARAMETER = re.compile(
    r"([!#](?=[\w@*]))?(\w+|[@*#?$!-]|)(?:\[([\w@*-]*)\])?(:?[-=+?]|##?|%%?|/[/#%]?|\^\^?|,,?|:|)"
)
_ANSI = re.compile(r"((?>[^'\\]++|\\.)*+)'", re.S)
_BACKTICKS = re.compile(r"((?>[^`\\]++|\\.)*+)`", re.S)
_BACKTICK_ESCAPES = {False: re.compile(r"\\([$`\\])"), True: re.compile(r'\\([$`\\"])')}
#: Two words in a row are not arithmetic, and other shells would run them as a command.
_COMMAND_LIKE = re.compile(r"[( ]{2,80}+[a-z]{1,32}+ (?:-{0,2}[a-zA-Z]|[~'\"])")
_PARENTHESIS = re.compile(r"[()]")
_EXTGLOB = re.compile(r"\([^\s()'\"$`;&<>]*\)")


class Scanner:
    """A position in Bash text."""

    def __init__(
        self,
        text: str,
        budget: Budget,
        statements: Callable[["Scanner", bool], Node],
        origin: Origin | None = None,
    ) -> None:
        self.text = text
        self.at = 0
        self.budget = budget
        #: Reads statements up to a closing parenthesis if asked to, else to the end.
        self.statements = statements
        #: Heredocs whose bodies start at the next line break: delimiter, strips tabs, is quoted.
        self.heredocs: list[tuple[Redirect, str, bool, bool]] = []
        self.in_doubt = False
        #: For text in a file, the place of `counted`.
        self.origin = origin
        self.counted = 0
        #: The lines on which commands start.
        self.starts: set[int] = set()

    def place(self) -> Origin | None:
        """Where in its file the command that starts here stands."""
        if self.origin:
            if self.at > self.counted:
                self.origin = self.origin.down(self.text.count("\n", self.counted, self.at))
                self.counted = self.at
            self.starts.add(self.origin.line)
        return self.origin

    def word(self) -> Word:
        """The word that starts here; empty at an operator or a blank."""
        text = self.text
        parts: list[Part] = []
        if path := _WINDOWS_PATH.match(text, self.at):
            # Bash would drop these backslashes, but the path is what its writer means.
            parts.append(path[0])
            self.at = path.end()
        elif text.startswith(("~+", "~-"), self.at):
            parts.append(Parameter("PWD" if text[self.at + 1] == "+" else "OLDPWD", quoted=True))
            self.at += 2
        while True:
            if bare := _BARE.match(text, self.at):
                parts.append(bare[0])
                self.at = bare.end()
            char = text[self.at : self.at + 1]
            if char in " \n":
                break
            if char in "'\"\\$`":
                self._special(parts, quoted=False)
            elif char in "<>" and text.startswith("(", self.at + 1):
                self.at += 2
                parts.append(Substitution(char, self._parenthesized()))
            elif bare and bare[0][-1] in "?*+@!" and (glob := _EXTGLOB.match(text, self.at)):
                parts[-1] = Widened(bare[0][:-1] + "*")
                self.at = glob.end()
            else:
                break
        return tuple(parts)

    def arithmetic(self) -> Arithmetic | None:
        """Reads `((...))`, unless the parentheses turn out to be two subshells."""
        if _COMMAND_LIKE.match(self.text, self.at):
            return None
        depth, end = 0, len(self.text)
        for found in _PARENTHESIS.finditer(self.text, self.at + 2):
            self.budget.spend(4)
            depth += 1 if found[0] == "(" else -1
            self.budget.check_depth(depth + 2)
            if depth < 0:
                end = found.start()
                break
        self.budget.spend((end - self.at) // 8)
        if not self.text.startswith("))", end):
            return None
        inner, self.at = self.text[self.at + 2 : end], end + 2
        with self.budget:
            return Arithmetic(self._template(inner))

    def read_heredocs(self, parenthesized: bool) -> None:
        """Gives each waiting heredoc its body. Called just after a line break."""
        text = self.text
        waiting, self.heredocs = self.heredocs, []
        for redirect, delimiter, strips_tabs, quoted in waiting:
            if self.origin:
                redirect.origin = self.origin.down(text.count("\n", self.counted, self.at))
            # Skips straight to the first line that could end it.
            candidate = text.find(delimiter, self.at)
            skipped = text[self.at : text.rfind("\n", self.at, max(candidate, 0)) + 1]
            lines = [] if strips_tabs or (not quoted and "\\\n" in skipped) else [skipped]
            self.at += sum(map(len, lines))
            self.budget.spend(((len(text) if candidate < 0 else candidate) - self.at) // 64)
            while self.at < len(text):
                end = self._line_end(self.at)
                while not quoted and _continues(text, end) and end < len(text):
                    end = self._line_end(end + 1)
                line = text[self.at : end] if quoted else text[self.at : end].replace("\\\n", "")
                line = line.lstrip("\t") if strips_tabs else line
                if parenthesized and line.startswith(delimiter + ")"):
                    self.at = end - len(line) + len(delimiter)
                    break
                self.at = min(end + 1, len(text))
                if line.removesuffix("\r") == delimiter:
                    break
                lines.append(line + "\n")
            body = "".join(lines)
            redirect.target = (Quoted(body),) if quoted else self._template(body)

    def _line_end(self, start: int) -> int:
        end = self.text.find("\n", start)
        return len(self.text) if end < 0 else end

    def _template(self, text: str) -> Word:
        """Text in which only `$`, backticks and backslashes mean anything."""
        inner = Scanner(text, self.budget, self.statements)
        parts: list[Part] = []
        inner._quoted(parts, _IN_HEREDOC)
        self.in_doubt |= inner.in_doubt
        return tuple(parts)

    def _quoted(self, parts: list[Part], plain: re.Pattern[str]) -> None:
        text = self.text
        while True:
            if run := plain.match(text, self.at):
                parts.append(Quoted(run[0]))
                self.at = run.end()
            if text[self.at : self.at + 1] in '"':
                return
            if plain is _IN_HEREDOC and text.startswith('\\"', self.at):
                parts.append(Quoted('\\"'))
                self.at += 2
            else:
                self._special(parts, quoted=True)

    def _special(self, parts: list[Part], quoted: bool) -> None:
        text = self.text
        char = text[self.at]
        self.at += 1
        if char == "$":
            self._dollar(parts, quoted)
        elif char == "\\":
            escaped = text[self.at : self.at + 1]
            self.at += len(escaped)
            if quoted and escaped == '"' and self.at == len(text):
                # `"D:\"` never closes for Bash, but the backslash is plainly part of a path.
                parts.append(Quoted(char))
            elif escaped != "\n":
                keeps_backslash = quoted and escaped not in '$`"\\'
                parts.append(Quoted(char + escaped if keeps_backslash else escaped))
        elif char == '"':
            count = len(parts)
            self._quoted(parts, _IN_QUOTES)
            if len(parts) == count:
                parts.append(Quoted(""))
            self._close()
        elif char == "'" and (end := text.find("'", self.at)) >= 0:
            parts.append(Quoted(text[self.at : end]))
            self.at = end + 1
        elif char == "`" and (found := _BACKTICKS.match(text, self.at)):
            self.at = found.end()
            source = _BACKTICK_ESCAPES[quoted].sub(r"\1", found[1])
            inner = Scanner(source, self.budget, self.statements)
            with self.budget:
                parts.append(Substitution("$", self.statements(inner, False), quoted))
            self.in_doubt |= inner.in_doubt
        else:
            # A quote that never closes must not swallow the commands after it.
            self.budget.spend(len(text) - self.at)
            self.in_doubt = True
            parts.append(Quoted(char))

    def _dollar(self, parts: list[Part], quoted: bool) -> None:
        text = self.text
        while text.startswith("\\\n", self.at):
            self.at += 2
        char = text[self.at : self.at + 1]
        if name := _NAME.match(text, self.at):
            self.at = name.end()
            parts.append(Parameter(name[0], quoted))
        elif char == "{":
            with self.budget:
                parts.append(self._parameter(quoted))
        elif text.startswith("((", self.at) and (arithmetic := self.arithmetic()):
            parts.append(arithmetic)
        elif char == "(":
            self.at += 1
            parts.append(Substitution("$", self._parenthesized(), quoted))
        elif char == "'" and not quoted and (ansi := _ANSI.match(text, self.at + 1)):
            self.at = ansi.end()
            parts.append(Quoted(unescape(ansi[1]).partition("\0")[0]))
        elif quoted or char != '"':
            parts.append(Quoted("$"))

    def _parameter(self, quoted: bool) -> Parameter:
        text = self.text
        head = _PARAMETER.match(text, self.at + 1)
        assert head  # every piece of the pattern is optional
        prefix, name, index, operator = head.groups("")
        self.at = head.end()
        operand: list[Part] = []
        while True:
            if run := _OPERAND.match(text, self.at):
                operand.append(run[0])
                self.at = run.end()
            char = text[self.at : self.at + 1]
            if char in "}":
                break
            if char == "'" and quoted and operator.lstrip(":") in ("-", "=", "+", "?"):
                # Here single quotes are plain text, and a substitution between them runs.
                operand.append(char)
                self.at += 1
            else:
                self._special(operand, quoted=False)
        self._close()
        return Parameter(name, quoted, index, operator, tuple(operand), prefix)

    def _parenthesized(self) -> Node:
        outer, self.heredocs = self.heredocs, []
        with self.budget:
            body = self.statements(self, True)
        outer += self.heredocs
        self.heredocs = outer
        return body

    def _close(self) -> None:
        if self.at < len(self.text):
            self.at += 1
        else:
            self.in_doubt = True


def _continues(text: str, end: int) -> bool:
    """Whether the line that ends here ends in an odd number of backslashes."""
    start = end
    while start and text[start - 1] == "\\":
        start -= 1
    return (end - start) % 2 == 1
