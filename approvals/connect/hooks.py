"""An agent's hook settings, in its own shape."""

from __future__ import annotations

import json
import re
from typing import Any
from urllib.parse import quote, urlencode

from . import relay, transport
from .agents import Agent
from .connection import TOKEN_VARIABLE, Connection


def settings_for(agent: Agent, to: Connection) -> dict[str, Any]:
    hooks = {}
    for event in agent.events:
        make = _command_hook if transport.is_relayed(agent, event, to) else _http_hook
        hook = make(agent, event, to) | _limits(agent, event, to)
        hooks[event] = [{"hooks": [hook]} if agent.grouped else hook]
    settings: dict[str, Any] = {} if agent.grouped else {"version": 1}
    # Hooks that stand alone have no token file, so their relay needs the variable too.
    if agent.sets_variables and to.token and not (to.relay_because and to.folder):
        settings["env"] = {TOKEN_VARIABLE: to.token}
    return settings | {"hooks": hooks}


def is_ours(agent: Agent, hook: Any) -> bool:
    """Other guards have routes like ours, so the route alone does not tell."""
    text = json.dumps(hook)
    by_route = agent.route in text and re.search("Hookgate-Timeout|HOOKGATE_TOKEN|hgh_", text)
    return bool(by_route or re.search(rf"\.hookgate/{agent.name}/(relay|connect\.py)\b", text))


def _http_hook(agent: Agent, event: str, to: Connection) -> dict[str, Any]:
    timeout = to.timeout(agent, event)
    if agent.name == "grok":  # it sends no headers
        secret = to.token or f"${{{TOKEN_VARIABLE}}}"
        address = to.url.replace("://", f"://hook:{secret}@") + agent.route
        query = {"timeout": timeout} | ({"host": to.host} if to.host else {})
        return {"type": "http", "url": f"{address}?{urlencode(query)}"}
    by_variable = agent.sets_variables or not to.token
    headers = {
        "Authorization": f"Bearer ${TOKEN_VARIABLE}" if by_variable else f"Bearer {to.token}",
        "Hookgate-Timeout": str(timeout),
    }
    if to.host:
        headers["Hookgate-Host"] = quote(to.host)
    hook = {"type": "http", "url": to.url + agent.route, "headers": headers}
    return hook | {"allowedEnvVars": [TOKEN_VARIABLE]} if by_variable else hook


def _command_hook(agent: Agent, event: str, to: Connection) -> dict[str, Any]:
    command = relay.command(agent, event, to)
    if agent.name == "copilot":
        return {"type": "command", "powershell" if to.windows else "bash": command}
    if agent.name == "cursor":
        return {"command": command}
    named = {"name": "hookgate"} if agent.name in ("gemini", "qwen") else {}
    return {"type": "command", **named, "command": command}


def _limits(agent: Agent, event: str, to: Connection) -> dict[str, Any]:
    seconds = to.timeout(agent, event)
    if agent.name == "copilot":
        return {"timeoutSec": seconds}
    # Older Qwen times a command in milliseconds, and newer reads 1,000 or more that way too.
    in_milliseconds = agent.name in ("gemini", "qwen") and transport.is_relayed(agent, event, to)
    limits: dict[str, Any] = {"timeout": seconds * 1000 if in_milliseconds else seconds}
    if to.fail_closed and event in agent.guards:
        switches: dict[str, Any] = {
            "claude": {"onFailure": "block"},
            "cursor": {"failClosed": True},
        }
        limits |= switches.get(agent.name, {})
    return limits
