"""Globs, regular expressions and tool matchers, all run on RE2."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any

import re2

from policies.engine.effects import ToolKind
from policies.engine.other_tools import RESOURCE_READERS
from policies.engine.rules.metering import STEP, Meter
from policies.engine.rules.problems import BadPattern
from policies.engine.tools import dialect_of, mcp_spellings, plain_name

_OPTIONS = re2.Options()
_OPTIONS.log_errors = False
_OPTIONS.never_capture = True
_SET_OPTIONS = re2.Options()
_SET_OPTIONS.log_errors = False
_SET_OPTIONS.max_mem = 256 * 2**20  # a ceiling: one set holds a pattern from each of 5,000 rules

_GLOB_TOKEN = re.compile(r"\*+|\[[!^]?[^\]\[/]{1,64}\]|.", re.DOTALL)
_NAMES_AND_STARS = re.compile(r"[\w*|: -]+")
_MCP_TOOL = re.compile(r"MCPTool\(([^()]*)\)", re.IGNORECASE)
_MCP_SEPARATOR = re.compile(r"__|/|:")
_MOST_EXCLUDED = 200

#: Claude Code's names have become the common ones, so they stand for the whole kind.
_COMMON_NAMES = {
    ToolKind.SHELL: ("bash",),
    ToolKind.FETCH: ("webfetch",),
    ToolKind.AGENT: ("task",),
    ToolKind.MCP: ("mcptool",),
}


def encoded(text: str) -> bytes:
    """The text as bytes for RE2, without the lone surrogates that JSON can carry."""
    return text.encode(errors="replace")


@lru_cache(maxsize=4096)
def regex(source: str) -> Any:
    try:
        return re2.compile(encoded(source), _OPTIONS)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")
        raise BadPattern(
            f"not a valid regular expression ({cause}). RE2 has no look-around or back-references."
        ) from None


def cost_of_search(text: str) -> int:
    return 3 * STEP + len(text) // 32


def checked(source: str) -> str:
    regex(source)
    return source


def has_glob(text: str) -> bool:
    return "*" in text or "?" in text or "[" in text


def glob_source(glob: str, character: str = "(?s:.)") -> str:
    """The regular expression for a glob in which `character` is what `?` stands for."""
    parts = []
    for token in _GLOB_TOKEN.findall(glob):
        if token[0] == "*":
            parts.append(character + "*")
        elif token == "?":
            parts.append(character)
        elif len(token) > 1:
            members = token[1:-1].replace("\\", "\\\\")
            negated = members[0] in "!^" and len(members) > 1
            parts.append(checked(f"[^\\x00-\\x02/{members[1:]}]" if negated else f"[{members}]"))
        else:
            parts.append(re.escape(token) if token.isascii() else token)
    return "".join(parts)


class RegexSet:
    """Many expressions tried in one pass, each against the whole text."""

    __slots__ = ("_set",)

    def __init__(self, sources: Iterable[str]) -> None:
        self._set = re2.Set.FullMatchSet(_SET_OPTIONS)
        try:
            for source in sources:
                self._set.Add(encoded(source))
            self._set.Compile()
        except re2.error:
            raise BadPattern("the patterns are too large to compile.") from None

    def matching(self, text: bytes) -> Sequence[int]:
        return self._set.Match(text) or ()


class Words:
    """Globs for a single word, such as an argument or a host."""

    __slots__ = ("_globs", "literals", "source")

    def __init__(self, globs: Iterable[str]) -> None:
        globs = list(globs)
        self.literals = frozenset(glob for glob in globs if not has_glob(glob))
        self.source = "|".join(map(glob_source, globs))
        self._globs = RegexSet([self.source]) if any(map(has_glob, globs)) else None

    @property
    def are_literal(self) -> bool:
        return self._globs is None

    def __contains__(self, word: str) -> bool:
        if self._globs is None:
            return word in self.literals
        return bool(self._globs.matching(encoded(word)))


@lru_cache(maxsize=4096)
def word_pattern(text: str) -> Words:
    return Words(text.split("|"))


class TextPattern:
    """Expressions searched for in text. One that starts with `!` discards finds that it matches."""

    def __init__(self, sources: Sequence[str]) -> None:
        wanted = [f"(?:{source})" for source in sources if not source.startswith("!")]
        unwanted = [f"(?:{source[1:]})" for source in sources if source.startswith("!")]
        if not wanted:
            raise BadPattern("every pattern starts with `!`, so nothing can match.")
        self.source = "|".join(wanted)
        self._wanted = regex(self.source)
        self._unwanted = regex("|".join(unwanted)) if unwanted else None

    def found_in(self, text: str, meter: Meter) -> bool:
        meter.spend(cost_of_search(text))
        if self._unwanted is None:
            return self._wanted.search(encoded(text)) is not None
        # Each search can run to the end of the text, so their number is bounded.
        finds = list(islice(self._wanted.finditer(encoded(text)), _MOST_EXCLUDED))
        meter.spend(6 * STEP * len(finds))
        return len(finds) == _MOST_EXCLUDED or any(
            not self._unwanted.search(find.group()) for find in finds
        )


def mcp_name_source(glob: str) -> str:
    """An expression for an MCP name in which `-`, `_`, `.` and space are equal, as Codex needs."""
    tokens = _GLOB_TOKEN.findall(glob)
    return "".join("[-_. ]" if token in "-_. " else glob_source(token) for token in tokens)


def mcp_source(pattern: str) -> str:
    """An expression for `server`, `server__tool` or `server/tool`, to match `tool_names`."""
    sources = []
    choices = pattern.lower().split("|")
    # A dot can part the server from its tool, or belong to the server's name.
    choices += [each.replace(".", "/", 1) for each in choices if not _MCP_SEPARATOR.search(each)]
    for choice in dict.fromkeys(choices):
        server, *tool = _MCP_SEPARATOR.split(choice.strip().removeprefix("mcp__"), maxsplit=1)
        sources.append(
            f"mcp__{mcp_name_source(server)}__{mcp_name_source(tool[0] if tool else '*')}"
        )
    return "|".join(sources)


def tool_source(matcher: str) -> str:
    if _NAMES_AND_STARS.fullmatch(matcher):
        return "|".join(
            mcp_source(name) if name.startswith("mcp__") else glob_source(name)
            for name in map(str.strip, matcher.lower().split("|"))
        )
    source = checked(_MCP_TOOL.sub(lambda call: f"(?:{mcp_source(call[1] or '*')})", matcher))
    before = ".*" if source.endswith("$") else ""
    after = ".*" if source.startswith("^") else ""
    return f"{before}(?i:{source}){after}"


@lru_cache(maxsize=1024)
def tool_names(
    tool: str, client: str, kind: ToolKind, mcp: tuple[str, str] | None
) -> tuple[bytes, ...]:
    """Every name that a tool matcher may know this call by."""
    prefix, _, name = tool.lower().rpartition(":")
    if mcp:
        # A server's tool that is called `bash` must not pass for the shell.
        prefix, name = "", f"mcp__{mcp[0]}__{mcp[1]}".lower()
    names = {name, kind.value, *_COMMON_NAMES.get(kind, ())}
    if mcp:
        names.update(mcp_spellings(tool.lower(), client))
        if plain_name(tool) in RESOURCE_READERS:
            names.add(tool.lower().rpartition(":")[2])
    clients = {prefix, client, dialect_of(client).alias} - {""}
    return tuple(map(encoded, names | {f"{c}:{name}" for c in clients for name in names}))
