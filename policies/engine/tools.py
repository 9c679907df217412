"""The tools of every known agent, by name, and the fields of their inputs."""

from typing import NamedTuple

from policies.engine.effects import ToolKind


class Dialect(NamedTuple):
    """How to read an agent's calls, where neither the call nor its stored record shows it."""

    #: It names an MCP tool `server-tool`.
    hyphenates_mcp: bool = False
    #: On Windows, whether its shell tools run Git Bash. None means that one named `Bash` may.
    git_bash: bool | None = None
    #: Another name for the agent in a tool matcher's prefix.
    alias: str = ""
    #: After an edit it sends a second result, with no id and an input unlike the call's.
    repeats_edits: bool = False
    #: It sends a failure event for a call that it blocked.
    reports_denials: bool = False


#: Keyed by the agent's name, which is all that tests and records give. Most agents need no row.
_DIALECTS = {
    "claude": Dialect(git_bash=True),
    "codex": Dialect(git_bash=False),
    "copilot": Dialect(hyphenates_mcp=True),
    "cursor": Dialect(repeats_edits=True, reports_denials=True),
    "grok": Dialect(alias="grokbuild"),
}
_HYPHENATING = tuple(name for name, dialect in _DIALECTS.items() if dialect.hyphenates_mcp)

_NAMES = {
    ToolKind.SHELL: """
        bash shell sh zsh powershell pwsh cmd monitor exec exec_command execute_command
        execute_bash shell_command local_shell container.exec run_command run_shell_command
        run_terminal_command run_terminal_cmd run_in_terminal terminal
        write_bash write_powershell write_stdin send_to_terminal create_and_run_task
        execute execute_cmd run_commands use_aws aws
    """,
    ToolKind.READ: "read read_file read_text_file read_many_files view view_file view_image"
    " hashline_read notebook_read read_files fs_read",
    ToolKind.WRITE: "write write_file write_to_file create create_file",
    ToolKind.EDIT: """
        edit edit_file multi_edit notebook_edit edit_notebook search_replace replace str_replace
        replace_in_file hashline_edit apply_patch patch str_replace_editor
        str_replace_based_edit_tool editor fs_write fs_append replace_string_in_file
        multi_replace_string_in_file insert_edit_into_file edit_notebook_file
    """,
    ToolKind.DELETE: "delete delete_file remove_file",
    ToolKind.SEARCH: """
        grep rg grep_search grep_files hashline_grep search_file_content codebase_search
        glob file_search ls list_dir list_directory list_files search_files search_codebase
        semantic_search
    """,
    ToolKind.FETCH: "web_fetch fetch web_search google_web_search fetch_url fetch_web_content"
    " fetch_webpage",
    ToolKind.AGENT: "agent task spawn_subagent spawn_agent invoke_agent"
    " team_spawn_teammate team_run_task ux_verifier"
    " run_subagent search_subagent explore_subagent execution_subagent",
}
_KINDS = {name.replace("_", ""): kind for kind, names in _NAMES.items() for name in names.split()}

#: Search tools that show names only, so they read no file.
LISTERS = frozenset({"glob", "filesearch", "ls", "listdir", "listdirectory", "listfiles"})
#: Editors whose `command` field says what they do.
EDITOR_COMMANDS = {"view": ToolKind.READ, "create": ToolKind.WRITE}
#: Shell tools whose name settles their language.
SHELL_LANGUAGES = {
    **dict.fromkeys(("powershell", "pwsh", "writepowershell"), "powershell"),
    "cmd": "cmd",
}
#: Names that mean the same on an MCP server as in an agent.
MCP_FILE_TOOLS = frozenset({"readfile", "readtextfile", "writefile", "editfile"})

COMMAND_FIELDS = ("command", "cmd", "script")
FOLDER_FIELDS = ("workdir", "cwd", "directory", "dir_path", "working_directory", "working_dir")
BACKGROUND_FIELDS = ("run_in_background", "background", "is_background", "detach", "fireAndForget")
PATH_FIELDS = (
    *("file_path", "path", "filePath", "target_file", "notebook_path", "absolute_path"),
    *("target_notebook", "paths", "absolutePath"),
)
SEARCH_PATH_FIELDS = (*PATH_FIELDS, "dir_path", "target_directory")
GLOB_FIELDS = ("glob", "include", "include_pattern", "file_pattern", "includePattern")
PATTERN_FIELDS = ("pattern", "query", "glob_pattern", "regex", "queries")
PATCH_FIELDS = ("patch", "command", "input", "patchText")
OLD_TEXT_FIELDS = ("old_string", "old_str", "oldString", "old_text", "oldStr")
NEW_TEXT_FIELDS = (
    *("content", "contents", "file_text", "new_string", "new_str", "newString", "newText"),
    *("new_source", "insert_text", "code_edit", "new_text", "newStr", "diff"),
    *("code", "newCode"),
)
#: Lists of edits, each of which can name a file of its own.
EDITS_FIELDS = ("edits", "replacements")
URL_FIELDS = ("url", "urls")
#: In an agent's own tools, these say why it calls or how it waits, and not what is done.
INCIDENTAL_FIELDS = frozenset(
    [
        "description",
        "explanation",
        "justification",
        "instruction",
        "summary",
        "riskLevel",
        "riskLevelReason",
        "timeout",
        "timeout_ms",
        "timeout_seconds",
        "yield_time_ms",
        "initial_wait",
        "max_output_tokens",
        "run_in_background",
        "background",
        "is_background",
        "shellId",
    ]
)

_MOST_SPLITS = 8


def dialect_of(client: str) -> Dialect:
    return _DIALECTS.get(client) or Dialect()


def plain_name(tool: str) -> str:
    """A tool's name without its harness's prefix, letter case or underscores."""
    if tool.isalnum():
        return tool.lower()
    return tool.rpartition(":")[2].strip().lower().removeprefix("functions.").replace("_", "")


def split_mcp(tool: str, client: str = "") -> tuple[str, str] | None:
    """The server and tool that a name stands for, if it is an MCP tool's."""
    if tool.isalnum():
        return None
    if tool[:1] == "@" and "/" in tool:  # Kiro's
        server, _, name = tool[1:].partition("/")
        return server, name
    prefix, _, name = tool.partition(":")
    if name and prefix.lower() == "mcp":
        return "", name  # Cursor leaves the server out
    if name and "__" not in prefix:
        tool = name
    start = tool[:5].lower()
    if start == "mcp__":
        server, _, name = tool[5:].partition("__")
    elif "__" in tool:
        server, _, name = tool.partition("___" if "___" in tool else "__")
    elif start.startswith("mcp_"):
        server, _, name = tool[4:].partition("_")
    elif client.startswith(_HYPHENATING) and "-" in tool:
        # Servers' names often hold hyphens (`github-mcp-server`); tools' names seldom do.
        server, _, name = tool.rpartition("-")
    else:
        return None
    return server, name


def mcp_spellings(tool: str, client: str) -> list[str]:
    """The other names of an MCP tool: the agent's own, and each split at a hyphen."""
    if ":" in tool or not split_mcp(tool, client):
        return []
    parts = tool.split("-", _MOST_SPLITS) if client in _HYPHENATING and "__" not in tool else []
    splits = (("-".join(parts[:at]), "-".join(parts[at:])) for at in range(1, len(parts)))
    return [tool, *(f"mcp__{server}__{name}" for server, name in splits)]


def kind_of(tool: str) -> ToolKind:
    """What a tool does, whichever agent's name for it this is."""
    return ToolKind.MCP if split_mcp(tool) else _KINDS.get(plain_name(tool), ToolKind.OTHER)
