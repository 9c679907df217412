"""GitHub Copilot CLI, in both of its dialects.

An event spelled in PascalCase in its settings gets a body like Claude Code's. One in camelCase gets
camelCase keys and no event name, and obeys only a flat answer. So a decision is given both ways.
"""

import re
from collections.abc import Container
from typing import Any

from approvals.clients import claude
from approvals.clients.events import (
    POST_TOOL,
    PRE_COMPACT,
    PRE_TOOL,
    PROMPT,
    SESSION_END,
    SESSION_START,
    STOP,
    TOOL_FAILURE,
    Answer,
    Event,
    event_name,
    take,
    take_text,
    unwrapped,
)
from policies.engine.verdicts import Outcome

NAME = "copilot"
ENFORCES_ASK = True
TIMEOUT_SECONDS = 30
CONTEXT_EVENTS = frozenset({SESSION_START, PROMPT, PRE_TOOL, POST_TOOL, STOP})

#: The keys that tell each unnamed event. The first row whose keys are all there holds.
_IMPLIED = (
    (("toolResult",), POST_TOOL),
    (("toolName", "error"), TOOL_FAILURE),
    (("toolName",), PRE_TOOL),
    (("toolArgs",), PRE_TOOL),
    (("agentName", "stopReason"), "SubagentStop"),
    (("agentName",), "SubagentStart"),
    (("stopReason",), STOP),
    (("source",), SESSION_START),
    (("prompt",), PROMPT),
    (("trigger",), PRE_COMPACT),
    (("error",), "ErrorOccurred"),
    (("reason",), SESSION_END),
)
_FAILED = re.compile(r"with exit code -?[1-9]\d*>\s*\Z")


def implied_event(keys: Container[str]) -> str:
    return next((name for needed, name in _IMPLIED if all(key in keys for key in needed)), "")


def read(body: dict[str, Any]) -> Event:
    name = event_name(take_text(body, "hook_event_name", "hookName") or implied_event(body))
    take(body, "transcript_path", "transcriptPath")
    for sent, usual in (
        ("initialPrompt", "initial_prompt"),
        ("customInstructions", "custom_instructions"),
    ):
        if sent in body:
            body[usual] = body.pop(sent)
    output = take(body, "tool_result", "toolResult", "error")
    return Event(
        name=name,
        session=take_text(body, "session_id", "sessionId"),
        cwd=take_text(body, "cwd"),
        tool=take_text(body, "tool_name", "toolName"),
        input=unwrapped(take(body, "tool_input", "toolArgs", "toolInput")),
        output=output,
        failed=isinstance(output, dict) and _failed(output),
        details=body,
    )


def _failed(result: dict[str, Any]) -> bool:
    """To Copilot a command that exits with an error has succeeded."""
    if result.get("result_type", result.get("resultType", "success")) != "success":
        return True
    text = result.get("text_result_for_llm", result.get("textResultForLlm"))
    return isinstance(text, str) and bool(_FAILED.search(text[-100:]))


def write(event: str, answer: Answer) -> dict[str, Any]:
    reply = claude.write(event, answer)
    if answer.outcome != Outcome.PASS:
        reply["permissionDecision"] = answer.outcome.value
        reply["permissionDecisionReason"] = answer.reason
    if answer.context and event != STOP:
        reply["additionalContext"] = answer.context
    return reply
