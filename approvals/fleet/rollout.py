"""What is handed out to connect agents: the command, and files for device management."""

import json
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


def managed_files(team: Team, system: str, *, private: bool = False) -> list[ManagedFile]:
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
        _file(agent, f"{folder}/{agent.managed_file or agent.file}", to, private)
        for agent in AGENTS.values()
        if (folder := agent.managed_folders[list(SYSTEMS).index(system)])
    ]


def _file(agent: Agent, path: str, to: Connection, private: bool) -> ManagedFile:
    to = replace(to, relay_because=transport.relay_reason(agent, to, private, {}))
    wanted = agent.pinned | hooks.settings_for(agent, to)
    content = _toml(wanted) if path.endswith(".toml") else json.dumps(wanted, indent=2) + "\n"
    needs = [one for one in (to.ca, WINDOWS_SCRIPT) if one and one in content]
    if to.windows:
        path, *needs = (str(PureWindowsPath(one)) for one in (path, *needs))
    way = "relay" if transport.is_relayed(agent, agent.guards[0], to) else "http"
    return ManagedFile(agent.name, agent.title, path, content, way, needs, transport.gap(agent, to))


def _toml(wanted: dict[str, Any]) -> str:
    """JSON's strings, numbers and booleans are TOML's too."""
    tables = [(f"[{name}]", values) for name, values in wanted.items() if name != "hooks"]
    for event, (group,) in wanted["hooks"].items():
        tables.append((f"[[hooks.{event}]]\n[[hooks.{event}.hooks]]", group["hooks"][0]))
    return "\n".join(
        f"{header}\n" + "".join(f"{key} = {json.dumps(one)}\n" for key, one in values.items())
        for header, values in tables
    )
