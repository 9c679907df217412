"""Codex skips a hook until its user has trusted that very hook, and notes this in config.toml."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .settings_file import SettingsFile


def setup_problems(file: SettingsFile) -> Iterator[str]:
    tables, key = _config_tables(file), "(codex_)?hooks"
    dotted_or_inline = rf"features\s*(\.|=\s*\{{(.*,)?)\s*{key}"
    if _is_false(tables.get("features", ""), key) or _is_false(tables[""], dotted_or_inline):
        yield "[features] in Codex's config.toml turns every hook off. Remove its `hooks = false`."
    states = [text for header, text in tables.items() if "hooks.state" in header]
    trusted = "".join(text for text in states if not _is_false(text, "enabled"))
    events = [event for event, ours in file.hooks.items() if digest(event, ours[0]) not in trusted]
    if events:
        which = "these hooks" if len(events) == len(file.hooks) else ", ".join(events)
        yield f"Codex skips {which} as untrusted. Start it, open /hooks and trust them."


def _config_tables(file: SettingsFile) -> dict[str, str]:
    """Each table's text, by its header. Python 3.9 cannot read TOML."""
    path = file.backup.with_name("config.toml")
    text = path.read_text("utf-8-sig", "replace") if path.exists() else ""
    parts = re.split(r"(?m)^[ \t]*\[(.+)\][ \t]*(?:#.*)?$", text)
    return {"": parts[0]} | dict(zip(map(str.strip, parts[1::2]), parts[2::2]))


def _is_false(table: str, key: str) -> bool:
    return bool(re.search(rf"(?m)^\s*{key}\s*=\s*false", table))


def digest(event: str, hook: dict[str, Any]) -> str:
    name = re.sub(r"(?<!^)(?=[A-Z])", "_", event).lower()
    identity = {"event_name": name, "hooks": [{"async": False, **hook}]}
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"
