"""Cline. Its editor extension and its CLI name their events and tools differently."""

from typing import Any

from approvals.clients import events
from approvals.clients.client import Client
from approvals.clients.events import Answer, Event, event_name, take, take_text, unwrapped
from policies.engine.verdicts import Outcome

_NOT_KEPT = ("userId", "workspaceInfo", "taskStart", "taskResume", "taskComplete")


def read(body: dict[str, Any]) -> Event:
    sent = take_text(body, "hookName", "hook_event_name")
    take(body, "tool_name", "tool_input", *_NOT_KEPT)
    # Here every parameter is text. The CLI also sends them as the model wrote them.
    call = _object(take(body, "preToolUse", "postToolUse"))
    exact = _object(take(body, "tool_call", "tool_result"))
    tool = take_text(call, "toolName") or take_text(exact, "name")
    given = exact.get("input", call.get("parameters", {} if tool else None))
    if tool == "use_mcp_tool" and isinstance(given, dict):
        tool = f"mcp__{take_text(given, 'server_name')}__{take_text(given, 'tool_name')}"
        given = unwrapped(given.get("arguments")) or {}
    elif "__" in tool and not tool.startswith("mcp__"):
        tool = f"mcp__{tool}"
    if prompt := _object(take(body, "userPromptSubmit")):
        body["prompt"] = take_text(prompt, "prompt")
    if "executionTimeMs" in call:
        body["duration_ms"] = call["executionTimeMs"]
    roots = take(body, "workspaceRoots")
    root = roots[0] if isinstance(roots, list) and roots and isinstance(roots[0], str) else ""
    agent, output = take_text(body, "agent_id"), exact.get("output", call.get("result"))
    # The CLI's subagents have task ids of their own.
    session = take_text(_object(take(body, "sessionContext")), "rootSessionId")
    event = Event(
        name=event_name(sent),
        session=session or take_text(body, "taskId", "session_id"),
        cwd=take_text(body, "cwd") or root,
        workspace=root,
        subagent=agent if take(body, "parent_agent_id") else "",
        tool=tool,
        call_id=take_text(exact, "id"),
        input=given,
        output=output,
        failed=any(_object(one).get("success") is False for one in (call, *_parts(output))),
        details=body,
    )
    event.unstoppable = sent == "prompt_submit"  # its CLI does not wait for this hook
    event.final = event.name == events.STOP
    return event


def _object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _parts(output: Any) -> list[Any]:
    """The CLI's tools take several commands or files, and report on each."""
    return output if isinstance(output, list) else []


def write(event: str, answer: Answer) -> dict[str, Any]:
    if answer.outcome == Outcome.DENY:
        return {"cancel": True, "errorMessage": answer.reason}
    return {"cancel": False} | ({"contextModification": answer.context} if answer.context else {})


CLIENT = Client(
    "cline",
    read,
    write,
    timeout_seconds=30,
    context_events=frozenset({events.PRE_TOOL, events.POST_TOOL}),
    marker="clineVersion",
)
