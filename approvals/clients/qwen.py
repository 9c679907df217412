"""Qwen Code. It reads Claude Code's answers, but drops a note that comes before a tool."""

from typing import Any

from approvals.clients import claude, gemini
from approvals.clients.events import (
    CONTINUATION,
    POST_TOOL,
    PROMPT,
    SESSION_START,
    STOP,
    TOOL_FAILURE,
    Answer,
    Event,
    read_common,
    take,
)

NAME = "qwen"
ENFORCES_ASK = True
TIMEOUT_SECONDS = 600
CONTEXT_EVENTS = frozenset({SESSION_START, PROMPT, POST_TOOL, TOOL_FAILURE, STOP})


def read(body: dict[str, Any]) -> Event:
    typed = take(body, "submitted_prompt")
    event = read_common(body)
    event.output = gemini.without_diff(event.output)
    if event.name == PROMPT and typed:
        body["prompt"] = typed
    elif event.name == PROMPT and body.get("prompt") == "":
        event.name = CONTINUATION  # it sends one after every round of tools
    return event


def write(event: str, answer: Answer) -> dict[str, Any]:
    return claude.write(event, answer)
