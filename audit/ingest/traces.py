"""Reads single lists out of a payload's trace, without building the rest of it."""

from typing import Any

import msgspec


class _Effects(msgspec.Struct):
    actions: list[Any] = []
    unlisted: list[Any] = []


class _Trace(msgspec.Struct):
    effects: _Effects = msgspec.field(default_factory=_Effects)


class _Payload(msgspec.Struct):
    trace: _Trace


_decode = msgspec.json.Decoder(_Payload).decode


def _effects_in(body: str) -> _Effects:
    try:
        return _decode(body).trace.effects
    except (msgspec.DecodeError, RecursionError):  # it has no trace, or one that was clipped
        return _Effects()


def actions_in(body: str) -> set[tuple[str, str]]:
    """Each action of the call with its target."""
    if '"actions"' not in body:
        return set()
    items = (item for item in _effects_in(body).actions if isinstance(item, dict))
    pairs = ((item.get("action"), item.get("target")) for item in items)
    return {(action, target) for action, target in pairs if action and target}


def unlisted_in(body: str) -> set[str]:
    """The call's programs and MCP tools that no catalogue knew at the time."""
    return {name for name in _effects_in(body).unlisted if isinstance(name, str)}
