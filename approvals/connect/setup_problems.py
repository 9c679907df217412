"""What else in an agent's settings would keep it from running hooks that are in place."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import Any

from . import ConnectError
from .connection import TOKEN_VARIABLE, Connection
from .settings_file import SettingsFile

#: Settings, and the value with which each turns hooks off.
_SWITCHES = {"disableAllHooks": True, "hooksConfig.enabled": False, "hooks.hooksDisabled": True}


def setup_problems(file: SettingsFile, to: Connection) -> Iterator[str]:
    setting = partial(_setting, file)

    def leaves_out(name: str, wanted: str) -> bool:
        listed = setting(name)
        return isinstance(listed, list) and not any(fnmatch(wanted, str(one)) for one in listed)

    for one in (file, *_project_settings(file)):
        yield from _switches(one)
    yield from file.agent.setup_problems(file)
    if to.relay_because:
        return
    route = to.url + file.agent.route
    lists = {"allowedHttpHookUrls": route, "httpHookAllowedEnvVars": TOKEN_VARIABLE}
    if setting("security.allowedHttpHookUrls"):
        lists["security.allowedHttpHookUrls"] = route
    for name, wanted in lists.items():
        if leaves_out(name, wanted):
            yield f"{name} in {file.path} leaves out {wanted}. Add it."
    domains = "sandbox.network.allowedDomains"
    if setting("sandbox.enabled") and (not setting(domains) or leaves_out(domains, to.hostname)):
        yield f"The sandbox keeps hooks from {to.hostname}. Add it to {domains} in {file.path}."


def _setting(file: SettingsFile, dotted: str) -> Any:
    value: Any = file.settings
    for name in dotted.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _switches(file: SettingsFile) -> Iterator[str]:
    for name, off in _SWITCHES.items():
        if _setting(file, name) is off:
            yield f"{name} in {file.path} turns every hook off. Remove it."
    if "hookgate" in str(_setting(file, "hooksConfig.disabled")):
        yield f"hooksConfig.disabled in {file.path} lists hookgate. Take it off that list."


def _project_settings(file: SettingsFile) -> Iterator[SettingsFile]:
    """The current folder's settings, which outrank the user's."""
    for path in sorted(Path(f".{file.agent.name}").glob("settings*.json")):
        with suppress(ConnectError):
            found = SettingsFile(file.agent, path)
            if path.name in ("settings.json", "settings.local.json") and found.path != file.path:
                yield found
