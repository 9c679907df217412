"""Reads which hooks an ECC `hooks.json` holds. Their commands are only read, never run."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError

from policies.ecc.catalogue import CURSOR, DISPATCHERS, SCRIPTS

_ID = re.compile(r"(?<![\w:-])(?:pre|post|stop|session|session-start)(?::[a-z][a-z0-9-]*)+")
_SCRIPT = re.compile(r"([\w-]{1,80})\.[cm]?js\b|\bnpx (block-no-verify)")
_SHAPE = "an object with `hooks`, or an array of matcher groups that each have a `hooks` array"


@dataclass(frozen=True)
class HooksFile:
    #: Each hook's id, or for one without an id some words that tell it from the others.
    names: list[str]
    #: The `env` of a settings file.
    variables: dict[str, str]


def read_hooks(text: str) -> HooksFile:
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValidationError(f"It is not valid JSON: {error}.") from error
    held = data.get("hooks") if isinstance(data, dict) else data
    events: dict[str, Any] = held if isinstance(held, dict) else {"": held}
    if not all(isinstance(one, list) and all(map(_is_group, one)) for one in events.values()):
        raise ValidationError(f"It must be {_SHAPE}.")
    names = [
        name
        for event, groups in events.items()
        for place, group in enumerate(groups, 1)
        for hook in group.get("hooks", [group])
        for name in _of_cursor(hook) or [_name(group, hook, f"{event or 'group'} {place}")]
    ]
    if not names:
        raise ValidationError("It holds no hooks.")
    variables = data.get("env") if isinstance(data, dict) else None
    given = variables.items() if isinstance(variables, dict) else ()
    return HooksFile(list(dict.fromkeys(_expanded(names))), {k: str(v) for k, v in given})


def _expanded(names: Iterable[str]) -> Iterator[str]:
    for name in names:
        yield from _expanded(DISPATCHERS[name]) if name in DISPATCHERS else [name]


def _is_group(group: Any) -> bool:
    """Whether this is a matcher group, or a bare hook as Cursor writes them."""
    if not isinstance(group, dict):
        return False
    hooks = group.get("hooks", [] if "command" in group else None)
    return isinstance(hooks, list) and all(isinstance(hook, dict) for hook in hooks)


def _of_cursor(hook: dict[str, Any]) -> list[str]:
    script = re.search(r"\.cursor/hooks/([\w-]+)\.js\b", str(hook.get("command")))
    return CURSOR.get(script[1], []) if script else []


def _name(group: dict[str, Any], hook: dict[str, Any], place: str) -> str:
    """The hook's id. ECC's switches use the id in the command, not the group's own `id`."""
    command = str(hook.get("command", ""))
    scripts = [js or package for js, package in _SCRIPT.findall(command)]
    if found := _ID.search(command):
        return found[0]
    if "posttooluse-dispatcher" in scripts:
        return f"post:dispatcher:{'async' if command.rstrip().endswith('async') else 'sync'}"
    if known := [SCRIPTS[script] for script in scripts if script in SCRIPTS]:
        return known[-1]
    if (given := hook.get("id") or group.get("id")) and isinstance(given, str):
        return _printable(given.lower())
    # The command itself is not shown, because it can hold a secret.
    about = group.get("description") or (scripts and scripts[-1]) or group.get("matcher") or "*"
    return _printable(f"{place} ({about})")


def _printable(text: str) -> str:
    return "".join(char for char in text.strip() if char.isprintable())[:80]
