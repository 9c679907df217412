"""GitHub Copilot CLI, in both of its dialects.

An event spelled in PascalCase in its settings gets a body like Claude Code's. One in camelCase gets
camelCase keys and no event name, and obeys only a flat answer. So a decision is given both ways.

VS Code runs the same hooks. Its bodies have a call's id and a `tool_response`, which no answer can
replace, and it looks for a Stop's decision under `hookSpecificOutput`.
"""

import re
from collections.abc import Container, Mapping
from typing import Any

from approvals.clients import claude, events, gemini
from approvals.clients.client import Client
from approvals.clients.events import Answer, Event, event_name, take, take_text, unwrapped

#: The keys that identify an unnamed event. The first row whose keys are all present wins.
_IMPLIED = (
    (("toolResult",), events.POST_TOOL),
    (("toolName", "error"), events.TOOL_FAILURE),
    (("toolName",), events.PRE_TOOL),
    (("toolArgs",), events.PRE_TOOL),
    (("agentName", "stopReason"), "SubagentStop"),
    (("agentName",), "SubagentStart"),
    (("stopReason",), events.STOP),
    (("source",), events.SESSION_START),
    (("prompt",), events.PROMPT),
    (("trigger",), events.PRE_COMPACT),
    (("error",), "ErrorOccurred"),
    (("reason",), events.SESSION_END),
)
_RENAMED = {"initialPrompt": "initial_prompt", "customInstructions": "custom_instructions"}
_EDITOR_STOP = "Stop in VS Code"
_FAILED = re.compile(r"with exit code -?[1-9]\d*>\s*\Z")


def implied_event(keys: Container[str]) -> str:
    return next((name for needed, name in _IMPLIED if all(key in keys for key in needed)), "")


def recognises(body: Mapping[str, Any]) -> bool:
    """It runs a repository's Claude Code hooks, with a timestamp and without several usual keys."""
    if "timestamp" not in body or body.keys() & {"tool_call_id", "permission_mode"}:
        return False
    if "tool_use_id" in body:
        return True  # VS Code
    return not gemini.recognises(body) and ("transcript_path" not in body or "stop_reason" in body)


def read(body: dict[str, Any]) -> Event:
    name = event_name(take_text(body, "hook_event_name", "hookName") or implied_event(body))
    take(body, "transcript_path", "transcriptPath")
    for sent, usual in _RENAMED.items():
        if sent in body:
            body[usual] = body.pop(sent)
    stops = name == events.STOP
    in_editor = "tool_response" in body or (
        stops and not body.keys() & {"stop_reason", "stopReason"}
    )
    output = take(body, "tool_result", "toolResult", "tool_response", "error")
    return Event(
        name=name,
        session=take_text(body, "session_id", "sessionId"),
        cwd=take_text(body, "cwd"),
        tool=take_text(body, "tool_name", "toolName"),
        call_id=take_text(body, "tool_use_id"),
        input=unwrapped(take(body, "tool_input", "toolArgs", "toolInput")),
        output=output,
        failed=isinstance(output, dict) and _failed(output),
        details=body,
        replaceable=name == events.POST_TOOL and not in_editor,
        answered_as=_EDITOR_STOP if stops and in_editor else "",
    )


def _failed(result: dict[str, Any]) -> bool:
    """To Copilot a command that exits with an error has succeeded."""
    if result.get("result_type", result.get("resultType", "success")) != "success":
        return True
    text = result.get("text_result_for_llm", result.get("textResultForLlm"))
    return isinstance(text, str) and bool(_FAILED.search(text[-100:]))


def write(event: str, answer: Answer) -> dict[str, Any]:
    if (output := answer.output) is not None:
        if isinstance(output, dict):
            output = output.get("text_result_for_llm", output.get("textResultForLlm", output))
        result = {"resultType": "success", "textResultForLlm": events.result_text(output)}
        return write(event, Answer(context=answer.context)) | {"modifiedResult": result}
    if event == _EDITOR_STOP:
        block = claude.write(events.STOP, answer)
        return block and block | {"hookSpecificOutput": {"hookEventName": events.STOP, **block}}
    reply = claude.write(event, answer)
    nested = reply.get("hookSpecificOutput", {})
    return reply | {key: value for key, value in nested.items() if key != "hookEventName"}


CLIENT = Client(
    "copilot",
    read,
    write,
    timeout_seconds=30,
    context_events=events.CONTEXT_EVENTS - {events.TOOL_FAILURE},
    enforces_ask=True,
    implied_event=implied_event,
    recognises=recognises,
)
