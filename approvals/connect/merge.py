"""Puts our hooks into an agent's settings, or takes them out, and keeps everything else."""

from __future__ import annotations

from typing import Any

from .agents import Agent
from .connection import TOKEN_VARIABLE
from .hooks import is_ours


def has_valid_shape(settings: Any) -> bool:
    if not isinstance(settings, dict) or not isinstance(settings.get("env", {}), dict):
        return False
    hooks = settings.get("hooks", {})
    return isinstance(hooks, dict) and all(
        isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries)
        for event, entries in hooks.items()
        if "tool" in event.lower() or event[:1].isupper()  # Gemini once kept switches here too
    )


def merged(agent: Agent, existing: dict[str, Any], ours: dict[str, Any]) -> dict[str, Any]:
    """The settings with `ours` in place of an earlier run's hooks. An empty `ours` removes them."""
    hooks = dict(existing.get("hooks", {}))
    for event, wanted in ({name: [] for name in hooks} | ours.get("hooks", {})).items():
        entries = hooks.get(event, [])
        if wanted or _ours_among(agent, entries):
            _set(hooks, event, _replaced(agent, entries, wanted))
    variables = dict(existing.get("env", {}))
    if agent.sets_variables and "env" not in ours:
        variables.pop(TOKEN_VARIABLE, None)
    variables |= ours.get("env", {})

    # In an agent of the user's own, what a new one needs would add tools.
    skipped = agent.new_file if agent.file_in and existing else ()
    result = existing | {
        name: one for name, one in ours.items() if name not in (*existing, *skipped)
    }
    for name, value in (("env", variables), ("hooks", hooks)):
        if value != existing.get(name, {}):
            _set(result, name, value)
    return result


def our_hooks(agent: Agent, settings: dict[str, Any]) -> dict[str, list[dict[str, Any]]]:
    hooks = settings.get("hooks", {})
    return {event: found for event in hooks if (found := _ours_among(agent, hooks[event]))}


def _ours_among(agent: Agent, entries: Any) -> list[dict[str, Any]]:
    listed = entries if isinstance(entries, list) else ()
    return [hook for entry in listed for hook in _hooks_in(entry) if is_ours(agent, hook)]


def _hooks_in(entry: Any) -> list[Any]:
    inner = entry.get("hooks") if isinstance(entry, dict) else None
    return inner if isinstance(inner, list) else [entry]


def _replaced(agent: Agent, entries: Any, wanted: list[Any]) -> list[Any]:
    """Our hook keeps its place, since Codex remembers by place which hooks are trusted."""
    result = []
    for entry in entries or ():
        others = [hook for hook in _hooks_in(entry) if not is_ours(agent, hook)]
        if others == _hooks_in(entry):
            result.append(entry)
        elif others:
            result.append(entry | {"hooks": others})
        else:
            result, wanted = result + wanted, []
    return result + wanted


def _set(holder: dict[str, Any], name: str, value: Any) -> None:
    if value:
        holder[name] = value
    else:
        holder.pop(name, None)
