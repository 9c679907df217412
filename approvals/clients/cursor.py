"""Cursor. Written from others' accounts of it: the real client has not been run."""

import re
from typing import Any

from approvals.clients import events
from approvals.clients.client import Client
from approvals.clients.events import Answer, Event, event_name, spelling, take, take_text, unwrapped
from policies.engine.verdicts import Outcome

#: Events that imply their tool, and carry its input beside them.
_IMPLIED = {
    "beforeshellexecution": ("Shell", ("command",)),
    "aftershellexecution": ("Shell", ("command",)),
    "beforereadfile": ("Read", ("file_path",)),
    "beforetabfileread": ("Read", ("file_path",)),
    "afterfileedit": ("Edit", ("file_path", "edits")),
    "aftertabfileedit": ("Edit", ("file_path", "edits")),
}
#: Not recorded: `content` is a file whose read is not yet allowed, and `url` can hold credentials.
_NOT_KEPT = ("transcript_path", "user_email", "content", "command", "url")
_DRIVE = re.compile(r"^/(?=[A-Za-z]:)")


def read(body: dict[str, Any]) -> Event:
    sent = take_text(body, "hook_event_name")
    tool, fields = _IMPLIED.get(spelling(sent), ("", ()))
    beside = {name: body.pop(name) for name in fields if name in body}
    take(body, *_NOT_KEPT)
    tool = take_text(body, "tool_name") or tool
    server = take_text(body, "mcp_server_name")
    if tool and spelling(sent).endswith("mcpexecution"):
        tool = tool.removeprefix("MCP:")
        tool = f"mcp__{server}__{tool}" if server else f"MCP:{tool}"
    cwd = _DRIVE.sub("", take_text(body, "cwd"))
    workspace = _root_of(cwd, take(body, "workspace_roots"))
    output = unwrapped(take(body, "tool_output", "result_json", "output", "error_message"))
    if "duration" in body:
        body["duration_ms"] = body.pop("duration")
    event = Event(
        name=event_name(sent),
        session=take_text(body, "session_id", "conversation_id"),
        cwd=cwd or workspace,
        workspace=workspace,
        tool=tool,
        call_id=take_text(body, "tool_use_id"),
        input=unwrapped(take(body, "tool_input")) if "tool_input" in body else beside or None,
        output=output,
        failed=isinstance(output, dict) and bool(output.get("exitCode")),
        details=body,
        replaceable=spelling(sent) == "posttooluse" and tool.startswith(("MCP:", "mcp__")),
    )
    if event.name == events.STOP:
        event.final = bool(body.get("loop_count")) or body.get("status") in ("aborted", "error")
    return event


def _root_of(cwd: str, sent: Any) -> str:
    """A window can have several folders open. The one that holds `cwd` is meant, else the first."""
    listed = sent if isinstance(sent, list) else ()
    roots = [_DRIVE.sub("", root) for root in listed if isinstance(root, str)]
    holding = (root for root in roots if f"{cwd}/".startswith(f"{root.rstrip('/')}/"))
    return next(holding, roots[0] if roots else "")


def write(event: str, answer: Answer) -> dict[str, Any]:
    if event == events.PROMPT:
        said = answer.reason or answer.notice
        return {"continue": answer.outcome != Outcome.DENY} | (
            {"user_message": said} if said else {}
        )
    if answer.outcome == Outcome.DENY:
        # Accounts differ on which of the two messages reaches the model.
        return {"permission": "deny", "user_message": answer.reason, "agent_message": answer.reason}
    if event in (events.PRE_TOOL, "SubagentStart"):
        return {"permission": "allow"}  # to Cursor this means no opinion, and skips no prompt
    if answer.output is not None:
        note = write(event, Answer(context=answer.context))
        return {"updated_mcp_tool_output": answer.output, **note}
    if not answer.context:
        return {}
    return {"followup_message" if event == events.STOP else "additional_context": answer.context}


CLIENT = Client(
    "cursor",
    read,
    write,
    timeout_seconds=60,
    context_events=frozenset({events.SESSION_START, events.POST_TOOL, events.STOP}),
    marker="cursor_version",
    result_of=lambda event, text: {"content": [{"type": "text", "text": text}]},
)
