"""Tools beyond the usual few: VS Code's, typed keys, code runners, and those that nobody knows."""

import pytest

from policies.engine.calls import Call, prompt_call
from policies.engine.reading import read_effects

PUSH = "git push -f"


def read(tool, fields):
    return read_effects(Call(tool, fields, "/app", "/app"))


def touched(tool, fields):
    return [f"{one.access} {one.path}" for one in read(tool, fields).paths]


@pytest.mark.parametrize(
    ("tool", "fields"),
    [
        ("write_bash", {"shellId": "1", "input": PUSH + "{enter}", "delay": 1}),
        ("write_bash", {"input": "y{enter}git pusx{backspace}h -f{enter}"}),
        ("write_powershell", {"input": PUSH}),
        ("write_stdin", {"session_id": 1, "chars": PUSH + "\n"}),
        ("send_to_terminal", {"id": "1", "command": PUSH}),
        ("create_and_run_task", {"task": {"command": "git", "args": ["push", "-f"]}}),
        ("REPL", {"code": f"o.a=sh('{PUSH}');o"}),
        ("REPL", {"code": f"const r = await Bash({{command: '{PUSH}'}})"}),
        ("REPL", {"code": f"require('child_process').execSync('{PUSH}')"}),
        ("mcp__ide__executeCode", {"code": f"import os\nos.system('{PUSH}')"}),
        ("mcp__ide__executeCode", {"code": f"x = 1\n!{PUSH}\nprint(x)"}),
        ("mcp__ide__executeCode", {"code": f"%%bash\n{PUSH}"}),
        ("Frobnicate", {"command": PUSH}),
        ("Frobnicate", {"steps": [{"cmd": ["git", "push", "-f"]}]}),
        ("Frobnicate", {"script": PUSH}),
        ("Frobnicate", {"code": f"import os; os.system('{PUSH}')"}),
        ("Frobnicate", {"code": f"require('child_process').exec('{PUSH}')"}),
        ("Frobnicate", PUSH),
        ("issue_command", {"command": PUSH}),
        ("execute_plan", {"steps": [{"command": PUSH}]}),
    ],
)
def test_the_command_is_found(tool, fields):
    effects = read(tool, fields)
    assert PUSH in [command.text for command in effects.commands] and not effects.unreadable


@pytest.mark.parametrize(
    ("tool", "fields", "expected"),
    [
        ("replace_string_in_file", {"filePath": "a", "newString": "b"}, "write /app/a"),
        ("insert_edit_into_file", {"filePath": "a", "code": PUSH}, "write /app/a"),
        ("edit_notebook_file", {"filePath": "a", "newCode": ["b"]}, "write /app/a"),
        ("create_directory", {"dirPath": "/etc/a"}, "write /etc/a"),
        ("fetch_webpage", {"urls": ["file:///etc/a"], "query": "b"}, "read /etc/a"),
        ("grep_search", {"query": "b", "includePattern": "/etc/a"}, "read /etc/a"),
        ("SendUserFile", {"files": ["a"], "caption": "b"}, "read /app/a"),
        ("ReadMcpResourceTool", {"server": "fs", "uri": "file:///etc/a"}, "read /etc/a"),
        ("image_edit", {"prompt": "b", "image": "a.png"}, "read /app/a.png"),
        ("REPL", {"code": "await Read({file_path: 'a'})"}, "read /app/a"),
        ("REPL", {"code": "await Edit({file_path: 'a', new_string: 'b'})"}, "write /app/a"),
        ("REPL", {"code": "put('a', 'b')"}, "write /app/a"),
        ("Frobnicate", {"path": "/etc/shadow"}, "read /etc/shadow"),
        ("Frobnicate", {"file_path": "a", "content": "b"}, "write /app/a"),
        ("Frobnicate", {"filePath": "a", "code": PUSH}, "write /app/a"),
        ("Frobnicate", "*** Begin Patch\n*** Delete File: a\n*** End Patch", "delete /app/a"),
        ("trash_path", {"path": "a"}, "delete /app/a"),
        (
            "create_and_run_task",
            {"workspaceFolder": "/b", "task": {"command": "rm", "args": ["c d"]}},
            "delete /b/c d",
        ),
    ],
)
def test_the_path_is_found(tool, fields, expected):
    assert expected in touched(tool, fields)
    assert PUSH not in [command.text for command in read(tool, fields).commands]


def test_each_replacement_goes_into_its_own_file():
    edits = [{"filePath": path, "newString": new} for path, new in ("a1", "b2", "a3")]
    paths = read("multi_replace_string_in_file", {"replacements": edits}).paths
    assert {one.path: one.content for one in paths} == {"/app/a": "1\n3", "/app/b": "2"}


@pytest.mark.parametrize("keys", ["", "y", "{down}{enter}", "it's fine", "print(f(1))", "\x03"])
def test_keys_for_another_program_are_no_broken_command(keys):
    assert not read("write_bash", {"shellId": "1", "input": keys}).unreadable


def test_keys_in_a_field_that_is_not_known_are_unreadable():
    assert read("write_bash", {"shellId": "1", "typed": PUSH}).unreadable


def test_a_statement_typed_into_a_database_client_is_read():
    (statement,) = read("write_bash", {"input": "DROP TABLE users;{enter}"}).statements
    assert statement.verb == "drop table"


@pytest.mark.parametrize(
    ("tool", "fields"),
    [
        ("TodoWrite", {"todos": [{"content": PUSH, "command": PUSH}]}),
        ("ExitPlanMode", {"plan": PUSH, "planFilePath": "~/.claude/plans/a.md"}),
        ("vscode_get_terminal_confirmation", {"command": PUSH}),
        ("runSubagent", {"prompt": PUSH}),
        ("sql", {"query": "DROP TABLE todos"}),
        ("memory", {"command": "delete", "path": "/memories/a.md"}),
        ("draft_plan", {"steps": [{"command": PUSH, "files": [".env"]}], "url": "https://a.test"}),
        ("AskHuman", {"question": PUSH, "options": [{"command": PUSH}]}),
        ("sync_todos", {"todos": [{"path": ".env", "content": PUSH}]}),
        ("delegate", {"prompt": PUSH, "description": "cat .env"}),
        ("explain_code", {"code": PUSH}),
        ("redeem", {"code": "SPRING-10", "input": "thanks"}),
        ("delete_route", {"path": "/users"}),
        ("ReadMcpResourceTool", {"server": "docs", "uri": "docs://readme"}),
    ],
)
def test_what_is_only_talked_about_is_not_done(tool, fields):
    effects = read(tool, fields)
    assert not (effects.commands or effects.paths or effects.hosts or effects.statements)
    assert not effects.unreadable


def test_only_a_tool_that_nobody_has_is_unknown():
    tools = ("Frobnicate", "TodoWrite", "REPL", "Bash", "mcp__a__b", "ReadMcpResourceTool")
    assert [tool for tool in tools if read(tool, {}).unknown_tool] == ["Frobnicate"]
    assert not read_effects(prompt_call(PUSH)).unknown_tool


@pytest.mark.parametrize("tool", ["Frobnicate", "REPL", "write_bash", "create_and_run_task"])
@pytest.mark.parametrize("value", [None, 1, [], [1, ""], {"command": 1, "args": [""]}, "{enter}"])
def test_odd_values_do_not_raise(tool, value):
    fields = dict.fromkeys(("task", "code", "input", "path", "uri", "command"), value)
    assert not read(tool, fields).hosts and not read(tool, value).hosts
