"""Factory Droid. It takes Claude Code's answers, except that only `continue` stops a prompt."""

from typing import Any

from approvals.clients import events
from approvals.clients.client import Client
from approvals.clients.events import Answer, Event, read_common
from policies.engine.verdicts import Outcome


def read(body: dict[str, Any]) -> Event:
    event = read_common(body)
    server, _, tool = event.tool.partition("___")
    if tool and not server.startswith("mcp__"):
        event.tool = f"mcp__{server}__{tool}"
    return event


def write(event: str, answer: Answer) -> dict[str, Any]:
    if answer.outcome == Outcome.DENY and event == events.PROMPT:
        stop = {"continue": False, "stopReason": answer.reason}
        return {"decision": "block", "reason": answer.reason, **stop}
    if answer.outcome == Outcome.DENY:
        denial = {"permissionDecision": "deny", "permissionDecisionReason": answer.reason}
        return {"hookSpecificOutput": {"hookEventName": event, **denial}}
    if answer.context and event == events.STOP:
        return {"decision": "block", "reason": answer.context}
    said: dict[str, Any] = {"systemMessage": answer.notice} if answer.notice else {}
    if answer.context:
        said["hookSpecificOutput"] = {"hookEventName": event, "additionalContext": answer.context}
    return said


CLIENT = Client(
    "droid",
    read,
    write,
    timeout_seconds=60,
    context_events=frozenset({events.SESSION_START, events.PROMPT, events.POST_TOOL, events.STOP}),
)
