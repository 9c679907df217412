"""CEL conditions, with their cost bounded: by shape at load, and by their inputs at each run."""

import re
import sys
from collections.abc import Callable, Mapping
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

from policies.engine.effects import Command, HostEffect, PathEffect
from policies.engine.rules.matching import Scene, SessionAway, Subject, command_of
from policies.engine.rules.patterns import encoded, regex
from policies.engine.rules.problems import BadPattern, suggestion

MAX_LENGTH = 1000
MAX_BRACKETS = 16
MAX_LOOP_DEPTH = 2
#: What one rule's condition may spend on one call. A unit is roughly 20 ns.
BUDGET = 2_000_000
_COST_OF_A_RUN = 1000
_COST_OF_A_VALUE = 50

_STRING = re.compile(r"""[rR]"[^"]*"|[rR]'[^']*'|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'""")
_LOOP = re.compile(r"\.\s*(?:all|exists|exists_one|existsOne|filter)\s*\(\s*(\w+)")
_BRACKET = re.compile(_LOOP.pattern + r"|[(\[{]|[)\]}]")
_MAP = re.compile(r"\.\s*map\s*\(")
_MATCHES = re.compile(rf"{_STRING.pattern}|\bmatches(?=\s*\(\s*({_STRING.pattern})?)")
_FUNCTIONS = {"contains", "startsWith", "endsWith", "size", "int", "uint", "double", "string"}
_OUR_FUNCTIONS = {"matches", "lowerAscii", "count"}
_NO_COMMAND = Command("")


class Overrun(Exception):
    """The call is too large for this condition."""


@cache
def _cel() -> Any:
    """The library, less the command line that it imports, which would add 0.3 s to a start."""
    sys.modules.setdefault("cel.cli", ModuleType("cel.cli"))
    return import_module("cel")


def _command(scene: Scene, subject: Subject) -> dict[str, object]:
    command = command_of(subject) or _NO_COMMAND
    names = ("program", "args", "flags", "env", "text", "cwd", "via", "remote", "background")
    return {name: getattr(command, name) for name in names}


def _session(scene: Scene, subject: Subject) -> dict[str, object]:
    return {"marks": list(scene.session.marks)}


_VARIABLES: Mapping[str, Callable[[Scene, Subject], object]] = {
    "tool": lambda scene, _: scene.call.tool,
    "client": lambda scene, _: scene.call.client,
    "kind": lambda scene, _: scene.effects.kind.value,
    "input": lambda scene, _: scene.effects.arguments,
    "script": lambda scene, _: scene.effects.script,
    "cwd": lambda scene, _: scene.effects.place.cwd,
    "workspace": lambda scene, _: scene.effects.place.workspace,
    "home": lambda scene, _: scene.effects.place.home,
    "mcp": lambda scene, _: dict(
        zip(("server", "tool"), scene.effects.mcp or ("", ""), strict=True)
    ),
    "command": _command,
    "path": lambda _, subject: subject.path if isinstance(subject, PathEffect) else "",
    "content": lambda _, subject: subject.content if isinstance(subject, PathEffect) else "",
    "host": lambda _, subject: subject.host if isinstance(subject, HostEffect) else "",
    "programs": lambda scene, _: sorted({command.program for command in scene.effects.commands}),
    "paths": lambda scene, _: [effect.path for effect in scene.effects.paths],
    "hosts": lambda scene, _: [effect.host for effect in scene.effects.hosts],
    "session": _session,
}


def _loop_depth(code: str) -> int:
    open_brackets: list[bool] = []
    deepest = 0
    for bracket in _BRACKET.finditer(code):
        if bracket[0] in ")]}":
            del open_brackets[-1:]
            continue
        open_brackets.append(bracket[1] is not None)
        deepest = max(deepest, sum(open_brackets))
        if len(open_brackets) > MAX_BRACKETS:
            raise BadPattern(f"brackets are nested more than {MAX_BRACKETS} deep.")
    if deepest > MAX_LOOP_DEPTH:
        raise BadPattern(f"loops such as `exists` may be nested {MAX_LOOP_DEPTH} deep at most.")
    return deepest


def _onto_re2(found: re.Match[str]) -> str:
    """The library's own `matches` cannot be replaced, so calls to it are renamed."""
    if found[0] != "matches":
        return found[0]
    if found[1] is None:
        raise BadPattern('`matches` takes a pattern in quotes, as in `cwd.matches("prod")`.')
    regex(_cel().evaluate(found[1]))
    return "re2Matches"


class Condition:
    def __init__(self, source: str) -> None:
        if len(source) > MAX_LENGTH:
            raise BadPattern(f"a condition may have {MAX_LENGTH:,} characters at most.")
        code = _STRING.sub('""', source)
        if "//" in code or '"""' in code:
            raise BadPattern("comments and triple quotes are not supported in a condition.")
        if _MAP.search(code):
            raise BadPattern("`map` can build values of any size. Use `exists`, `all` or `filter`.")
        self.source = source
        self._depth = _loop_depth(code)
        self._listed, self._joined = code.count(",") + 1, code.count("+") + 1
        try:
            written = _cel().compile(source)
        except ValueError as error:
            cause = str(error).partition("ERROR: <input>:")[2].partition("\n")[0]
            raise BadPattern(f"not valid CEL, at {cause.partition(' expecting')[0]}.") from None
        self._program = _cel().compile(_MATCHES.sub(_onto_re2, source))
        self._variables = set(written.variables()) - set(_LOOP.findall(code)).difference(_VARIABLES)
        functions = {name for name in written.functions() if name[0].isalpha()}
        for what, used, known in (
            ("variable", self._variables, {*_VARIABLES, "settings"}),
            ("function", functions, _FUNCTIONS | _OUR_FUNCTIONS),
        ):
            for name in sorted(used - known):
                raise BadPattern(f"unknown {what} `{name}`.{suggestion(name, known)}")
        self._needs_session = "session" in self._variables or "count" in functions

    def bind(self, scene: Scene, settings: Mapping[str, Any]) -> Callable[[Subject], bool]:
        """The condition for one call. Every subject that it is asked about shares one budget."""
        if self._needs_session and not scene.session.available:
            raise SessionAway
        meter = _Meter()

        def search(text: str, pattern: str) -> bool:
            meter.spend(_COST_OF_A_RUN + len(text))
            return regex(pattern).search(encoded(text)) is not None

        functions: dict[str, Callable[..., Any]] = {
            "re2Matches": search,
            "lowerAscii": str.lower,
            "count": scene.count,
        }

        def holds(subject: Subject) -> bool:
            values = {
                name: meter.plain(
                    settings if name == "settings" else _VARIABLES[name](scene, subject)
                )
                for name in self._variables
            }
            rounds = (max(meter.widest, self._listed) * self._joined) ** self._depth
            work = len(self.source) + meter.longest * self._joined // 64
            meter.spend(_COST_OF_A_RUN + rounds * work)
            result = self._program.execute(_cel().Context(values, functions))
            if not isinstance(result, bool):
                raise TypeError("the condition gave neither true nor false")
            return result

        return holds


class _Meter:
    def __init__(self) -> None:
        self.left = BUDGET
        self.widest = self.longest = 0

    def spend(self, cost: int) -> None:
        self.left -= cost
        if self.left < 0:
            raise Overrun("the call is too large for the condition")

    def plain(self, value: object, depth: int = 0) -> object:
        """The value in types that CEL takes, paid for by its size."""
        self.spend(_COST_OF_A_VALUE if depth < MAX_BRACKETS else BUDGET)
        if isinstance(value, str):
            self.spend(len(value) // 16)
            self.longest = max(self.longest, len(value))
            return encoded(value).decode()
        if isinstance(value, Mapping):
            self.widest = max(self.widest, len(value))
            return {self.plain(key): self.plain(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list | tuple):
            self.widest = max(self.widest, len(value))
            return [self.plain(item, depth + 1) for item in value]
        return value
