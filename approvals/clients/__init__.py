"""One module for each agent: its request in, and the answer that it obeys out."""

from collections.abc import Mapping
from typing import Any, Protocol

from approvals.clients import claude, codex, copilot, cursor, gemini, generic, grok, qwen
from approvals.clients.events import Answer, Event


class Client(Protocol):
    NAME: str
    #: Whether it stops for the developer's confirmation in every mode.
    ENFORCES_ASK: bool
    #: How long it waits for a pre-tool answer, unless its settings say otherwise.
    TIMEOUT_SECONDS: int
    #: The events on which text for the model reaches it. On Stop it forces another turn.
    CONTEXT_EVENTS: frozenset[str]

    def read(self, body: dict[str, Any]) -> Event: ...
    def write(self, event: str, answer: Answer) -> dict[str, Any]: ...


_ALL: tuple[Client, ...] = (claude, grok, qwen, copilot, codex, gemini, cursor, generic)
CLIENTS = {client.NAME: client for client in _ALL}

_GEMINI_EVENTS = ("BeforeTool", "AfterTool", "BeforeAgent", "AfterAgent")


def sender(route: Client, body: Mapping[str, Any]) -> Client:
    """The client that sent a body, which needs its own kind of answer whichever route it took.

    Grok and Cursor run the hooks in Claude Code's settings, Copilot those in a repository's, and
    Grok Cursor's too. People also copy Claude Code's hooks into the others. Only top-level keys
    count, since the model writes what is below them.
    """
    if route is generic:
        return route
    if "hookEventName" in body:
        return grok
    if "cursor_version" in body:
        return cursor
    if route is not claude:
        return route
    if "timestamp" not in body:
        return codex if "turn_id" in body and "model" in body and "prompt_id" not in body else route
    if body.get("hook_event_name") in _GEMINI_EVENTS:
        return gemini
    if "tool_call_id" in body:
        return qwen
    if "permission_mode" in body or "tool_use_id" in body:
        return route
    return copilot if "transcript_path" not in body or "stop_reason" in body else route
