"""Any other harness: a small body of Hookgate's own, and a plain allow or deny."""

from typing import Any

from approvals.clients.client import Client
from approvals.clients.events import Answer, Event, event_name, spelling, take, take_text
from policies.engine.verdicts import Outcome

#: Events that imply their tool, and may carry its input beside them.
_IMPLIED = {
    "beforeshellexecution": ("Bash", ("command",)),
    "aftershellexecution": ("Bash", ("command",)),
    "beforereadfile": ("Read", ("file_path",)),
    "beforefileedit": ("Edit", ("file_path", "edits")),
    "afterfileedit": ("Edit", ("file_path", "edits")),
}


def read(body: dict[str, Any]) -> Event:
    sent = take_text(body, "event", "hook_event_name", "hookEventName")
    tool, fields = _IMPLIED.get(spelling(sent), ("", ()))
    beside = {name: body.pop(name) for name in fields if name in body}
    tool_input = take(body, "tool_input", "toolInput")
    error = take(body, "error", "error_message")
    output = take(body, "tool_response", "tool_output", "tool_result", "output")
    can_mask = take(body, "can_mask") is True and not error
    return Event(
        name=event_name(sent),
        session=take_text(body, "session_id", "sessionId"),
        cwd=take_text(body, "cwd"),
        workspace=take_text(body, "workspace", "workspace_root"),
        subagent=take_text(body, "agent_id"),
        tool=take_text(body, "tool_name", "toolName") or tool,
        call_id=take_text(body, "tool_use_id", "call_id"),
        input=beside if beside and not tool_input else tool_input,
        output={"output": output, "error": error} if error and output else error or output,
        failed=bool(error),
        details=body,
        replaceable=can_mask,
    )


def write(event: str, answer: Answer) -> dict[str, Any]:
    if answer.outcome == Outcome.DENY:
        return {"decision": "deny", "reason": answer.reason, "context": answer.context}
    masked = {} if answer.output is None else {"tool_response": answer.output}
    notice = {"notice": answer.notice} if answer.notice else {}
    return {"decision": "allow", "reason": "", "context": answer.context, **masked, **notice}


CLIENT = Client("generic", read, write, timeout_seconds=5, exclusive_route=True)
