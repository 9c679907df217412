"""How each agent is set up. What it sends and obeys is in its module in `approvals.clients`."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import cline, codex, denials, droid, kiro, opencode
from .usage import TOTALS, Transcript

if TYPE_CHECKING:
    from .settings_file import SettingsFile

_SESSION = ("SessionStart", "SessionEnd")
_TURNS = ("UserPromptSubmit", "Stop", *_SESSION)
_INNER = ("SubagentStart", "SubagentStop", "PreCompact", "PostCompact")
_TOOLS = ("PreToolUse", "PostToolUse", "PostToolUseFailure")
#: A command that is harmless if it runs, and that the gate denies whatever the policy.
PROBE = "echo hookgate-doctor"
_WINDSURF_TOOLS = ("run_command", "write_code", "read_code", "mcp_tool_use")
_MAC, _DATA = "/Library/Application Support", "C:/ProgramData"


@dataclass(frozen=True)
class Agent:
    #: The name in its route, and of its module in `approvals.clients`.
    name: str
    title: str
    #: Its settings file, within `~/.NAME` or the folder that `folder_variable` names.
    file: str
    #: Where it reads managed settings on Linux, macOS and Windows. Empty where it reads none.
    managed_folders: tuple[str, str, str] = ("", "", "")
    #: The file in those folders, if its name differs from `file`.
    managed_file: str = ""
    #: Managed settings that keep a user's own settings from turning hooks off.
    pinned: dict[str, Any] = field(default_factory=dict)
    folder_variable: str = ""
    #: `folder_variable` names the folder that holds `.NAME`, not the folder itself.
    variable_is_home: bool = False
    allows_comments: bool = False
    #: Finds what in its other files would keep the hooks from running.
    setup_problems: Callable[[SettingsFile], Iterable[str]] = lambda file: ()

    events: tuple[str, ...] = (*_TOOLS, *_TURNS, *_INNER)
    #: The events whose answer decides whether a tool runs.
    guards: tuple[str, ...] = ("PreToolUse",)
    stop: str = "Stop"
    #: A session's start and a prompt, with which an installed relay says where the machine stands.
    context_events: tuple[str, ...] = ("SessionStart", "UserPromptSubmit")
    shell_tool: str = "Bash"
    #: Fields that the doctor adds to its call, so that the service takes it for this agent's.
    probe_fields: dict[str, Any] = field(default_factory=dict)
    transcript: Transcript | None = None

    #: Each hook sits in a group that could have a matcher.
    grouped: bool = True
    timeout_key: str = "timeout"
    #: What makes a hook block the tool when it fails, if the agent has such a setting.
    fail_closed_fields: dict[str, Any] = field(default_factory=dict)
    #: A command hook's fixed fields, and the key that holds its command on Unix and on Windows.
    command_fields: dict[str, str] = field(default_factory=lambda: {"type": "command"})
    command_keys: tuple[str, str] = ("command", "command")
    command_timeout_in_ms: bool = False
    #: What a relay prints to let an event pass, for events where the usual answer would not.
    pass_answers: dict[str, str] = field(default_factory=dict)
    #: The variable in which it gives command hooks the project's root.
    project_variable: str = ""
    #: The agents whose command hooks it runs too, and a variable that is set only when it does.
    borrows_from: tuple[str, ...] = ()
    borrower_variable: str = ""

    has_http_hooks: bool = False
    #: Why it gets the relay, if it is not given http hooks.
    relayed_because: str = "it has no http hooks"
    #: The events on which it sends no http hook.
    relayed_events: tuple[str, ...] = ()
    needs_https: bool = False
    #: The variables in which it looks for more certificate authorities to trust.
    trust_variables: tuple[str, ...] = ("NODE_EXTRA_CA_CERTS",)
    #: Its http hooks send no headers, so the token goes in the URL.
    token_in_url: bool = False
    #: Its settings have an `env` from which an http hook can take the token.
    sets_variables: bool = False
    #: Follows the title, to say when its http hooks let a tool run although told to fail closed.
    fail_closed_gap: str = "cannot fail closed on a timeout"

    #: Its folder within the home folder, if that is not `.NAME`.
    home_folder: str = ""
    #: Its program, if that has another name.
    program: str = ""
    #: Picks the file within its folder, for an agent that may read another than `file`.
    file_in: Callable[[Path], str] | None = None
    #: The name of a settings file that has the events at its top, and no key `hooks`.
    bare_file: str = ""
    #: What a settings file needs besides hooks that are not grouped.
    new_file: dict[str, Any] = field(default_factory=lambda: {"version": 1})
    #: Makes the agent use the settings file, or stop using it. Yields what the user should know.
    activate: Callable[[Path, bool], Iterable[str]] = lambda path, on: ()
    #: For an agent that loads programs instead of settings: what names and what writes each.
    scripts: tuple[Callable[[str, bool], str], Callable[..., str]] | None = None
    #: It reads no JSON from a hook: exit code 2 denies, and what is printed goes to the model.
    plain_answers: bool = False
    #: Its denial with a given reason, for a relay to print when the exit code would be lost.
    denial: Callable[[str], dict[str, Any]] = denials.nested
    #: Only a printed denial blocks a tool.
    ignores_exit_code: bool = False
    #: Seconds after which it gives up on a hook, where no setting changes that.
    fixed_timeout: int = 0
    #: It can strip secrets from a hook's environment, but not from the hook's own `env`.
    strips_variables: bool = False
    #: The macOS preference domain and the registry key whose settings outrank its managed files.
    managed_domain: str = ""
    managed_key: str = ""
    #: The file in its folder that caches the account's settings, which outrank those too.
    account_settings: str = ""
    #: Managed settings that make it run no other hooks, and that forbid skipping its prompts.
    lock_fields: dict[str, Any] = field(default_factory=dict)
    no_bypass_fields: dict[str, Any] = field(default_factory=dict)

    @property
    def route(self) -> str:
        return f"/v1/hooks/{self.name}"

    @property
    def folder(self) -> Path:
        moved = os.environ.get(self.folder_variable)
        usual = Path(self.home_folder or f".{self.name}")
        if not moved:
            return Path.home() / usual
        folder = Path(moved).expanduser().absolute()
        return folder / usual.name if self.variable_is_home else folder

    @property
    def settings_path(self) -> Path:
        return self.folder / (self.file_in(self.folder) if self.file_in else self.file)

    @property
    def borrowers(self) -> list[Agent]:
        """The other agents that run this one's command hooks."""
        return [other for other in AGENTS.values() if self.name in other.borrows_from]

    def is_installed(self) -> bool:
        programs = (self.program or self.name, f"{self.name}-agent")
        return self.folder.is_dir() or any(map(shutil.which, programs))


_ROWS = (
    Agent(
        "claude",
        "Claude Code",
        "settings.json",
        managed_folders=("/etc/claude-code", f"{_MAC}/ClaudeCode", "C:/Program Files/ClaudeCode"),
        managed_file="managed-settings.d/hookgate.json",
        managed_domain="com.anthropic.claudecode",
        managed_key=r"SOFTWARE\Policies\ClaudeCode",
        account_settings="remote-settings.json",
        lock_fields={"allowManagedHooksOnly": True},
        no_bypass_fields={"permissions": {"disableBypassPermissionsMode": "disable"}},
        folder_variable="CLAUDE_CONFIG_DIR",
        events=(*_TOOLS, "PreSkillShellCommand", *_TURNS, *_INNER),
        guards=("PreToolUse", "PreSkillShellCommand"),
        transcript=Transcript(
            "message.id", "message.usage", " ".join(TOTALS), input_includes_cache=False
        ),
        fail_closed_fields={"onFailure": "block"},
        project_variable="CLAUDE_PROJECT_DIR",
        has_http_hooks=True,
        relayed_events=("SessionStart",),
        sets_variables=True,
        fail_closed_gap="before 2.1.295 cannot fail closed",
    ),
    Agent(
        "grok",
        "Grok Build",
        "hooks/hookgate.json",
        managed_folders=("/etc/grok", "/etc/grok", ""),
        managed_file="requirements.toml",
        folder_variable="GROK_HOME",
        shell_tool="run_terminal_command",
        probe_fields={"hookEventName": "pre_tool_use"},
        # A turn's line comes after its Stop, but one more Stop comes when the session ends.
        transcript=Transcript(
            "params.update.prompt_id",
            "params.update.usage",
            "inputTokens outputTokens cachedReadTokens cacheCreationTokens",
        ),
        borrows_from=("claude", "cursor"),
        borrower_variable="GROK_HOOK_EVENT",
        has_http_hooks=True,
        needs_https=True,
        trust_variables=("GROK_EXTRA_CA_BUNDLE", "SSL_CERT_FILE"),
        token_in_url=True,
        denial=lambda reason: denials.nested(reason) | denials.decision(reason),
    ),
    Agent(
        "qwen",
        "Qwen Code",
        "settings.json",
        managed_folders=("/etc/qwen-code", f"{_MAC}/QwenCode", f"{_DATA}/qwen-code"),
        pinned={"disableAllHooks": False},
        folder_variable="QWEN_HOME",
        allows_comments=True,
        shell_tool="run_shell_command",
        transcript=Transcript(
            "uuid", "usageMetadata", "promptTokenCount candidatesTokenCount cachedContentTokenCount"
        ),
        command_fields={"type": "command", "name": "hookgate"},
        command_timeout_in_ms=True,  # newer releases read only 1,000 or more that way
        project_variable="QWEN_PROJECT_DIR",
        has_http_hooks=True,
        sets_variables=True,
    ),
    Agent(
        "copilot",
        "Copilot CLI",
        "hooks/hookgate.json",
        managed_folders=("/etc/github-copilot", "/etc/github-copilot", f"{_DATA}/GitHub/Copilot"),
        managed_file="policy.d/hookgate.json",
        folder_variable="COPILOT_HOME",
        events=(*_TOOLS, *_TURNS, "PreCompact"),
        transcript=Transcript(
            "id", "data.usage", "inputTokens outputTokens cacheReadTokens cacheWriteTokens"
        ),
        grouped=False,
        timeout_key="timeoutSec",
        command_keys=("bash", "powershell"),
        denial=lambda reason: denials.nested(reason) | denials.flat(reason),
        project_variable="COPILOT_PROJECT_DIR",
        relayed_because="VS Code loads the same file, and runs only command hooks",
    ),
    Agent(
        "codex",
        "Codex",
        "hooks.json",
        managed_folders=("/etc/codex", "/etc/codex", f"{_DATA}/OpenAI/Codex"),
        managed_file="requirements.toml",
        pinned={"features": {"hooks": True}},
        folder_variable="CODEX_HOME",
        setup_problems=codex.setup_problems,
        events=("PreToolUse", "PostToolUse", *_TURNS, *_INNER),
        transcript=Transcript(
            "", "payload.info.total_token_usage", "input_tokens output_tokens cached_input_tokens"
        ),
    ),
    Agent(
        "gemini",
        "Gemini CLI",
        "settings.json",
        managed_folders=("/etc/gemini-cli", f"{_MAC}/GeminiCli", f"{_DATA}/gemini-cli"),
        pinned={"hooksConfig": {"enabled": True}},
        folder_variable="GEMINI_CLI_HOME",
        variable_is_home=True,
        allows_comments=True,
        # Not PreCompress, which comes before every turn, whether it compresses or not.
        events=("BeforeTool", "AfterTool", "BeforeAgent", "AfterAgent", *_SESSION),
        guards=("BeforeTool",),
        stop="AfterAgent",
        context_events=("SessionStart", "BeforeAgent"),
        shell_tool="run_shell_command",
        transcript=Transcript("id", "tokens", "input output+thoughts cached"),
        command_fields={"type": "command", "name": "hookgate"},
        command_timeout_in_ms=True,
        project_variable="GEMINI_PROJECT_DIR",
        denial=denials.decision,
        strips_variables=True,
    ),
    Agent(
        "cursor",
        "Cursor",
        "hooks.json",
        managed_folders=("/etc/cursor", f"{_MAC}/Cursor", f"{_DATA}/Cursor"),
        events=(
            # Only `beforeMCPExecution` names the server. Cursor's other events before a tool
            # repeat `preToolUse`, and would have each call judged and held twice.
            *("preToolUse", "beforeMCPExecution", "postToolUse", "postToolUseFailure"),
            *("beforeSubmitPrompt", "stop", "sessionStart", "sessionEnd", "preCompact"),
        ),
        guards=("preToolUse", "beforeMCPExecution"),
        stop="stop",
        context_events=("sessionStart", "beforeSubmitPrompt"),
        shell_tool="Shell",
        probe_fields={"cursor_version": "doctor"},
        grouped=False,
        fail_closed_fields={"failClosed": True},
        command_fields={},
        pass_answers={
            "preToolUse": '{"permission":"allow"}',
            "beforeMCPExecution": '{"permission":"allow"}',
            "beforeSubmitPrompt": '{"continue":true}',
        },
        borrows_from=("claude",),
        borrower_variable="CURSOR_PROJECT_DIR",
        denial=denials.permission,
    ),
    Agent(
        "opencode",
        "OpenCode",
        "plugins/hookgate.js",
        home_folder=".config/opencode",
        folder_variable="XDG_CONFIG_HOME",
        variable_is_home=True,
        scripts=(opencode.script_name, opencode.script),
        events=(
            *("tool.execute.before", "tool.execute.after", "chat.message"),
            *("session.created", "session.idle", "session.compacted"),
        ),
        guards=("tool.execute.before",),
        stop="session.idle",
        context_events=("session.created", "chat.message"),
        shell_tool="bash",
        grouped=False,
        command_fields={},
        fail_closed_fields={"failClosed": True},
        denial=denials.decision,
        ignores_exit_code=True,
    ),
    Agent(
        "cline",
        "Cline",
        "Hooks/PreToolUse",
        home_folder="Documents/Cline",
        scripts=(cline.script_name, cline.script),
        events=("PreToolUse", "PostToolUse", "UserPromptSubmit", "TaskStart", "TaskComplete"),
        stop="TaskComplete",
        context_events=("TaskStart", "UserPromptSubmit"),
        probe_fields={
            "preToolUse": {"toolName": "execute_command", "parameters": {"command": PROBE}}
        },
        grouped=False,
        command_fields={},
        pass_answers={"PreToolUse": '{"cancel":false}'},
        denial=lambda reason: {"cancel": True, "errorMessage": reason},
        ignores_exit_code=True,
        fixed_timeout=30,
    ),
    Agent(
        "droid",
        "Factory Droid",
        "hooks.json",
        managed_folders=("/etc/factory", f"{_MAC}/Factory", "C:/Program Files/Factory"),
        managed_file="settings.json",
        home_folder=".factory",
        folder_variable="FACTORY_HOME_OVERRIDE",
        variable_is_home=True,
        allows_comments=True,
        file_in=droid.file_in,
        bare_file="hooks.json",
        events=("PreToolUse", "PostToolUse", *_TURNS, "SubagentStop", "PreCompact"),
        shell_tool="Execute",
        project_variable="FACTORY_PROJECT_DIR",
    ),
    Agent(
        "windsurf",
        "Windsurf",
        "hooks.json",
        managed_folders=("/etc/windsurf", f"{_MAC}/Windsurf", f"{_DATA}/Windsurf"),
        home_folder=".codeium/windsurf",
        events=(
            *(f"{when}_{tool}" for when in ("pre", "post") for tool in _WINDSURF_TOOLS),
            *("pre_user_prompt", "post_cascade_response"),
        ),
        guards=tuple(f"pre_{tool}" for tool in _WINDSURF_TOOLS),
        stop="post_cascade_response",
        context_events=("pre_user_prompt",),
        probe_fields={"agent_action_name": "pre_run_command", "tool_info": {"command_line": PROBE}},
        grouped=False,
        new_file={},
        timeout_key="",
        command_fields={},
        # Its bodies name no folder, but it starts hooks in the workspace's root.
        project_variable="PWD",
        command_keys=("command", "powershell"),
        plain_answers=True,
        fixed_timeout=30,  # its docs name none
    ),
    Agent(
        "kiro",
        "Kiro CLI",
        f"agents/{kiro.NAME}.json",
        program="kiro-cli",
        file_in=kiro.file_in,
        new_file=kiro.NEW_AGENT,
        activate=kiro.activate,
        setup_problems=kiro.setup_problems,
        events=("preToolUse", "postToolUse", "userPromptSubmit", "agentSpawn", "stop"),
        guards=("preToolUse",),
        stop="stop",
        context_events=("agentSpawn", "userPromptSubmit"),
        shell_tool="execute_bash",
        grouped=False,
        timeout_key="timeout_ms",
        command_fields={},
        command_timeout_in_ms=True,
        plain_answers=True,
    ),
)
AGENTS = {agent.name: agent for agent in _ROWS}
