"""The agents: where each keeps its hooks, and what it can do."""

from __future__ import annotations

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

_NODE_TRUST = ("NODE_EXTRA_CA_CERTS",)
_SESSION = ("UserPromptSubmit", "Stop", "SessionStart", "SessionEnd")
_INNER = ("SubagentStart", "SubagentStop", "PreCompact", "PostCompact")
_TOOLS = ("PreToolUse", "PostToolUse", "PostToolUseFailure")


@dataclass(frozen=True)
class Agent:
    #: As in its route.
    name: str
    title: str
    #: Under its folder, which is `~/.NAME` unless `folder_variable` moves it.
    file: str
    events: tuple[str, ...]
    #: The events whose answer decides whether a tool runs.
    guards: tuple[str, ...] = ("PreToolUse",)
    stop: str = "Stop"
    shell_tool: str = "Bash"
    folder_variable: str = ""
    #: In which it tells a command hook the project's root.
    project_variable: str = ""
    has_http_hooks: bool = False
    #: In which it looks for more authorities to trust.
    trust_variables: tuple[str, ...] = ()
    #: Its settings have an `env` from which an http hook can take the token.
    sets_variables: bool = False
    #: Each hook sits in a group that could have a matcher.
    grouped: bool = True
    allows_comments: bool = False

    @property
    def route(self) -> str:
        return f"/v1/hooks/{self.name}"

    @property
    def folder(self) -> Path:
        moved = os.environ.get(self.folder_variable)
        if not moved:
            return Path.home() / f".{self.name}"
        folder = Path(moved).expanduser().absolute()
        return folder / ".gemini" if self.name == "gemini" else folder  # that one moves its home

    @property
    def settings_path(self) -> Path:
        return self.folder / self.file

    def is_installed(self) -> bool:
        programs = (self.name, f"{self.name}-agent")
        return self.folder.is_dir() or any(map(shutil.which, programs))


AGENTS = {
    agent.name: agent
    for agent in (
        Agent(
            "claude",
            "Claude Code",
            "settings.json",
            (*_TOOLS, *_SESSION, *_INNER),
            folder_variable="CLAUDE_CONFIG_DIR",
            project_variable="CLAUDE_PROJECT_DIR",
            has_http_hooks=True,
            trust_variables=_NODE_TRUST,
            sets_variables=True,
        ),
        Agent(
            "grok",
            "Grok Build",
            "hooks/hookgate.json",
            (*_TOOLS, *_SESSION, *_INNER),
            shell_tool="run_terminal_command",
            folder_variable="GROK_HOME",
            has_http_hooks=True,
            trust_variables=("GROK_EXTRA_CA_BUNDLE", "SSL_CERT_FILE"),
        ),
        Agent(
            "qwen",
            "Qwen Code",
            "settings.json",
            (*_TOOLS, *_SESSION, *_INNER),
            shell_tool="run_shell_command",
            folder_variable="QWEN_HOME",
            project_variable="QWEN_PROJECT_DIR",
            has_http_hooks=True,
            trust_variables=_NODE_TRUST,
            sets_variables=True,
            allows_comments=True,
        ),
        Agent(
            "copilot",
            "Copilot CLI",
            "hooks/hookgate.json",
            (*_TOOLS, *_SESSION, "PreCompact"),
            folder_variable="COPILOT_HOME",
            project_variable="COPILOT_PROJECT_DIR",
            has_http_hooks=True,
            trust_variables=("SSL_CERT_FILE",),
            grouped=False,
        ),
        Agent(
            "codex",
            "Codex",
            "hooks.json",
            ("PreToolUse", "PostToolUse", *_SESSION, *_INNER),
            folder_variable="CODEX_HOME",
        ),
        Agent(
            "gemini",
            "Gemini CLI",
            "settings.json",
            (
                *("BeforeTool", "AfterTool", "BeforeAgent", "AfterAgent"),
                # Not PreCompress, which comes before every turn, whether it compresses or not.
                *("SessionStart", "SessionEnd"),
            ),
            guards=("BeforeTool",),
            stop="AfterAgent",
            shell_tool="run_shell_command",
            folder_variable="GEMINI_CLI_HOME",
            project_variable="GEMINI_PROJECT_DIR",
            allows_comments=True,
        ),
        Agent(
            "cursor",
            "Cursor",
            "hooks.json",
            (
                # Only `beforeMCPExecution` names the server. Cursor's other events before a tool
                # repeat `preToolUse`, and would have each call judged and held twice.
                *("preToolUse", "beforeMCPExecution", "postToolUse", "postToolUseFailure"),
                *("beforeSubmitPrompt", "stop", "sessionStart", "sessionEnd", "preCompact"),
            ),
            guards=("preToolUse", "beforeMCPExecution"),
            stop="stop",
            shell_tool="Shell",
            grouped=False,
        ),
    )
}
