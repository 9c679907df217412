"""Reads single values out of a payload, without building the rest of it."""

from typing import Any

import msgspec


class _Effects(msgspec.Struct):
    actions: list[Any] = []
    unlisted: list[Any] = []


class _Trace(msgspec.Struct):
    effects: _Effects = msgspec.field(default_factory=_Effects)


class _Payload(msgspec.Struct):
    trace: _Trace


class _Checkout(msgspec.Struct):
    repo: str = ""
    branch: str = ""


class _Erased(msgspec.Struct):
    erased: str = ""


_decode = msgspec.json.Decoder(_Payload).decode
_decode_checkout = msgspec.json.Decoder(_Checkout).decode


def checkout_in(body: str) -> tuple[str, str]:
    """The repository and the branch, each empty if it was not known."""
    if '"repo"' not in body and '"branch"' not in body:
        return "", ""
    try:
        found = _decode_checkout(body)
    except (msgspec.DecodeError, RecursionError):
        return "", ""
    return found.repo, found.branch


def is_erased(body: str) -> bool:
    """Whether this is what an erasure left in the place of a payload."""
    return '"erased"' in body and bool(msgspec.json.decode(body, type=_Erased).erased)


class _Identified(msgspec.Struct):
    identity: dict[str, str] = {}


_decode_identity = msgspec.json.Decoder(_Identified).decode


def identity_in(body: str) -> dict[str, str]:
    """How the caller's identity was established, if the payload says."""
    try:
        return _decode_identity(body).identity if body else {}
    except (msgspec.DecodeError, RecursionError):
        return {}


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
