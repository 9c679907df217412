"""CEL conditions, with their cost bounded: by shape at load, and by their inputs at each run."""

import re
import sys
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import cache, partial
from importlib import import_module
from types import ModuleType
from typing import Any

from policies.engine.calls import TOKEN_TOTALS
from policies.engine.effects import ActionEffect, Command, HostEffect, PathEffect
from policies.engine.rules.condition_terms import LOOP, marks_named, marks_read
from policies.engine.rules.letter_case import STRING, ignoring_case, in_lower_case
from policies.engine.rules.matching import Scene, SessionAway, Subject, command_of, count_recent
from policies.engine.rules.metering import STEP, Meter
from policies.engine.rules.patterns import cost_of_search, encoded, regex
from policies.engine.rules.problems import BadPattern, suggestion
from policies.engine.rules.sites import SITE_VARIABLES
from policies.engine.rules.times import wall_clock, zone

MAX_LENGTH = 1000
MAX_BRACKETS = 16
MAX_LOOP_DEPTH = 2
#: The most that one run, or its inputs, may cost. Nothing can interrupt a run once it has begun.
RUN_LIMIT = 40_000 * STEP
_COST_OF_A_CONTEXT = 20 * STEP

_BRACKET = re.compile(LOOP.pattern + r"|[(\[{]|[)\]}]")
_MAP = re.compile(r"\.\s*map\s*\(")
_MATCHES = re.compile(rf"{STRING.pattern}|\bmatches(?=\s*\(\s*({STRING.pattern})?)")
_FUNCTIONS = {"contains", "startsWith", "endsWith", "size", "int", "uint", "double", "string"}
_OUR_FUNCTIONS = {"matches", "lowerAscii", "count"}
_PARTS_OF_A_TIME = {
    *("getFullYear", "getMonth", "getDate", "getDayOfMonth", "getDayOfWeek", "getDayOfYear"),
    *("getHours", "getMinutes", "getSeconds"),
}
_TIME_LITERALS = {"timestamp": "2026-12-24T00:00:00+01:00", "duration": "1h30m"}
_TIME_FUNCTIONS = {*_PARTS_OF_A_TIME, *_TIME_LITERALS}
_TIMED = re.compile(
    rf"{STRING.pattern}|\b({'|'.join(sorted(_TIME_FUNCTIONS))})\s*\((?!\s*\))"
    rf"(?:\s*({STRING.pattern})\s*\))?"
)
_TIME_AGAINST_TEXT = re.compile(r'(?<![\w.])now\s*[<>]=?\s*""|""\s*[<>]=?\s*now\b(?!\.)')
_FIELDS = {"person": ("email", "groups"), "session.usage": (*TOKEN_TOTALS, "total_tokens")}
_FIELD = re.compile(r"(?<![\w.])(person|session\.usage)\.(\w+)\b(?!\s*\()")
_NEGATION = re.compile(r"!(?!=)|\?|\[\s*\]|\b(?:true|false|size|all|filter|exists_one|existsOne)\b")
#: Agents may say these only now and then, so the session's state keeps them.
_REMEMBERED = ("model", "permission_mode")
_NO_COMMAND = Command("")


class Overrun(Exception):
    """The call is too large for this condition."""

    def __init__(self) -> None:
        super().__init__("the call is too large for the condition")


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
    usage = {name: scene.session.usage.get(name, 0) for name in TOKEN_TOTALS}
    usage["total_tokens"] = sum(usage.values())
    return {"marks": list(scene.session.marks), "usage": usage}


def _person(scene: Scene, subject: Subject) -> dict[str, object]:
    asker = scene.call.asker
    return {"email": asker.email.lower(), "groups": [group.lower() for group in asker.groups]}


def _action(effect: Subject) -> dict[str, object]:
    names = ("action", "target", "basis", "text", "sign")
    acts = isinstance(effect, ActionEffect)
    return {name: str(getattr(effect, name)) if acts else "" for name in names}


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
    "action": lambda _, subject: _action(subject)["action"],
    "target": lambda _, subject: _action(subject)["target"],
    "actions": lambda scene, _: list(map(_action, scene.actions)),
    "session": _session,
    "person": _person,
    "team": lambda scene, _: scene.call.asker.team,
    "permission_mode": lambda scene, _: scene.call.asker.permission_mode,
    "model": lambda scene, _: scene.call.asker.model,
    "now": lambda scene, _: datetime.fromtimestamp(scene.call.asker.now, UTC),
    **SITE_VARIABLES,
}


def value_of(variable: str, scene: Scene) -> object:
    """Its value for the call as a whole; None if there is no such variable."""
    return _VARIABLES[variable](scene, scene.call) if variable in _VARIABLES else None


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
    """Rename a call of `matches` to our RE2 version. The library's own cannot be replaced."""
    if found[0] != "matches":
        return found[0]
    if found[1] is None:
        raise BadPattern('`matches` takes a pattern in quotes, as in `cwd.matches("prod")`.')
    regex(_cel().evaluate(found[1]))
    return "re2Matches"


def _with_zones(found: re.Match[str]) -> str:
    """Check a written time or zone. The library knows no zones, so ours shifts the time first."""
    name, argument = found.groups()
    if name in _PARTS_OF_A_TIME:
        if argument is None:
            raise BadPattern(f'`{name}` takes a zone in quotes, as in `{name}("Europe/Berlin")`.')
        zone(_cel().evaluate(argument))
        return f"wallClock({argument}).{name}()"
    if argument:
        try:
            _cel().evaluate(found[0])
        except (RuntimeError, ValueError):
            example = f'{name}("{_TIME_LITERALS[name]}")'
            raise BadPattern(f"{argument} is not a {name}. Write one like `{example}`.") from None
    return found[0]


class Condition:
    def __init__(self, source: str) -> None:
        if len(source) > MAX_LENGTH:
            raise BadPattern(f"a condition may have {MAX_LENGTH:,} characters at most.")
        code = STRING.sub('""', source)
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
        runnable = ignoring_case(source, _VARIABLES) if "person" in code else source
        runnable = _TIMED.sub(_with_zones, _MATCHES.sub(_onto_re2, runnable))
        try:
            self._program = _cel().compile(runnable)
        except ValueError:
            raise BadPattern("not valid CEL. Check the arguments of each function.") from None
        if _TIME_AGAINST_TEXT.search(code):
            example = f'timestamp("{_TIME_LITERALS["timestamp"]}")'
            raise BadPattern(f"`now` is a time, and not text. Compare it with `{example}`.")
        loop_variables = set(LOOP.findall(code)).difference(_VARIABLES)
        self._variables = frozenset(written.variables()) - loop_variables
        functions = {name for name in written.functions() if name[0].isalpha()}
        for what, used, known in (
            ("variable", self._variables, {*_VARIABLES, "settings"}),
            (
                "function",
                functions,
                _FUNCTIONS | _OUR_FUNCTIONS | _TIME_FUNCTIONS,
            ),
        ):
            for name in sorted(used - known):
                raise BadPattern(f"unknown {what} `{name}`.{suggestion(name, known)}")
        for owner, name in _FIELD.findall(code):
            if name not in _FIELDS[owner] and owner not in LOOP.findall(code):
                raise BadPattern(f"`{owner}` has no `{name}`.{suggestion(name, _FIELDS[owner])}")
        self._remembered = self._variables.intersection(_REMEMBERED)
        #: Globs for the marks that it may go by, and whether one may make it false.
        self.marks = marks_read(source) if "session" in self._variables else ()
        self.negates = bool(_NEGATION.search(code))
        #: It cannot hold without one of these marks.
        self.needed_marks = [] if self.negates or "||" in code else marks_named(source)
        self.sees_actions = "actions" in self._variables
        self._needs_session = "session" in self._variables or "count" in functions
        #: What the answer depends on. Subjects for which this gives the same object share one.
        self._depends_on: Callable[[Subject], object] = lambda _: None
        if self._variables & {"path", "content", "host", "action", "target", *SITE_VARIABLES}:
            self._depends_on = lambda subject: subject
        elif "command" in self._variables:
            self._depends_on = command_of

    def bind(self, scene: Scene, settings: Mapping[str, Any]) -> Callable[[Subject], bool]:
        """The condition for one call."""
        if not scene.session.available and (
            self._needs_session
            or not all(getattr(scene.call.asker, name) for name in self._remembered)
        ):
            raise SessionAway
        meter = scene.meter
        meter.spend(2 * STEP)
        if (shared := scene.memo.get(_SharedInputs)) is None:
            shared = scene.memo[_SharedInputs] = _SharedInputs()
        kept = shared.of(self._variables, id(settings) if "settings" in self._variables else 0)
        answers: dict[int, bool] = {}

        def holds(subject: Subject) -> bool:
            meter.spend(STEP)
            if (key := id(self._depends_on(subject))) in answers:
                return answers[key]
            if (inputs := kept.get(key)) is None:
                inputs = _Inputs(self._variables, scene, subject, settings)
                if shared.has_room_for(inputs):
                    kept[key] = inputs
            answers[key] = answer = self._run(inputs, meter)
            return answer

        return holds

    def _run(self, inputs: "_Inputs", meter: Meter) -> bool:
        rounds = (max(inputs.widest, self._listed) * self._joined) ** self._depth
        most = rounds * (len(self.source) + inputs.longest * self._joined // 64)
        if most > RUN_LIMIT:
            raise Overrun
        # `most` is the worst case. Few runs come near it, and honest ones must not be cut off.
        meter.spend(STEP + most // 4)
        result = self._program.execute(inputs.context)
        meter.spend(0)  # CEL can swallow an error from one of our functions, as in `error || true`.
        if not isinstance(result, bool):
            raise TypeError("the condition gave neither true nor false")
        return result


def _search(meter: Meter, text: str, pattern: str) -> bool:
    meter.spend(3 * STEP + cost_of_search(text))
    return regex(pattern).search(encoded(text)) is not None


class _Inputs:
    """Some variables' values for one subject, as CEL takes them."""

    def __init__(
        self, names: frozenset[str], scene: Scene, subject: Subject, settings: Mapping[str, Any]
    ) -> None:
        self._meter = meter = scene.meter
        self.size = self.widest = self.longest = 0
        self._pay(_COST_OF_A_CONTEXT)
        values = {
            name: self._plain(settings if name == "settings" else _VARIABLES[name](scene, subject))
            for name in names
        }
        # No function may refer to the scene: the collector cannot see a cycle through the library.
        functions: dict[str, Callable[..., Any]] = {
            "re2Matches": partial(_search, meter),
            "lowerAscii": str.lower,
            "inLowerCase": in_lower_case,
            "wallClock": wall_clock,
            "count": partial(count_recent, scene.session, meter),
        }
        self.context = _cel().Context(values, functions)

    def _pay(self, cost: int) -> None:
        self._meter.spend(cost)
        self.size += cost
        if self.size > RUN_LIMIT:
            raise Overrun

    def _plain(self, value: object, depth: int = 0) -> object:
        if depth >= MAX_BRACKETS:
            raise Overrun
        if isinstance(value, str):
            self._pay(STEP + len(value) // 16)
            self.longest = max(self.longest, len(value))
            return encoded(value).decode()
        self._pay(STEP)
        if isinstance(value, Mapping):
            self.widest = max(self.widest, len(value))
            return {self._plain(key): self._plain(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list | tuple):
            self.widest = max(self.widest, len(value))
            return [self._plain(item, depth + 1) for item in value]
        return value


class _SharedInputs:
    """The inputs that a call's conditions share, since building them costs more than a run."""

    def __init__(self) -> None:
        self._kept: dict[tuple[frozenset[str], int], dict[int, _Inputs]] = {}
        self._room = RUN_LIMIT

    def of(self, names: frozenset[str], settings_id: int) -> dict[int, _Inputs]:
        """The inputs kept for these variables, by the id of the subject that they depend on."""
        return self._kept.setdefault((names, settings_id), {})

    def has_room_for(self, inputs: _Inputs) -> bool:
        """Whether these inputs may be kept too. Each can hold a copy of the whole script."""
        self._room -= inputs.size
        return self._room >= 0
