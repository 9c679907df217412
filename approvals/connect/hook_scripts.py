"""The hooks of an agent that loads programs, and has no settings file for them.

Each program is written whole. A comment in it lists its hooks, from which they are read back.
"""

from __future__ import annotations

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import ConnectError, hooks
from .agents import Agent
from .files import write_private
from .settings_file import SettingsFile

_LABEL = "Written by `hookgate connect`, which rewrites it: "
Hooks = dict[str, list[dict[str, Any]]]


def hooks_at(agent: Agent, path: Path) -> SettingsFile:
    return (HookScripts if agent.scripts else SettingsFile)(agent, path)


def texts(agent: Agent, wanted: Hooks, windows: bool) -> dict[str, str]:
    """Each program, by its name in the agent's folder."""
    assert agent.scripts
    name_of, write = agent.scripts
    files: dict[str, Hooks] = {}
    for event, listed in wanted.items():
        files.setdefault(name_of(event, windows), {})[event] = listed
    return {name: write(_LABEL + json.dumps(own), own, windows) for name, own in files.items()}


class HookScripts(SettingsFile):
    def __init__(self, agent: Agent, path: Path) -> None:
        assert agent.scripts
        self.agent, self.text, self.windows = agent, "", os.name == "nt"
        self.folder = path.parents[agent.file.count("/")]
        self.names = {agent.scripts[0](event, self.windows) for event in agent.events}
        self.path = path.resolve()
        self.backup = _backup(path)
        self.hooks = {}
        intact: Hooks = {}
        for name in sorted(self.names):
            text, own = self._read(name)
            self.hooks |= own
            with suppress(KeyError, TypeError, ValueError):
                runs = os.access(self.folder / name, os.X_OK)
                if runs and texts(agent, own, self.windows) == {name: text}:
                    intact |= own
        self.settings = hooks.settings_with(agent, intact, "")

    def install(self, ours: dict[str, Any]) -> bool:
        wanted, changed = texts(self.agent, ours["hooks"], self.windows), False
        theirs = [name for name in wanted if os.path.lexists(self.folder / name)]
        theirs = [name for name in theirs if not self._read(name)[1]]
        for path in (self.folder / name for name in theirs):
            if self.windows or os.path.lexists(_backup(path)):
                raise ConnectError(f"{path} is another's hook, and was left. Move it away first.")
        for name, text in wanted.items():
            if name in theirs:
                (self.folder / name).rename(_backup(self.folder / name))
            changed |= write_private(self.folder / name, text.encode(), 0o700)
        return changed

    def undo(self) -> bool:
        for path in (self.folder / name for name in self.names if self._read(name)[1]):
            path.unlink()
            if os.path.lexists(_backup(path)):
                _backup(path).rename(path)
        return bool(self.hooks)

    def _read(self, name: str) -> tuple[str, Hooks]:
        path = self.folder / name
        try:
            text = path.read_bytes().decode(errors="replace") if path.exists() else ""
        except OSError as error:
            raise ConnectError(f"{path} cannot be read ({error.strerror}).") from error
        with suppress(ValueError, AttributeError):
            listed = json.loads(text.partition(_LABEL)[2].partition("\n")[0])
            return text, {event: one for event, one in listed.items() if isinstance(one, list)}
        return text, {}


def _backup(path: Path) -> Path:
    return path.with_name(path.name + ".before-hookgate")
