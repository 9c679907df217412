"""An agent's hook settings, in its own shape."""

from __future__ import annotations

import json
import re
from typing import Any
from urllib.parse import quote, urlencode

from . import relay, stamp, transport
from .agents import Agent
from .connection import TOKEN_VARIABLE, Connection


def settings_for(agent: Agent, to: Connection) -> dict[str, Any]:
    hooks = {event: [_hook(agent, event, to)] for event in agent.events}
    # Only an installed relay has a token file. Every other hook takes the token from the variable.
    by_variable = agent.sets_variables and not (to.relay_because and to.folder)
    return settings_with(agent, hooks, to.token if by_variable else "")


def settings_with(agent: Agent, hooks: dict[str, list[Any]], token: str) -> dict[str, Any]:
    env = {"env": {TOKEN_VARIABLE: token}} if token else {}
    if agent.grouped:
        return {**env, "hooks": {event: [{"hooks": group}] for event, group in hooks.items()}}
    return {**agent.new_file, **env, "hooks": hooks}


def is_ours(agent: Agent, hook: Any) -> bool:
    """Other products have routes like ours, so the route alone does not identify our hook."""
    text = json.dumps(hook)
    by_route = agent.route in text and re.search("Hookgate-Timeout|HOOKGATE_TOKEN|hgh_", text)
    return bool(by_route or re.search(rf"\.hookgate/{agent.name}/(relay|connect\.py)\b", text))


def _hook(agent: Agent, event: str, to: Connection) -> dict[str, Any]:
    timeout = to.timeout(agent, event)
    if transport.is_relayed(agent, event, to):
        command = relay.command(agent, event, to)
        hook: dict[str, Any] = {**agent.command_fields, agent.command_keys[to.windows]: command}
        if agent.strips_variables and not to.folder:
            hook["env"] = {TOKEN_VARIABLE: f"${TOKEN_VARIABLE}"}
        timeout *= 1000 if agent.command_timeout_in_ms else 1
    else:
        hook = _http_hook(agent, timeout, to)
        if event in agent.context_events and "headers" in hook and stamp.handed_out(to):
            hook["headers"][stamp.HEADER] = stamp.handed_out(to)
    if agent.timeout_key:
        hook[agent.timeout_key] = timeout
    return hook | agent.fail_closed_fields if to.fail_closed and event in agent.guards else hook


def _http_hook(agent: Agent, timeout: int, to: Connection) -> dict[str, Any]:
    if agent.token_in_url:
        secret = to.token or f"${{{TOKEN_VARIABLE}}}"
        address = to.url.replace("://", f"://hook:{secret}@") + agent.route
        query = {"timeout": timeout} | ({"host": to.host} if to.host else {})
        return {"type": "http", "url": f"{address}?{urlencode(query)}"}
    headers = {"Authorization": f"Bearer ${TOKEN_VARIABLE}", "Hookgate-Timeout": str(timeout)}
    if to.host:
        headers["Hookgate-Host"] = quote(to.host)
    hook = {"type": "http", "url": to.url + agent.route, "headers": headers}
    return hook | {"allowedEnvVars": [TOKEN_VARIABLE]}
