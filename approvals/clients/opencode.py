"""OpenCode. Our plugin sends each hook's `input` and `output`, and carries out the answer."""

import re
from typing import Any

from approvals.clients import events
from approvals.clients.client import Client
from approvals.clients.events import Answer, Event, event_name, take, take_text
from policies.engine.effects import ToolKind
from policies.engine.tools import kind_of
from policies.engine.verdicts import Outcome

_UNSAFE = re.compile(r"[^A-Za-z0-9_-]")


def read(body: dict[str, Any]) -> Event:
    name = event_name(take_text(body, "hook_event_name", "event", "hook"))
    # Someone's own plugin may send these at the top, or under Claude Code's names.
    for key in ("input", "output"):
        if isinstance(body.get(key), dict):
            body = body.pop(key) | body
    tool = _with_server(take_text(body, "tool", "tool_name"), take(body, "mcp_servers"))
    event = Event(
        name=name,
        session=take_text(body, "sessionID", "session_id"),
        cwd=take_text(body, "cwd", "directory"),
        tool=tool,
        call_id=take_text(body, "callID", "tool_use_id"),
        input=take(body, "args", "tool_input"),
        output=take(body, "tool_response", "output"),
        details=body,
        replaceable=name == events.POST_TOOL,
    )
    event.final = name == events.STOP
    return event


def _with_server(tool: str, servers: Any) -> str:
    """An MCP tool is `server_tool`, which only the list of servers can split."""
    if not isinstance(servers, list) or kind_of(tool) not in (ToolKind.OTHER, ToolKind.MCP):
        return tool
    named = [
        s for s in servers if isinstance(s, str) and tool.startswith(_UNSAFE.sub("_", s) + "_")
    ]
    server = max(named, key=len, default="")
    return f"mcp__{server}__{tool[len(server) + 1 :]}" if server else tool


def write(event: str, answer: Answer) -> dict[str, Any]:
    if answer.outcome == Outcome.DENY:
        return {"decision": "deny", "reason": answer.reason}
    said = {"context": answer.context, "notice": answer.notice}
    masked = {} if answer.output is None else {"tool_response": answer.output}
    return {key: text for key, text in said.items() if text} | masked


CLIENT = Client(
    "opencode",
    read,
    write,
    timeout_seconds=30,
    context_events=frozenset({events.PROMPT, events.POST_TOOL}),
)
