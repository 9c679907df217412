"""The agents' tools that are of no `ToolKind`. One that is not here either is unknown."""

from policies.engine.effects import ToolKind
from policies.engine.tools import kind_of, plain_name


def _plain(names: str) -> list[str]:
    return names.replace("_", "").split()


#: These act on no file and run nothing that their input spells out, whatever it mentions.
_INERT = frozenset(
    _plain(
        # Lists, plans and questions
        """
        todo_write todo_read write_todos update_todo manage_todo_list update_plan enter_plan_mode
        exit_plan_mode task_create task_get task_list task_update get_goal create_goal update_goal
        update_topic report_intent report_findings task_complete structured_output ask_user
        ask_user_question request_user_input send_user_message push_notification send_feedback
        ask_question ask_followup_question submit_and_exit attempt_completion question
        vscode_ask_questions vscode_review_plan vscode_get_confirmation
        vscode_get_confirmation_with_options vscode_get_terminal_confirmation
        """
        # Other agents, skills and schedules, whose own calls are judged when they are made
        """
        list_agents list_agent_models read_agent write_agent send_message send_input wait_agent
        close_agent resume_agent switch_agent team_create team_delete skill activate_skill workflow
        schedule_wakeup cron_create cron_delete cron_list scheduler_create scheduler_delete
        scheduler_list enter_worktree exit_worktree sleep skills team_attach_outcome_fragment
        team_await_runs team_broadcast team_cancel_run team_cleanup team_create_outcome
        team_finalize_outcome team_list_outcomes team_list_runs team_mission_log team_read_mailbox
        team_review_outcome_fragment team_send_message team_shutdown_teammate team_status team_task
        """
        # What was started earlier
        """
        read_bash stop_bash list_bash read_powershell stop_powershell list_powershell bash_output
        kill_shell kill_bash task_output task_stop kill_command_or_subagent
        get_command_or_subagent_output list_background_processes read_background_output
        get_terminal_output kill_terminal terminal_selection terminal_last_command get_task_output
        run_task run_tests test_failure run_notebook_cell
        """
        # The agent's own notes, tools and manuals. Copilot's `sql` is a session's scratch database.
        """
        memory save_memory store_memory resolve_memory_file_uri sql session_store_sql tool_search
        search_tool deferred_tool_placeholder list_mcp_resources list_mcp_resources_tool
        list_mcp_resource_templates fetch_copilot_cli_documentation get_vscode_api
        """
        # An editor's views, and its browser
        """
        lsp get_errors get_changed_files read_project_structure search_workspace_symbols test_search
        github_repo github_text_search copilot_get_notebook_summary create_new_jupyter_notebook
        click_element screenshot_page read_page hover_element drag_element type_in_page
        handle_dialog image_gen
        """
    )
)
#: Tools that are read by their fields, each under a name that says what it does with them.
_READ_AS = {
    name: alias
    for alias, names in {
        "read_file": "send_user_file send_file read_notebook_cell_output",
        "create_directory": "create_directory",
        "run_repl": "repl",
        "run_javascript": "run_playwright_code",
        "open_url": "open_browser_page navigate_page",
        "upload_image": "image_edit image_to_video reference_to_video",
        "call": "use_tool tool_call",  # the agent hooks the tool that they name in their place
    }.items()
    for name in _plain(names)
}
#: They read a resource from the MCP server that their input names.
RESOURCE_READERS = frozenset(_plain("read_mcp_resource_tool read_mcp_resource"))


def read_as(tool: str) -> str | None:
    """The name under which a known tool's fields are read. Empty if inert, and None if unknown."""
    name = plain_name(tool)
    return "" if name in _INERT or name in RESOURCE_READERS else _READ_AS.get(name)


def is_classified(tool: str) -> bool:
    return kind_of(tool) is not ToolKind.OTHER or read_as(tool) is not None
