"""Chooses between an agent's own http hooks and the relay.

An http hook that an agent will not send fails silently, so every doubt goes to the relay.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from . import addresses
from .agents import Agent
from .connection import Connection


def relay_reason(agent: Agent, to: Connection, private: bool, variables: Mapping[str, str]) -> str:
    """Why the agent, started with these variables, would send no http hook to the service."""
    secure = to.url.startswith("https:")
    if not agent.has_http_hooks:
        return agent.relayed_because
    if private:
        return "the service has a private address"
    if agent.needs_https and not secure:
        return "its http hooks need https"
    bundles = filter(None, map(variables.get, agent.trust_variables))
    if secure and to.ca and not any(_bundle_contains(bundle, to.ca) for bundle in bundles):
        return f"{agent.trust_variables[0]} does not name the service's authority"
    return ""


def relay_reason_here(agent: Agent, to: Connection) -> str:
    found = relay_reason(agent, to, addresses.is_private(to.hostname), os.environ)
    if not found and _in_repository(agent.settings_path):
        return "its settings are in a git repository, where the token must not be"
    return found


def is_relayed(agent: Agent, event: str, to: Connection) -> bool:
    if to.relay_because or not agent.has_http_hooks or event in agent.relayed_events:
        return True
    if event in agent.guards and not agent.fail_closed_fields:
        return to.fail_closed  # its http hook can only fail open
    return sends_usage(agent, event, to) or sends_context(agent, event, to)


def gap(agent: Agent, to: Connection) -> str:
    """Says when http hooks that should fail closed would not. The relay has no such gap."""
    if not to.fail_closed or is_relayed(agent, agent.guards[0], to):
        return ""
    return f"{agent.title} {agent.fail_closed_gap}"


def sends_usage(agent: Agent, event: str, to: Connection) -> bool:
    return event == agent.stop and bool(to.folder) and agent.transcript is not None


def sends_context(agent: Agent, event: str, to: Connection) -> bool:
    """An http hook's headers are fixed, and a relay that is written inline has no script to run."""
    return event in agent.context_events and bool(to.folder)


def _bundle_contains(bundle: str, authority: str) -> bool:
    with suppress(OSError):
        wanted, held = (b"".join(Path(one).read_bytes().split()) for one in (authority, bundle))
        return wanted in held
    return False


def _in_repository(path: Path) -> bool:
    above_home = Path.home().resolve().parents
    folders = (folder for folder in path.resolve().parents if folder not in above_home)
    return any((folder / ".git").exists() for folder in folders)
