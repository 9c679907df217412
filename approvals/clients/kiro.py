"""Kiro CLI. Written from its docs: the real client has not been run.

It reads only a hook's exit code and plain text, into which the relay turns these answers.
"""

from typing import Any

from approvals.clients import events
from approvals.clients.client import Client
from approvals.clients.events import Answer, Event, read_common
from policies.engine.verdicts import Outcome


def read(body: dict[str, Any]) -> Event:
    event = read_common(body)
    server, _, tool = event.tool.partition("/")
    if tool and server.startswith("@"):
        event.tool = tool if server == "@builtin" else f"mcp__{server[1:]}__{tool}"
    if event.tool == "write":  # its newer name, which in other agents replaces the whole file
        event.tool = "fs_write"
    if isinstance(event.output, dict) and event.output.get("success") is False:
        event.failed = True
    event.final, event.unstoppable = event.name == events.STOP, event.name == events.PROMPT
    return event


def write(event: str, answer: Answer) -> dict[str, Any]:
    if answer.outcome == Outcome.DENY:
        return {"decision": "deny", "reason": answer.reason}
    return {"context": answer.context} if answer.context else {}


CLIENT = Client(
    "kiro",
    read,
    write,
    timeout_seconds=30,
    context_events=frozenset({events.SESSION_START, events.PROMPT}),
)
