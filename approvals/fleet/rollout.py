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
_MAC, _DATA = "/Library/Application Support", "C:/ProgramData"
_CLAUDE = "managed-settings.d/hookgate.json"
#: In the order of `SYSTEMS`. Empty where the agent reads no such file.
_PATHS = {
    "claude": (
        f"/etc/claude-code/{_CLAUDE}",
        f"{_MAC}/ClaudeCode/{_CLAUDE}",
        f"C:/Program Files/ClaudeCode/{_CLAUDE}",
    ),
    "grok": ("/etc/grok/requirements.toml", "/etc/grok/requirements.toml", ""),
    "qwen": (
        "/etc/qwen-code/settings.json",
        f"{_MAC}/QwenCode/settings.json",
        f"{_DATA}/qwen-code/settings.json",
    ),
    "copilot": (
        "/etc/github-copilot/policy.d/hookgate.json",
        "/etc/github-copilot/policy.d/hookgate.json",
        f"{_DATA}/GitHub/Copilot/policy.d/hookgate.json",
    ),
    "codex": (
        "/etc/codex/requirements.toml",
        "/etc/codex/requirements.toml",
        f"{_DATA}/OpenAI/Codex/requirements.toml",
    ),
    "gemini": (
        "/etc/gemini-cli/settings.json",
        f"{_MAC}/GeminiCli/settings.json",
        f"{_DATA}/gemini-cli/settings.json",
    ),
    "cursor": ("/etc/cursor/hooks.json", f"{_MAC}/Cursor/hooks.json", f"{_DATA}/Cursor/hooks.json"),
}
#: What keeps a user's own settings from turning hooks off.
_PINNED: dict[str, dict[str, Any]] = {
    "qwen": {"disableAllHooks": False},
    "codex": {"features": {"hooks": True}},
    "gemini": {"hooksConfig": {"enabled": True}},
}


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
    #: Where it cannot fail closed although the team chose that. Empty if nowhere.
    gap: str

    @property
    def name(self) -> str:
        return PureWindowsPath(self.path).name


def command(org: str, *words: str, windows: bool = False) -> str:
    """Fetches the script and runs it."""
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
    authority = f"{_DATA}/Hookgate/{CA_NAME}" if windows else f"/etc/hookgate/{CA_NAME}"
    to = Connection(
        settings.HOOKGATE_URL,
        ca=authority if settings.HOOKGATE_CA_FILE else "",
        fail_closed=team.effective_on_error == "deny",
        hold_seconds=settings.HOOKGATE_HOLD_SECONDS,
        windows=windows,
    )
    private = private or addresses.is_private(to.hostname, look_up=False)
    paths = {name: places[list(SYSTEMS).index(system)] for name, places in _PATHS.items()}
    return [
        _file(agent, path, replace(to, relay_because=transport.obstacle(agent, to, private, {})))
        for agent in AGENTS.values()
        if (path := paths[agent.name])
    ]


def _file(agent: Agent, path: str, to: Connection) -> ManagedFile:
    wanted = _PINNED.get(agent.name, {}) | hooks.settings_for(agent, to)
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
