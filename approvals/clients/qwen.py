"""Qwen Code. It reads Claude Code's answers, but drops a note that comes before a tool."""

from collections.abc import Mapping
from typing import Any

from approvals.clients import claude, events, gemini
from approvals.clients.client import Client
from approvals.clients.events import CONTINUATION, PRE_TOOL, PROMPT, Event, read_common, take


def read(body: dict[str, Any]) -> Event:
    typed = take(body, "submitted_prompt")
    event = read_common(body)
    event.output = gemini.without_diff(event.output)
    if event.name == PROMPT and typed:
        body["prompt"] = typed
    elif event.name == PROMPT and body.get("prompt") == "":
        event.name = CONTINUATION  # it sends one after every round of tools
    return event


def recognises(body: Mapping[str, Any]) -> bool:
    return "timestamp" in body and "tool_call_id" in body and not gemini.recognises(body)


CLIENT = Client(
    "qwen",
    read,
    claude.write,
    timeout_seconds=600,
    context_events=events.CONTEXT_EVENTS - {PRE_TOOL},
    enforces_ask=True,
    recognises=recognises,
)
