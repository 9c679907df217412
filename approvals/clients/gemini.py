"""Gemini CLI. It obeys only a top-level `decision`, and with no terminal an ask hangs it."""

import re
from collections.abc import Mapping
from typing import Any

from approvals.clients import events
from approvals.clients.client import Client
from approvals.clients.events import (
    NOTE,
    POST_TOOL,
    PROMPT,
    Answer,
    Event,
    read_common,
    result_text,
    take,
)
from policies.engine.tools import split_mcp
from policies.engine.verdicts import Outcome

#: Its own names for the events on which a note reaches the model.
_NOTE_EVENTS = {events.SESSION_START: "SessionStart", PROMPT: "BeforeAgent", POST_TOOL: "AfterTool"}

_FAILED = re.compile(r"\nExit Code: -?[1-9]\d*\n(?:[A-Z][\w ]+: .*\n)*</untrusted_context>\Z")


def recognises(body: Mapping[str, Any]) -> bool:
    own_events = ("BeforeTool", "AfterTool", "BeforeAgent", "AfterAgent")
    return "timestamp" in body and body.get("hook_event_name") in own_events


def read(body: dict[str, Any]) -> Event:
    # Only the names are kept: this also has the server's command line, which can hold credentials.
    server = take(body, "mcp_context")
    if isinstance(prompt := body.get("prompt"), str) and prompt.startswith(f"<hook_context>{NOTE}"):
        # It puts the note that it was given at the session's start before the first prompt.
        body["prompt"] = prompt.partition("</hook_context>")[2].lstrip() or prompt
    event = read_common(body)
    if isinstance(server, dict):
        mcp = events.take_text(server, "server_name"), events.take_text(server, "tool_name")
        # `mcp_my_db_run` could be split in two ways, and the trail keeps only the name.
        if all(mcp) and mcp != split_mcp(event.tool):
            event.mcp, event.tool = mcp, "mcp__{}__{}".format(*mcp)
    if event.name == events.STOP:
        body.pop("prompt", None)  # recorded, or withheld, when it was submitted
    event.output, event.replaceable = without_diff(event.output), event.name == POST_TOOL
    if event.tool == "run_shell_command" and isinstance(event.output, dict):
        ending = str(event.output.get("llmContent"))[-300:]
        event.failed = event.failed or bool(_FAILED.search(ending))
    return event


def without_diff(result: Any) -> Any:
    """An edit's result has the whole file, before and after, for the screen. No model sees it."""
    if isinstance(result, dict) and isinstance(result.get("returnDisplay"), dict):
        shown = result.pop("returnDisplay")
        if shown.get("originalContent"):
            result["type"] = "update"  # as Claude Code says that the file was there already
    return result


def write(event: str, answer: Answer) -> dict[str, Any]:
    if answer.outcome == Outcome.DENY:
        return {"decision": "block" if event == PROMPT else "deny", "reason": answer.reason}
    if answer.notice:
        return write(event, Answer(context=answer.context)) | {"systemMessage": answer.notice}
    if (output := answer.output) is not None:  # a denial's reason takes the output's place
        text = result_text(output.get("llmContent", output) if isinstance(output, dict) else output)
        # It drops a note that comes beside a denial.
        return {"decision": "deny", "reason": "\n\n".join(filter(None, [text, answer.context]))}
    if answer.context and event == events.STOP:
        return {"decision": "block", "reason": answer.context}
    if answer.context and event in _NOTE_EVENTS:
        note = {"hookEventName": _NOTE_EVENTS[event], "additionalContext": answer.context}
        return {"hookSpecificOutput": note}
    return {}


CLIENT = Client(
    "gemini",
    read,
    write,
    timeout_seconds=60,
    context_events=frozenset({*_NOTE_EVENTS, events.STOP}),
    recognises=recognises,
)
