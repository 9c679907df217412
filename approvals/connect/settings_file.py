"""An agent's settings file: read as people save it, backed up, changed, and put back."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from . import ConnectError, hooks, jsonc, merge
from .agents import Agent
from .files import write_private


class SettingsFile:
    def __init__(self, agent: Agent, path: Path) -> None:
        self.agent = agent
        self.path = Path(os.path.realpath(path))  # it is often a link into someone's dotfiles
        self.backup = path.with_name(path.name + ".before-hookgate")
        self.bare = path.name == agent.bare_file
        try:
            self.saved = self.path.read_bytes() if os.path.lexists(self.path) else b""
            self.text = _decoded(self.saved)
            self.settings: dict[str, Any] = self._loads(self.text)
        except OSError as error:
            raise self._error(f"cannot be read ({error.strerror})") from error
        except (ValueError, RecursionError) as error:
            raise self._error(f"is not valid JSON ({error})") from error
        if not merge.has_valid_shape(self.settings):
            raise self._error(f"is not shaped like {agent.title}'s settings")
        self.hooks = merge.our_hooks(agent, self.settings)

    def check_comments(self) -> None:
        if jsonc.comments(self.text) and not self.agent.allows_comments:
            raise self._error(f"has comments, with which {self.agent.title} may not load it")

    def install(self, ours: dict[str, Any]) -> bool:
        """Returns whether the file changed."""
        text = self._text_with(ours)
        try:
            if self.saved and not self.hooks:
                write_private(self.backup, self.saved)
            # Written without a byte-order mark, since several agents cannot read a file with one.
            return write_private(self.path, text.encode())
        except OSError as error:
            how = "if something else makes it, add the hooks there from --print"
            raise self._error(f"cannot be written ({error.strerror}; {how})") from error

    def undo(self) -> bool:
        """Returns whether the file had our hooks. Changes made since the backup stay."""
        if not self.hooks:
            return False
        text = self._text_with({})
        earlier = self.backup.read_bytes() if self.backup.exists() else None
        if earlier is not None and self._unchanged_since(earlier):
            write_private(self.path, earlier)
            self.backup.unlink()
        elif jsonc.loads(text) in ({}, self.agent.new_file) and not jsonc.comments(text):
            self.path.unlink()
        else:
            write_private(self.path, text.encode())
        return True

    def _loads(self, text: str) -> Any:
        return {"hooks": jsonc.loads(text)} if self.bare else jsonc.loads(text)

    def _text_with(self, ours: dict[str, Any]) -> str:
        wanted = merge.merged(self.agent, self.settings, ours)
        wanted = wanted.get("hooks", {}) if self.bare else wanted
        text = jsonc.rewritten(self.text, wanted)
        if json.dumps(jsonc.loads(text), sort_keys=True) != json.dumps(wanted, sort_keys=True):
            raise self._error("could not be changed safely")
        return text

    def _unchanged_since(self, earlier: bytes) -> bool:
        """Whether the file is what the backup would be with the hooks that it has now."""
        try:
            text = _decoded(earlier)
            before = self._loads(text)
        except ValueError:
            return False
        token = self.settings.get("env", {}).get("HOOKGATE_TOKEN")
        ours = hooks.settings_with(self.agent, self.hooks, token)
        same = merge.has_valid_shape(before) and merge.merged(self.agent, before, ours)
        return same == self.settings and jsonc.comments(text) == jsonc.comments(self.text)

    def _error(self, problem: str) -> ConnectError:
        return ConnectError(f"{self.path} {problem}. It was left as it is.")


def _decoded(saved: bytes) -> str:
    text = saved.decode(json.detect_encoding(saved))  # PowerShell saves UTF-16
    return "\n".join([*filter(None, [text.rstrip()]), "{}\n"]) if jsonc.is_empty(text) else text
