"""Reads an agent's managed settings on this machine, and finds which source it obeys."""

from __future__ import annotations

import getpass
import importlib
import json
import os
import plistlib
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial, reduce
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple
from xml.parsers.expat import ExpatError

from . import jsonc, merge
from .agents import Agent

#: Names a folder that stands for the machine's root, such as a mounted image.
ROOT_VARIABLE = "HOOKGATE_MANAGED_ROOT"
#: The place of this system in `Agent.managed_folders`.
SYSTEM = {"darwin": 1, "win32": 2}.get(sys.platform, 0)
#: A source that sets only these is passed over.
_MERGING, _WSL = "managedSourcesBehavior", "wslInheritsWindowsSettings"
_CONTROL_KEYS = {_MERGING, _WSL}
_LOCKS = ("allowManagedHooksOnly", "allow_managed_hooks_only")
_TOML_TABLE = re.compile(r"(\[\[?)\s*([\w.-]+)\s*\]")
_TOML_VALUE = re.compile(r"([\w-]+)\s*=\s*(.*)")

Settings = dict[str, Any]


class Source(NamedTuple):
    name: str
    settings: Settings


@dataclass
class Policy:
    agent: Agent
    #: The sources that the agent obeys and those that it ignores, the highest first.
    used: list[Source] = field(default_factory=list)
    ignored: list[Source] = field(default_factory=list)
    #: A sentence on each source that could not be read.
    faults: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return " and ".join(source.name for source in self.used)

    @property
    def settings(self) -> Settings:
        return reduce(combined, (source.settings for source in reversed(self.used)), {})

    @property
    def hooks(self) -> dict[str, list[Settings]]:
        return self.hooks_in(self.settings)

    @property
    def lock(self) -> str:
        """The setting by which only managed hooks run, if one is on."""
        on = (name for name in _LOCKS for one in self.used if one.settings.get(name) is True)
        return next(on, "")

    def hooks_in(self, settings: Settings) -> dict[str, list[Settings]]:
        sound = isinstance(settings.get("hooks"), dict)
        return merge.our_hooks(self.agent, settings) if sound else {}


def read(agent: Agent) -> Policy:
    policy = Policy(agent)

    def load(name: str, reader: Callable[[], Any]) -> Source:
        try:
            if isinstance(settings := reader(), dict):
                return Source(name, settings)
            policy.faults.append(f"{name} is not shaped like {agent.title}'s settings.")
        except (FileNotFoundError, NotADirectoryError):
            pass
        except OSError as error:
            policy.faults.append(f"{name} cannot be read ({error.strerror}).")
        except (ValueError, TypeError, ExpatError, RecursionError):
            policy.faults.append(f"{name} cannot be parsed.")
        return Source(name, {})

    files = [load(str(path), partial(_file, path)) for path in _files(agent)]
    files = [one for one in files if one.settings]
    together = reduce(combined, (one.settings for one in files), Settings())
    ranked = [load(*one) for one in _above_files(agent)]
    ranked.append(Source(" and ".join(one.name for one in files), together))

    speaking = (one.settings for one in ranked if one.settings.keys() - {_WSL})
    merging = next(speaking, {}).get(_MERGING) == "merge"
    ranked = [one for one in ranked if one.settings.keys() - _CONTROL_KEYS]
    count = len(ranked) if merging else 1
    policy.used, policy.ignored = ranked[:count], ranked[count:]
    if agent.managed_key and SYSTEM == 2:  # the user can write this one, so it is never merged
        own = load(*_registry("HKEY_CURRENT_USER", agent.managed_key))
        if own.settings.keys() - _CONTROL_KEYS:
            (policy.ignored if policy.used else policy.used).append(own)
    return policy


def combined(lower: Settings, higher: Settings) -> Settings:
    """Lists are joined and objects merged. Of other values the higher one counts."""
    result = dict(lower)
    for name, value in higher.items():
        earlier = lower.get(name)
        if isinstance(value, dict) and isinstance(earlier, dict):
            result[name] = combined(earlier, value)
        elif isinstance(value, list) and isinstance(earlier, list):
            result[name] = earlier + [one for one in value if one not in earlier]
        else:
            result[name] = value
    return result


def _above_files(agent: Agent) -> Iterator[tuple[str, Callable[[], Any]]]:
    if agent.account_settings:
        cache = agent.folder / agent.account_settings
        yield f"the account's settings (cached in {cache})", partial(_file, cache)
    if agent.managed_domain and SYSTEM == 1:
        folder, name = _at("/Library/Managed Preferences"), f"{agent.managed_domain}.plist"
        path = folder / name
        with suppress(OSError, KeyError):
            if (own := folder / getpass.getuser() / name).exists():
                path = own
        yield str(path), lambda: plistlib.loads(path.read_bytes())
    if agent.managed_key and SYSTEM == 2:
        yield _registry("HKEY_LOCAL_MACHINE", agent.managed_key)


def _registry(hive: str, key: str) -> tuple[str, Callable[[], Any]]:
    def value() -> Any:
        winreg = importlib.import_module("winreg")
        with winreg.OpenKey(getattr(winreg, hive), key) as opened:
            return json.loads(winreg.QueryValueEx(opened, "Settings")[0])

    return f"{hive}\\{key}", value


def _files(agent: Agent) -> list[Path]:
    """The lowest first. Where ours goes in a folder of drop-ins, the agent reads them all."""
    if not (folder := agent.managed_folders[SYSTEM]):
        return []
    ours = _at(folder) / (agent.managed_file or agent.file)
    if ours.parent.suffix != ".d":
        return [ours]
    drop_ins = sorted(ours.parent.glob(f"[!.]*{ours.suffix}"))
    return [ours.parent.with_suffix(ours.suffix), *drop_ins]


def _at(path: str) -> Path:
    root = os.environ.get(ROOT_VARIABLE)
    return Path(root, *PureWindowsPath(path).parts[1:]) if root else Path(path)


def _file(path: Path) -> Any:
    saved = path.read_bytes()
    text = saved.decode(json.detect_encoding(saved))
    if path.suffix == ".toml":
        return _toml(text)
    return {} if jsonc.is_empty(text) else jsonc.loads(text)


def _toml(text: str) -> Settings:
    """Python 3.9 has no TOML parser. This reads tables, and values that take one line."""
    result: Settings = {}
    table = result
    for line in map(str.strip, text.splitlines()):
        if header := _TOML_TABLE.match(line):
            *above, last = header[2].split(".")
            table = reduce(_toml_table, above, result)
            if header[1] == "[[":
                listed = table.get(last)
                table[last] = [*listed, {}] if isinstance(listed, list) else [{}]
            table = _toml_table(table, last)
        elif pair := _TOML_VALUE.match(line):
            try:
                table[pair[1]] = json.JSONDecoder().raw_decode(pair[2])[0]
            except ValueError:
                table[pair[1]] = pair[2].strip("'")
    return result


def _toml_table(parent: Settings, name: str) -> Settings:
    found = parent.setdefault(name, {})
    found = found[-1] if found and isinstance(found, list) else found
    return found if isinstance(found, dict) else {}
