"""Claude Code.

It discards an answer that has a top-level `decision` of deny, a null, or a wrong event name, and
then runs the tool. An explicit allow skips the developer's own prompt, so no opinion is `{}`.
"""

from typing import Any

from approvals.clients.client import Client
from approvals.clients.events import PRE_TOOL, STOP, Answer, Event, Malformed, read_common, take
from policies.engine.verdicts import Outcome


def read(body: dict[str, Any]) -> Event:
    take(body, "context_window", "effort", "mcp_server")  # not worth recording
    event = read_common(body)
    if event.name == PRE_TOOL and not isinstance(event.input, dict):
        raise Malformed("`tool_input` is not an object")
    return event


def write(event: str, answer: Answer) -> dict[str, Any]:
    if event == STOP and answer.context:
        return {"decision": "block", "reason": answer.context}
    output = {}
    if answer.outcome != Outcome.PASS:
        output["permissionDecision"] = answer.outcome.value
        output["permissionDecisionReason"] = answer.reason
    if answer.context:
        output["additionalContext"] = answer.context
    return {"hookSpecificOutput": {"hookEventName": event, **output}} if output else {}


CLIENT = Client("claude", read, write, timeout_seconds=600, enforces_ask=True, shared_route=True)
