"""The event that every agent's request is read into, and the answer that is written back."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import msgspec

from policies.engine.verdicts import Outcome

PRE_TOOL = "PreToolUse"
POST_TOOL = "PostToolUse"
TOOL_FAILURE = "PostToolUseFailure"
PROMPT = "UserPromptSubmit"
STOP = "Stop"
SESSION_START = "SessionStart"
SESSION_END = "SessionEnd"
#: Claude Code is about to run a command that is embedded in a skill. It is read as `PRE_TOOL`.
SKILL_COMMAND = "PreSkillShellCommand"
PRE_COMPACT = "PreCompact"
POST_COMPACT = "PostCompact"
#: A prompt that nobody typed. It starts no new turn, and is no part of the session's memory.
CONTINUATION = "Continuation"
#: The events on which an agent can pass a note on to the model. Most agents do on fewer.
CONTEXT_EVENTS = frozenset({SESSION_START, PROMPT, PRE_TOOL, POST_TOOL, TOOL_FAILURE, STOP})

#: How a note for the model starts.
NOTE = "A note from Hookgate"

_ALIASES = {
    PRE_TOOL: "PreTool BeforeTool BeforeToolUse BeforeToolCall BeforeShellExecution"
    " BeforeMCPExecution BeforeReadFile BeforeFileEdit BeforeTabFileRead PreToolCall"
    " PreToolExecution BeforeToolExecution BeforeWriteFile BeforeFileWrite BeforeEditFile"
    " BeforeFileRead ToolCall Tool.Execute.Before PreRunCommand PreReadCode PreWriteCode"
    f" PreMCPToolUse {SKILL_COMMAND}",
    POST_TOOL: "PostTool AfterTool AfterToolUse AfterToolCall AfterShellExecution"
    " AfterMCPExecution AfterFileEdit AfterTabFileEdit PostToolCall PostToolExecution"
    " AfterToolExecution AfterWriteFile AfterFileWrite AfterEditFile AfterFileRead AfterReadFile"
    " ToolResult Tool.Execute.After PostRunCommand PostReadCode PostWriteCode PostMCPToolUse",
    PROMPT: "UserPromptSubmitted BeforeSubmitPrompt BeforeAgent PromptSubmit PreUserPrompt"
    " Chat.Message",
    STOP: "AgentStop AfterAgent AgentEnd TaskComplete Session.Idle PostCascadeResponse",
    SESSION_START: "AgentSpawn AgentStart TaskStart Session.Created",
    POST_COMPACT: "Session.Compacted",
    PRE_COMPACT: "PreCompress",
}
_WITHOUT_ALIASES = """
    PostToolUseFailure SessionEnd SubagentStart SubagentStop
    PermissionRequest PermissionDenied Notification StopFailure StopCancelled
"""
_NAMES = {name.lower(): name for name in (*_ALIASES, *_WITHOUT_ALIASES.split())}
_NAMES |= {alias.lower(): name for name, aliases in _ALIASES.items() for alias in aliases.split()}


class Malformed(Exception):
    """The body is not a hook event. The message says why, and quotes none of it."""


@dataclass(slots=True)
class Event:
    #: Claude Code's name for the event if it has one, or else the name that was sent.
    name: str
    session: str = ""
    cwd: str = ""
    #: The project root, where the client tells it.
    workspace: str = ""
    subagent: str = ""
    tool: str = ""
    call_id: str = ""
    input: Any = None
    #: The client cut the input short.
    truncated: bool = False
    mcp: tuple[str, str] | None = None
    #: What the tool gave back, or its error.
    output: Any = None
    failed: bool = False
    #: How long the tool ran, where the client says.
    seconds: float | None = None
    #: A Stop after which the agent cannot, or must not again, be sent back to work.
    final: bool = False
    #: Whatever else the body held that is worth recording.
    details: dict[str, Any] = field(default_factory=dict)
    #: The answer can give the model another output in the place of this one.
    replaceable: bool = False
    #: The name under which the client writes its answer, where the usual one would not be obeyed.
    answered_as: str = ""
    #: A prompt that goes to the model whatever the answer is.
    unstoppable: bool = False

    def __post_init__(self) -> None:
        if self.name == PRE_TOOL and not self.tool:
            raise Malformed("it names no tool")
        if self.name == PRE_TOOL and self.input is None:
            raise Malformed("it has no tool input")
        self.failed = self.failed or self.name == TOOL_FAILURE or _reports_failure(self.output)
        milliseconds = self.details.get("duration_ms", self.details.get("durationMs"))
        if isinstance(milliseconds, int | float) and 0 <= milliseconds < 1e9:
            self.seconds = milliseconds / 1000
        # Qwen Code, Copilot and Gemini submit the note that sent them back to work as a prompt.
        if self.name == PROMPT and str(self.details.get("prompt")).startswith(f"{NOTE} (rule "):
            self.name = CONTINUATION
        if self.name == STOP:
            flags = (self.details.get(key) for key in ("stop_hook_active", "stopHookActive"))
            self.final = any(flags) or self.details.get("reason") == "shutdown"


def _reports_failure(output: Any) -> bool:
    """A non-zero exit and an MCP error can come as ordinary results."""
    if not isinstance(output, dict):
        return False
    flags = output.get("isError"), output.get("is_error")
    return bool(output.get("exit_code") or output.get("error")) or True in flags


@dataclass(frozen=True, slots=True)
class Answer:
    #: `deny`, `ask`, `allow` or `pass`.
    outcome: Outcome = Outcome.PASS
    reason: str = ""
    #: A note for the model.
    context: str = ""
    #: What the model gets in the place of a `replaceable` output, in that output's shape.
    output: Any = None
    #: Shown to the developer, about a prompt that goes ahead.
    notice: str = ""


def event_name(sent: str) -> str:
    if not sent:
        raise Malformed("it names no event")
    return sent if sent in _ALIASES else _NAMES.get(spelling(sent), sent)


def spelling(sent: str) -> str:
    """Normalises a name, so that PascalCase, camelCase, snake_case and kebab-case compare equal."""
    return sent.strip().replace("_", "").replace("-", "").lower()


def take(body: dict[str, Any], *keys: str) -> Any:
    """Remove all of these keys, and return the first value that they held."""
    found = None
    for key in keys:
        value = body.pop(key, None)
        if found is None:
            found = value
    return found


def take_text(body: dict[str, Any], key: str, *others: str) -> str:
    value = take(body, key, *others) if others else body.pop(key, None)
    if type(value) is str:
        return value
    if value is None or isinstance(value, int):
        return "" if value is None else str(value)
    raise Malformed(f"`{key}` is not text")


def read_common(body: dict[str, Any]) -> Event:
    """Reads Claude Code's body, which Qwen Code, Codex and Gemini CLI took over and added to."""
    body.pop("transcript_path", None)
    return Event(
        name=event_name(take_text(body, "hook_event_name")),
        session=take_text(body, "session_id"),
        cwd=take_text(body, "cwd"),
        subagent=take_text(body, "agent_id"),
        tool=take_text(body, "tool_name"),
        call_id=take_text(body, "tool_use_id"),
        input=body.pop("tool_input", None),
        output=take(body, "tool_response", "error"),
        details=body,
    )


def result_text(output: Any) -> str:
    """A result as text, for an agent that takes nothing else in its place. Images are left out."""
    if isinstance(output, str):
        return output
    if isinstance(output, list) and all(isinstance(part, str | dict) for part in output):
        return "\n".join(map(result_text, output))
    if isinstance(output, dict):
        if isinstance(output.get("text"), str):
            return str(output["text"])
        if "inlineData" in output or output.get("type") in ("image", "audio"):
            return "[Hookgate left out an image or other media here.]"
        if isinstance(output.get("content"), list) and not output.get("structuredContent"):
            return result_text(output["content"])
    return msgspec.json.encode(output).decode()


def unwrapped(value: Any) -> Any:
    """Decodes an object that was sent as a JSON string. Other text, such as a patch, stays text."""
    if isinstance(value, str) and value.startswith("{"):
        with suppress(ValueError):
            return msgspec.json.decode(value)
    return value
