"""Chooses between an agent's own http hooks and the relay.

An http hook that an agent will not send fails silently, so every doubt goes to the relay.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from . import addresses, usage
from .agents import Agent
from .connection import Connection


def obstacle(agent: Agent, to: Connection, private: bool, variables: Mapping[str, str]) -> str:
    """Why the agent, started with these variables, would send no http hook to the service."""
    secure = to.url.startswith("https:")
    if not agent.has_http_hooks:
        return "it has no http hooks"
    if private:
        return "the service has a private address"
    if agent.name == "copilot" and addresses.is_loopback(to.hostname):
        if variables.get("COPILOT_HOOK_ALLOW_LOCALHOST") != "1":
            return "its http hooks refuse loopback unless COPILOT_HOOK_ALLOW_LOCALHOST=1"
    elif agent.name in ("grok", "copilot") and not secure:
        return "its http hooks need https"
    bundles = filter(None, map(variables.get, agent.trust_variables))
    if secure and to.ca and not any(_holds(bundle, to.ca) for bundle in bundles):
        return f"{agent.trust_variables[0]} does not name the service's authority"
    return ""


def obstacle_here(agent: Agent, to: Connection) -> str:
    found = obstacle(agent, to, addresses.is_private(to.hostname), os.environ)
    if not found and _in_repository(agent.settings_path):
        return "its settings are in a git repository, where the token must not be"
    return found


def is_relayed(agent: Agent, event: str, to: Connection) -> bool:
    if to.relay_because or (agent.name, event) == ("claude", "SessionStart"):
        return True
    if event in agent.guards and agent.name != "claude":
        # These have no switch: on an error Copilot always blocks, and the others never do.
        return to.fail_closed != (agent.name == "copilot")
    return sends_usage(agent, event, to)


def gap(agent: Agent, to: Connection) -> str:
    """Where hooks that are meant to fail closed cannot. The relay has no such gap."""
    if not to.fail_closed or is_relayed(agent, agent.guards[0], to):
        return ""
    if agent.name == "claude":
        return "Claude Code before 2.1.295 cannot fail closed"
    return f"{agent.title} cannot fail closed on a timeout"


def sends_usage(agent: Agent, event: str, to: Connection) -> bool:
    return event == agent.stop and bool(to.folder) and agent.name in usage.READERS


def _holds(bundle: str, authority: str) -> bool:
    with suppress(OSError):
        wanted, held = (b"".join(Path(one).read_bytes().split()) for one in (authority, bundle))
        return wanted in held
    return False


def _in_repository(path: Path) -> bool:
    above_home = Path.home().resolve().parents
    folders = (folder for folder in path.resolve().parents if folder not in above_home)
    return any((folder / ".git").exists() for folder in folders)
