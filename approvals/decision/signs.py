"""Questions about a call that both the gate's checks and analysis ask. No I/O."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

from policies.engine.calls import Call
from policies.engine.effects import (
    UNKNOWN,
    Access,
    Command,
    Effects,
    How,
    PathEffect,
    ToolKind,
)
from policies.engine.paths import Place, Zone
from policies.engine.rules import Policy, Rule, marks
from policies.engine.rules.command_patterns import CommandPattern, read_forms
from policies.engine.rules.path_patterns import PathPattern, probe
from policies.engine.rules.problems import BadPattern
from policies.packs import builtin_sets
from policies.packs.checks import Check

#: The gate's mark in the payload of a call whose input it could not read.
UNRECOGNISED = "unrecognised_input"
EDITORS = (ToolKind.WRITE, ToolKind.EDIT)

_SOURCE = """
    py pyi js jsx mjs cjs ts tsx mts cts vue svelte astro go rs rb php java kt kts scala swift dart
    c h cc cpp cxx hpp m mm cs fs ex exs erl hs ml clj lua zig sh bash ps1
"""
_SOURCE_ENDINGS = tuple(f".{ending}" for ending in _SOURCE.split())


def is_compaction(event: str, details: Mapping[str, Any]) -> bool:
    restarted = event == "SessionStart" and details.get("source") == "compact"
    return restarted or event in ("PreCompact", "PostCompact")


def is_source(path: str) -> bool:
    return path.lower().endswith(_SOURCE_ENDINGS)


def edits(effects: Effects) -> list[PathEffect]:
    """The call's edits. A shell also writes logs and build output, so only source files count."""
    by_tool = effects.kind is not ToolKind.SHELL
    return [
        effect
        for effect in effects.paths
        if effect.access is Access.WRITE
        and effect.how in (How.PLAIN, How.APPEND, How.IN_PLACE)
        and (by_tool or is_source(effect.path))
        and not (effect.recursive or is_remote(effect) or UNKNOWN in effect.path)
        and effects.place.zone(effect.path) is not Zone.TEMPORARY
    ]


def is_remote(effect: PathEffect) -> bool:
    return bool(effect.command and effect.command.remote)


def shown_path(path: str, place: Place) -> str:
    return path.removeprefix(place.workspace + "/")


def reads_credentials(call: Call, effects: Effects) -> bool:
    return marks.reads_credentials(call, effects, builtin_sets())


def checks_in(effects: Effects, policy: Policy) -> list[Command]:
    """The formatters, type checkers and tests that the call runs."""
    if not effects.commands:
        return []
    patterns = settings_of(policy, Check.UNCHECKED_EDITS, effects.place.workspace)["commands"]
    return [
        command
        for command in commands_fitting(effects, patterns)
        if not {"--version", "--help"} & command.flags.keys()
    ]


def settings_of(policy: Policy, rule_id: str, workspace: str) -> Mapping[str, Any]:
    """A built-in rule's settings for the team, even while the rule is off."""
    return policy.scope(workspace).resolve(_builtin(rule_id), None).settings


@cache
def _builtin(rule_id: str) -> Rule:
    return next(rule for pack in builtin_sets() for rule in pack.rules if rule.id == rule_id)


def commands_fitting(effects: Effects, patterns: tuple[str, ...]) -> list[Command]:
    return list(filter(_command_pattern(patterns).matches, effects.commands))


def path_fits(path: str, globs: tuple[str, ...], place: Place) -> bool:
    pattern = _path_pattern(globs)
    return pattern is not None and pattern.matches(probe(path, place))


# Settings are plain text when they are published. A row that is no pattern matches nothing, so
# that a slip in one does not take the rule down.
@lru_cache(maxsize=256)
def _command_pattern(patterns: tuple[str, ...]) -> CommandPattern:
    forms = []
    for pattern in filter(str.strip, patterns):
        with suppress(BadPattern):
            forms += read_forms(pattern)
    return CommandPattern(forms)


@lru_cache(maxsize=256)
def _path_pattern(globs: tuple[str, ...]) -> PathPattern | None:
    sound = []
    for glob in filter(None, globs):
        with suppress(BadPattern):
            PathPattern([glob.removeprefix("!")]).matches(b"")
            sound.append(glob)
    return PathPattern(sound) if any(glob[0] != "!" for glob in sound) else None


def text_of(value: Any, limit: int) -> str:
    """The strings in JSON data, one to a line, up to about `limit` characters."""
    lines = []
    for text in _strings(value):
        lines.append(text[:limit])
        if (limit := limit - len(text) - 1) <= 0:
            break
    return "\n".join(lines)


def _strings(value: Any) -> Iterator[str]:
    waiting = [value]
    for _ in range(10_000):
        if not waiting:
            return
        item = waiting.pop()
        if isinstance(item, str):
            yield item
        elif isinstance(item, dict):
            waiting += reversed(item.values())
        elif isinstance(item, list):
            waiting += reversed(item[:1000])
