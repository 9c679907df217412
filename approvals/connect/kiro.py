"""Kiro CLI keeps hooks in each agent's file, and its built-in agent has none.

So the hooks go into the user's default agent, or else into a new one that is made the default.
"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import ConnectError, jsonc
from .files import write_private

if TYPE_CHECKING:
    from .settings_file import SettingsFile

NAME = "hookgate"
#: What the built-in agent has. A new agent would otherwise have no tools and read no steering.
NEW_AGENT = {
    "name": NAME,
    "description": "Kiro's default agent, with Hookgate's hooks",
    "tools": ["*"],
    "includeMcpJson": True,
    "resources": [
        *("file://AGENTS.md", "file://README.md"),
        *("file://.kiro/steering/**/*.md", "file://~/.kiro/steering/**/*.md"),
        *("skill://.kiro/skills/*/SKILL.md", "skill://~/.kiro/skills/*/SKILL.md"),
    ],
}
_SETTINGS, _DEFAULT, _BUILT_IN = "settings/cli.json", "chat.defaultAgent", "kiro_default"


def file_in(folder: Path) -> str:
    try:
        name = f"agents/{Path(str(_settings(folder)[1].get(_DEFAULT, _BUILT_IN))).name}.json"
    except ConnectError:
        name = ""
    return name if name and (folder / name).exists() else f"agents/{NAME}.json"


def activate(path: Path, on: bool) -> Iterator[str]:
    """Makes the new agent the default, or takes that back. A user's own choice is left alone."""
    folder = path.parent.parent
    text, settings = _settings(folder)
    if on and path.stem == NAME and settings.get(_DEFAULT, _BUILT_IN) == _BUILT_IN:
        settings[_DEFAULT] = NAME
        yield f"The agent {NAME} is now its default. Its other agents run without these hooks."
    elif not on and settings.get(_DEFAULT) == NAME and not path.exists():
        del settings[_DEFAULT]
    else:
        return
    if settings:
        write_private((folder / _SETTINGS).resolve(), jsonc.rewritten(text, settings).encode())
    else:
        (folder / _SETTINGS).unlink()


def setup_problems(file: SettingsFile) -> Iterator[str]:
    name = file.backup.name.partition(".json")[0]
    try:
        default = _settings(file.agent.folder)[1].get(_DEFAULT, _BUILT_IN)
    except ConnectError as error:
        yield str(error)
        return
    if default not in (name, file.settings.get("name")):
        command = f"kiro-cli agent set-default {name}"
        yield f"Its default agent, {default}, lacks the hooks. Run: {command}"
    local = Path(".kiro", "agents", f"{name}.json")
    if local.exists() and local.resolve() != file.path:
        yield f"In this folder {local} takes the place of {file.path}. Rename it."


def _settings(folder: Path) -> tuple[str, dict[str, Any]]:
    path = folder / _SETTINGS
    try:
        text = (path.read_bytes().decode("utf-8-sig") if path.exists() else "").lstrip() or "{}\n"
        settings = jsonc.loads(text)
    except (OSError, ValueError):
        settings = None
    if not isinstance(settings, dict):
        raise ConnectError(f"{path} cannot be read as settings. It was left as it is.")
    return text, settings
