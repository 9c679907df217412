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
from .managed import Policy, Source, combined
from .settings_file import SettingsFile

#: Settings, and the value with which each turns hooks off.
_SWITCHES = {"disableAllHooks": True, "hooksConfig.enabled": False, "hooks.hooksDisabled": True}


def setup_problems(file: SettingsFile, to: Connection, policy: Policy) -> Iterator[str]:
    """For the hooks in the user's own settings."""
    for one in (file, *_project_settings(file)):
        yield from switches(Source(str(one.path), one.settings))
    yield from switches(Source(policy.name, policy.settings))
    if policy.lock and not policy.hooks:
        yield (
            f"{policy.lock} in {policy.name} lets only managed hooks run, and Hookgate's are not"
            " among them. An admin needs to add them from the Connect page."
        )
    yield from file.agent.setup_problems(file)
    if not to.relay_because:
        yield from http_problems(Source(str(file.path), file.settings), to, policy)


def http_problems(own: Source, to: Connection, policy: Policy) -> Iterator[str]:
    """The agent joins the lists in the user's settings with the managed ones."""
    setting = partial(_setting, combined(own.settings, policy.settings))

    def leaves_out(name: str, wanted: str) -> bool:
        listed = setting(name)
        return isinstance(listed, list) and not any(fnmatch(wanted, str(one)) for one in listed)

    def place_of(name: str) -> str:
        return own.name if _setting(policy.settings, name) is None else policy.name

    route = to.url + policy.agent.route
    lists = {"allowedHttpHookUrls": route, "httpHookAllowedEnvVars": TOKEN_VARIABLE}
    if setting("security.allowedHttpHookUrls"):
        lists["security.allowedHttpHookUrls"] = route
    for name, wanted in lists.items():
        if leaves_out(name, wanted):
            yield f"{name} in {place_of(name)} leaves out {wanted}. Add it."
    domains = "sandbox.network.allowedDomains"
    if setting("sandbox.enabled") and (not setting(domains) or leaves_out(domains, to.hostname)):
        place = place_of("sandbox.enabled")
        yield f"The sandbox keeps hooks from {to.hostname}. Add it to {domains} in {place}."


def switches(source: Source) -> Iterator[str]:
    for name, off in _SWITCHES.items():
        if _setting(source.settings, name) is off:
            yield f"{name} in {source.name} turns every hook off. Remove it."
    if "hookgate" in str(_setting(source.settings, "hooksConfig.disabled")):
        yield f"hooksConfig.disabled in {source.name} lists hookgate. Take it off that list."


def _setting(value: Any, dotted: str) -> Any:
    for name in dotted.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _project_settings(file: SettingsFile) -> Iterator[SettingsFile]:
    """The current folder's settings, which outrank the user's."""
    for path in sorted(Path(f".{file.agent.name}").glob("settings*.json")):
        with suppress(ConnectError):
            found = SettingsFile(file.agent, path)
            if path.name in ("settings.json", "settings.local.json") and found.path != file.path:
                yield found
