"""Claude Code.

It discards an answer that has a top-level `decision` of deny, a null, or a wrong event name, and
then runs the tool. An explicit allow skips the developer's own prompt, so no opinion is `{}`.
"""

from typing import Any

from approvals.clients.client import Client
from approvals.clients.events import (
    POST_TOOL,
    PRE_TOOL,
    PROMPT,
    SKILL_COMMAND,
    STOP,
    Answer,
    Event,
    Malformed,
    read_common,
    take,
)
from policies.engine.verdicts import Outcome


def read(body: dict[str, Any]) -> Event:
    take(body, "context_window", "effort", "mcp_server")  # not worth recording
    in_skill = body.get("hook_event_name") == SKILL_COMMAND
    event = read_common(body)
    if in_skill:
        event.answered_as = SKILL_COMMAND
    if event.name == PRE_TOOL and not isinstance(event.input, dict):
        raise Malformed("`tool_input` is not an object")
    event.replaceable = event.name == POST_TOOL  # a failure's text cannot be replaced
    return event


def write(event: str, answer: Answer) -> dict[str, Any]:
    if event == STOP and answer.context:
        return {"decision": "block", "reason": answer.context}
    if event == PROMPT and answer.outcome == Outcome.DENY:
        return {"decision": "block", "reason": answer.reason}
    if answer.notice:
        return write(event, Answer(context=answer.context)) | {"systemMessage": answer.notice}
    output = {}
    if answer.outcome != Outcome.PASS:
        output["permissionDecision"] = answer.outcome.value
        output["permissionDecisionReason"] = answer.reason
    if answer.context and event != SKILL_COMMAND:
        output["additionalContext"] = answer.context
    if answer.output is not None:
        output["updatedToolOutput"] = answer.output
    return {"hookSpecificOutput": {"hookEventName": event, **output}} if output else {}


def result_of(event: Event, text: str) -> Any:
    """It ignores a result that lacks its tool's shape, and gives the model the real one."""
    if event.tool.startswith("mcp__"):
        return [{"type": "text", "text": text}]
    if event.tool == "Read":
        lines = {"numLines": 1, "startLine": 1, "totalLines": 1}
        return {"type": "text", "file": {"filePath": "", "content": text, **lines}}
    if event.tool == "Grep":
        return {"mode": "content", "numFiles": 0, "filenames": [], "content": text}
    if event.tool == "WebFetch":
        status = {"bytes": 0, "code": 200, "codeText": "OK", "durationMs": 0}
        return {"result": text, "url": "", **status}
    if event.tool in ("Bash", "PowerShell"):
        return {"stdout": text, "stderr": "", "interrupted": False, "isImage": False}
    return _emptied(event.output, text) if event.output else None


def _emptied(value: Any, text: str) -> Any:
    """The same shape, with `text` for each string but the words that name a shape."""
    if isinstance(value, dict):
        kept = ("type", "status", "mode")
        return {key: one if key in kept else _emptied(one, text) for key, one in value.items()}
    if isinstance(value, list):
        return [_emptied(one, text) for one in value[:1]]
    return text if value and isinstance(value, str) else value


CLIENT = Client(
    "claude",
    read,
    write,
    timeout_seconds=600,
    enforces_ask=True,
    shared_route=True,
    result_of=result_of,
)
