"""Windsurf. Written from its docs: the real client has not been run.

It reads only a hook's exit code and plain text, into which the relay turns these answers.
"""

from typing import Any

from approvals.clients import events
from approvals.clients.client import Client
from approvals.clients.events import Answer, Event, Malformed, event_name, take, take_text
from policies.engine.verdicts import Outcome

#: It has an event before and after each kind of action, and names no tool.
_TOOLS = {"run_command": "run_command", "read_code": "Read", "write_code": "Edit"}


def read(body: dict[str, Any]) -> Event:
    sent = take_text(body, "agent_action_name")
    name, action = event_name(sent), sent.partition("_")[2]
    info = take(body, "tool_info")
    if not isinstance(info, dict):
        if name == events.PRE_TOOL:
            raise Malformed("`tool_info` is not an object")
        info = {}
    take(body, "tool_name", "tool_input", "hook_event_name")
    cwd = take_text(info, "cwd") or take_text(body, "cwd")
    tool, given, output = _TOOLS.get(action, ""), None, take(info, "mcp_result")
    if action == "mcp_tool_use":
        server, tool = take_text(info, "mcp_server_name"), take_text(info, "mcp_tool_name")
        tool = tool and f"mcp__{server}__{tool}"
        given = events.unwrapped(take(info, "mcp_tool_arguments")) or {}
    elif tool:
        given = {{"command_line": "command"}.get(key, key): one for key, one in info.items()}
    elif name == events.PROMPT:
        body["prompt"] = take_text(info, "user_prompt")
    elif name == events.STOP:
        body["last_assistant_message"] = take_text(info, "response")
    else:
        body |= info
    event = Event(
        name=name,
        session=take_text(body, "trajectory_id", "session_id"),
        cwd=cwd,
        tool=tool,
        input=given,
        output=output,
        details=body,
    )
    event.final = name == events.STOP
    return event


def write(event: str, answer: Answer) -> dict[str, Any]:
    return {"decision": "deny", "reason": answer.reason} if answer.outcome == Outcome.DENY else {}


CLIENT = Client(
    "windsurf",
    read,
    write,
    timeout_seconds=30,
    context_events=frozenset(),
    marker="agent_action_name",
)
