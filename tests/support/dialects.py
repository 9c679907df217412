"""Each client's shell call, and what that client was seen to make of an answer."""

from tests.support.hooks import payload

#: The bodies before and after a shell call.
DIALECTS = {
    "claude": ("claude/PreToolUse_Bash", "claude/PostToolUse_Bash"),
    "grok": ("grok/pre_tool_use.run_terminal_command", "grok/post_tool_use.run_terminal_command"),
    "grok-old": ("grok/composed.pre_tool_use.old_camel_only", None),
    "qwen": ("qwen/pre_tool_use.run_shell_command", "qwen/post_tool_use.run_shell_command"),
    "copilot": ("copilot/pre_tool_use.bash", "copilot/post_tool_use.bash"),
    "copilot-camel": ("copilot-camel/pre_tool_use.bash", "copilot-camel/post_tool_use.bash"),
    "codex": ("codex/pre_tool_use.bash", "codex/post_tool_use.bash"),
    "gemini": ("gemini/before_tool.run_shell_command", "gemini/after_tool.run_shell_command"),
    "cursor": ("cursor/composed.pre_tool_use.shell", "cursor/composed.post_tool_use.shell"),
}


def route_of(name):
    return name.partition("/")[0].partition("-")[0]


def shell_body(dialect, command, after=False, session=None, tool=None):
    body = payload(DIALECTS[dialect][after])
    for keys, value in (
        (("tool_input", "toolInput", "toolArgs"), {"command": command}),
        (("session_id", "sessionId"), session),
        (("tool_name", "toolName"), tool),
    ):
        body |= {key: value for key in keys if key in body and value}
    return body


def obeyed(dialect, status, answer):
    """The decision that a pre-tool answer comes to, and the reason that the model is given."""
    assert status == 200
    nested = answer.get("hookSpecificOutput", {})
    if dialect in ("claude", "codex"):  # they discard an answer with anything else in it
        assert answer.keys() <= {"hookSpecificOutput"} and None not in nested.values()
        assert not nested or nested["hookEventName"] == "PreToolUse"
    if dialect == "cursor":
        return {"allow": "pass"}.get(answer["permission"], "deny"), answer.get("user_message", "")
    if dialect == "cline":
        return "deny" if answer["cancel"] else "pass", answer.get("errorMessage", "")
    if dialect in ("gemini", "grok-old", "opencode", "windsurf", "kiro"):
        assert answer.get("decision", "deny") == "deny"
        return answer.get("decision", "pass"), answer.get("reason", "")
    given = answer if dialect == "copilot-camel" else nested
    decision = given.get("permissionDecision", "pass")
    if dialect == "codex":
        assert decision in ("pass", "deny")
    if decision == "allow" and dialect in ("grok", "qwen"):
        decision = "pass"
    return decision, given.get("permissionDecisionReason", "")


def heard(dialect, event, answer):
    """The note that reaches the model from an answer before or after a tool."""
    if event == "PreToolUse" and dialect in ("qwen", "gemini", "cursor"):
        return ""
    if dialect == "cursor":
        return answer.get("additional_context", "")
    given = answer if dialect == "copilot-camel" else answer.get("hookSpecificOutput", {})
    return given.get("additionalContext", "")
