"""The expressions of a justfile: strings, variables, `+`, `/`, `if`, backticks and functions."""

import posixpath
import re
import shlex
from collections.abc import Callable, Sequence

from policies.engine.effects import UNKNOWN
from policies.engine.programs.tasks.job import Job, Source

TOKEN = re.compile(
    r"""'''.*?(?:'''|\Z)|\"\"\".*?(?:\"\"\"|\Z)|```.*?(?:```|\Z)|"(?>[^"\\]++|\\.)*+"?|'[^']*+'?"""
    r"|`[^`]*+`?|#[^\n]*+|[A-Za-z_][\w-]*+(?>::[\w-]++)*+|:=|[=!]=|=~|&&|\|\||\S",
    re.S,
)
_ESCAPE = re.compile(r"\\(.)", re.S)


def tokens_of(text: str) -> list[str]:
    return [token for token in TOKEN.findall(text) if token[0] != "#"]


class Expression:
    """Reads tokens from the left. With no `look_up`, it only finds where an expression ends."""

    def __init__(
        self,
        job: Job,
        source: Source,
        line: int,
        tokens: Sequence[str],
        look_up: Callable[[str], str] | None = None,
    ) -> None:
        self.job, self.source, self.line = job, source, line
        self.tokens, self.at, self.look_up = tokens, 0, look_up

    @property
    def next(self) -> str:
        return self.tokens[self.at] if self.at < len(self.tokens) else ""

    def take(self, *wanted: str) -> str:
        """Moves past the next token, if it is one of these or if none is named."""
        token = self.next
        if wanted and token not in wanted:
            return ""
        self.job.budget.spend(10)
        self.at += 1
        return token

    def value(self) -> str:
        text = "" if self.next == "/" else self.term()
        while sign := self.take("+", "/", "||", "&&"):
            right = self.term()
            if sign in ("+", "/"):
                text += sign.strip("+") + right
            else:
                text = (text or right) if sign == "||" else (text and right)
            self.job.budget.spend(len(text))
        return text

    def term(self) -> str:
        token = self.take()
        with self.job.budget:
            if token == "(":
                return "".join(self.values()[:1])
            if token == "if":
                return self._conditional()
            if token[:1] in ("'", '"', "`"):
                return self._string(token)
            if token.isidentifier() and self.take("("):
                return self._function(token, self.values())
            return self.look_up(token) if self.look_up else UNKNOWN

    def values(self) -> list[str]:
        """The expressions up to a closing bracket."""
        found = []
        while self.next and not self.take(")"):
            found.append(self.value())
            self.take(",")
        return found

    def _string(self, token: str) -> str:
        quotes = 3 if token[:3] == token[0] * 3 else 1
        text = token[quotes:-quotes]
        if token[0] == "`":
            return self._capture(text)
        return _ESCAPE.sub(lambda m: m[1].replace("n", "\n"), text) if token[0] == '"' else text

    def _capture(self, command: str) -> str:
        if not self.look_up:
            return UNKNOWN
        return self.job.capture(command, self.source.at(self.line), self.source.folder)

    def _conditional(self) -> str:
        left, sign, right = self.value(), self.take(), self.value()
        decided = sign in ("==", "!=") and UNKNOWN not in left + right
        holds = (left == right) == (sign == "==")
        then = self._branch(holds or not decided)
        otherwise = self._branch(not (holds and decided)) if self.take("else") else ""
        return UNKNOWN if not decided else then if holds else otherwise

    def _branch(self, taken: bool) -> str:
        look_up, self.look_up = self.look_up, self.look_up if taken else None
        braced = self.take("{")
        text = self.value()
        if braced:
            self.take("}")
        self.look_up = look_up
        return text

    def _function(self, name: str, given: list[str]) -> str:
        first = "".join(given[:1])
        match name:
            case "env" | "env_var" | "env_var_or_default":
                value = self.job.inherited(first)
                return value if value is not None else given[1] if given[1:] else UNKNOWN
            case "justfile_directory" | "justfile_dir" | "source_directory" | "source_dir":
                return self.source.folder
            case "invocation_directory" | "invocation_dir":
                return self.job.cwd
            case "home_directory" | "home_dir":
                return self.job.run.scope.place.home
            case "justfile":
                return self.source.path
            case "just_executable":
                return "just"
            case "parent_directory" | "parent_dir":
                return posixpath.dirname(first)
            case "join":
                return posixpath.join("", *given)
            case "quote":
                return shlex.quote(first)
            case "shell":
                return self._capture(first)
        return UNKNOWN
