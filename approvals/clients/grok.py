"""Grok Build.

The older generation sends camelCase keys only and obeys only a top-level `decision` of deny; the
newer sends both spellings and prefers Claude Code's answer. So a denial is given both ways.
Under `--always-approve` it runs a tool that it was told to ask about, so it is never told to ask.
"""

from contextlib import suppress
from typing import Any

from approvals.clients import claude, events
from approvals.clients.client import Client
from approvals.clients.events import Answer, Event, event_name, take, take_text
from policies.engine.verdicts import Outcome


def read(body: dict[str, Any]) -> Event:
    take(body, "transcriptPath", "transcript_path")
    output = take(body, "toolResult", "tool_response", "error")
    return Event(
        name=event_name(take_text(body, "hookEventName", "hook_event_name")),
        session=take_text(body, "sessionId", "session_id"),
        cwd=take_text(body, "cwd"),
        workspace=take_text(body, "workspaceRoot"),
        subagent=take_text(body, "subagentId", "subagentType"),
        tool=take_text(body, "toolName", "tool_name"),
        call_id=take_text(body, "toolUseId", "tool_use_id"),
        input=take(body, "toolInput", "tool_input"),
        truncated=take(body, "toolInputTruncated") is True,
        output=_as_text(output),
        failed=_failed(output),
        details=body,
    )


def _as_text(result: Any) -> Any:
    """Raw output arrives as lists of byte values, in which no secret would be recognised."""
    if not isinstance(result, dict):
        return result
    for key, value in result.items():
        if value and isinstance(value, list):
            with suppress(TypeError, ValueError):
                result[key] = bytes(value).decode(errors="replace")
        elif isinstance(value, dict):
            _as_text(value)
    return result


def _failed(result: Any) -> bool:
    """A missing file and an MCP error come as ordinary results."""
    if not isinstance(result, dict):
        return False
    output = result.get("output") if result.get("type") == "MCP" else None
    return "FileNotFound" in result or (isinstance(output, dict) and "Error" in output)


def write(event: str, answer: Answer) -> dict[str, Any]:
    reply = claude.write(event, answer)
    if answer.outcome == Outcome.DENY and event != events.PROMPT:
        reply |= {"decision": "deny", "reason": answer.reason}
    return reply


CLIENT = Client(
    "grok",
    read,
    write,
    timeout_seconds=5,
    context_events=frozenset({events.PRE_TOOL, events.POST_TOOL, events.STOP}),
    reason_length=256,
    marker="hookEventName",
    drops_headers=True,
)
