"""What is handed out to connect agents: the command, and files for device management."""

import json
import plistlib
from dataclasses import dataclass, replace
from pathlib import PureWindowsPath
from shlex import quote
from typing import Any

from django.conf import settings

from approvals.connect import addresses, hooks, transport
from approvals.connect.agents import AGENTS, Agent
from approvals.connect.connection import Connection
from approvals.connect.relay import WINDOWS_SCRIPT
from policies.tenants.models import Team

SYSTEMS = {"linux": "Linux", "macos": "macOS", "windows": "Windows"}
CA_NAME = "hookgate-ca.pem"


@dataclass(frozen=True)
class Alternative:
    """The same settings, for a source that outranks the file."""

    #: `plist` or `registry`.
    form: str
    #: The preference domain, or the registry key.
    place: str
    name: str
    content: str


@dataclass(frozen=True)
class ManagedFile:
    client: str
    title: str
    path: str
    content: str
    #: How the hook before a tool reaches the service: `http` or `relay`.
    transport: str
    #: Other files that the hooks read, which must be put in place too.
    needs: list[str]
    #: When the hooks would not fail closed although the team chose that. Empty if they always do.
    gap: str
    alternatives: list[Alternative]

    @property
    def name(self) -> str:
        return PureWindowsPath(self.path).name


def command(org: str, *words: str, windows: bool = False) -> str:
    """The command line that downloads the connect script and runs it."""
    url = quote(settings.HOOKGATE_URL)
    curl, python = ("curl.exe", "python") if windows else ("curl", "python3")
    fetch, run = [curl, "-fsS"], [python, "-", *words, "--url", url, "--org", quote(org)]
    if settings.HOOKGATE_CA_FILE:
        fetch += ["--cacert", CA_NAME]
        run += ["--ca", CA_NAME]
    return " ".join([*fetch, quote(f"{settings.HOOKGATE_URL}/connect.py"), "|", *run])


def managed_files(
    team: Team, system: str, *, private: bool = False, lock: bool = False, no_bypass: bool = False
) -> list[ManagedFile]:
    """`private` says that laptops resolve the service's name to a private address."""
    windows = system == "windows"
    ca_folder = "C:/ProgramData/Hookgate" if windows else "/etc/hookgate"
    to = Connection(
        settings.HOOKGATE_URL,
        ca=f"{ca_folder}/{CA_NAME}" if settings.HOOKGATE_CA_FILE else "",
        fail_closed=team.effective_on_error == "deny",
        hold_seconds=settings.HOOKGATE_HOLD_SECONDS,
        windows=windows,
    )
    private = private or addresses.is_private(to.hostname, look_up=False)
    return [
        _file(agent, system, to, private, _restrictions(agent, lock, no_bypass))
        for agent in AGENTS.values()
        if agent.managed_folders[list(SYSTEMS).index(system)]
    ]


def _restrictions(agent: Agent, lock: bool, no_bypass: bool) -> dict[str, Any]:
    return (agent.lock_fields if lock else {}) | (agent.no_bypass_fields if no_bypass else {})


def _file(
    agent: Agent, system: str, to: Connection, private: bool, restrictions: dict[str, Any]
) -> ManagedFile:
    folder = agent.managed_folders[list(SYSTEMS).index(system)]
    path = f"{folder}/{agent.managed_file or agent.file}"
    to = replace(to, relay_because=transport.relay_reason(agent, to, private, {}))
    wanted = agent.pinned | restrictions | hooks.settings_for(agent, to)
    content = _toml(wanted) if path.endswith(".toml") else json.dumps(wanted, indent=2) + "\n"
    needs = [one for one in (to.ca, WINDOWS_SCRIPT) if one and one in content]
    if to.windows:
        path, *needs = (str(PureWindowsPath(one)) for one in (path, *needs))
    way = "relay" if transport.is_relayed(agent, agent.guards[0], to) else "http"
    gap, others = transport.gap(agent, to), _alternatives(agent, system, wanted)
    return ManagedFile(agent.name, agent.title, path, content, way, needs, gap, others)


def _alternatives(agent: Agent, system: str, wanted: dict[str, Any]) -> list[Alternative]:
    # Without this key, these would in their turn switch off the company's managed files.
    wanted = {"managedSourcesBehavior": "merge"} | wanted
    if system == "macos" and (domain := agent.managed_domain):
        content = plistlib.dumps(wanted, sort_keys=False).decode()
        return [Alternative("plist", domain, f"{domain}.plist", content)]
    if system == "windows" and agent.managed_key:
        key = f"HKEY_LOCAL_MACHINE\\{agent.managed_key}"
        value = json.dumps(wanted).replace("\\", "\\\\").replace('"', '\\"')
        lines = ["Windows Registry Editor Version 5.00", "", f"[{key}]", f'"Settings"="{value}"']
        content = "".join(f"{line}\r\n" for line in lines)
        return [Alternative("registry", key, f"hookgate-{agent.name}.reg", content)]
    return []


def _toml(wanted: dict[str, Any]) -> str:
    """JSON's strings, numbers and booleans are TOML's too."""
    tables = [(f"[{name}]", values) for name, values in wanted.items() if name != "hooks"]
    for event, (group,) in wanted["hooks"].items():
        tables.append((f"[[hooks.{event}]]\n[[hooks.{event}.hooks]]", group["hooks"][0]))
    return "\n".join(
        f"{header}\n" + "".join(f"{key} = {json.dumps(one)}\n" for key, one in values.items())
        for header, values in tables
    )
