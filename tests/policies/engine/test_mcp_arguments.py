import pytest

from policies.engine.calls import Call, SessionView
from policies.engine.reading import read_effects
from policies.engine.rules import Layer, TeamSettings, compile_policy, evaluate, load_policy_set

WORKFLOW = ".github/workflows/ci.yml"


def read(tool, fields):
    return read_effects(Call(f"mcp__{tool}", fields, "/app/web", "/app"))


@pytest.mark.parametrize(
    ("tool", "fields", "command"),
    [
        ("cloud__call", {"cli_command": "aws s3 rb s3://a"}, "aws s3 rb s3://a"),
        ("desk__start_process", {"command": "rm", "args": ["-r", "a b"]}, "rm -r 'a b'"),
        ("desk__go", {"argv": ["git", "push", "-f"]}, "git push -f"),
        ("ci__batch", {"steps": [{"with": {"shellCommand": "git push -f"}}]}, "git push -f"),
        ("ci__batch", {"commands": ["ls", "git push -f"]}, "git push -f"),
        ("k8s__run", {"command": "delete ns shop"}, "kubectl delete ns shop"),
        ("k8s__run", {"command": "helm uninstall a"}, "helm uninstall a"),
        ("k8s__exec_in_pod", {"command": ["rm", "-r", "/data"]}, "rm -r /data"),
        ("tools__git", {"args": ["push", "-f"]}, "git push -f"),
        ("box__run_code", {"language": "python", "code": "import os; os.system('id')"}, "id"),
        ("box__run", {"script": "git push -f"}, "git push -f"),
    ],
)
def test_commands_are_found_by_their_key(tool, fields, command):
    assert read(tool, fields).commands[-1].text == command


def test_a_command_runs_where_the_call_says():
    (command,) = read("ops__exec", {"host": "web1", "cwd": "/srv", "cmd": "ls"}).commands
    assert (command.remote, command.cwd) == ("web1", "/srv")


@pytest.mark.parametrize(
    ("tool", "fields", "verb"),
    [
        ("postgres__query_database", {"query": "DELETE FROM a"}, "delete"),
        ("lake__query", {"query": "drop database a cascade"}, "drop database"),
        ("lake__batch", {"batch": {"statements": ["select 1", "truncate a"]}}, "truncate"),
        ("mysql__run", {"command": "DROP TABLE a"}, "drop table"),
        ("pg__explain_query", {"sql": "delete from a", "analyze": True}, "delete"),
        ("store__eval", {"query": "db.a.drop()"}, "drop"),
        ("redis__execute", {"command": "FLUSHALL"}, "flushall"),
    ],
)
def test_statements_are_found(tool, fields, verb):
    assert read(tool, fields).statements[-1].verb == verb


@pytest.mark.parametrize(
    ("tool", "fields"),
    [
        ("code__create_issue", {"title": "rm -rf /", "body": "git push --force"}),
        ("code__create_issue", {"fields": {"command": "git push --force"}}),
        ("chat__post", {"text": "DROP TABLE users;"}),
        ("postgres__search_docs", {"query": "DROP TABLE users;"}),
        ("wiki__query", {"query": "drop table in postgres safely"}),
        ("wiki__query", {"query": "delete from cart does nothing"}),
        ("pg__explain_query", {"sql": "DELETE FROM a"}),
        ("shell__explain_command", {"command": "rm -rf /"}),
        ("video__create", {"script": "rm the old logo, it's dated"}),
        ("api__request", {"method": "delete", "path": "/files/.env"}),
        ("files__get_file_info", {"path": ".env"}),
    ],
)
def test_prose_does_nothing(tool, fields):
    effects = read(tool, fields)
    assert not (effects.commands or effects.statements or effects.paths or effects.unreadable)


def test_a_move_deletes_its_source_and_writes_its_target():
    paths = read("fs__move_file", {"source": "a.py", "destination": "/etc/b"}).paths
    assert [(p.access, p.path) for p in paths] == [("delete", "/app/web/a.py"), ("write", "/etc/b")]


@pytest.mark.parametrize(
    ("tool", "fields", "stops"),
    [
        ("create_or_update_file", {"path": WORKFLOW, "content": "on: push"}, True),
        ("push_files", {"files": [{"path": "a", "content": ""}, {"path": WORKFLOW}]}, True),
        ("delete_file", {"path": f"/{WORKFLOW}"}, True),
        ("commit", {"actions": [{"action": "delete", "filePath": WORKFLOW}]}, True),
        ("get_file_contents", {"path": WORKFLOW}, False),
        ("create_review_comment", {"path": WORKFLOW, "body": "Why?"}, False),
        ("push_files", {"files": [{"path": "a.md", "content": WORKFLOW}]}, False),
    ],
)
def test_one_path_rule_covers_a_code_hosts_tools(tool, fields, stops):
    rules = "[{id: ci, effect: deny, reason: Ask., match: {changes: .github/workflows/**}}]"
    layer = Layer(load_policy_set(f"name: own\nrules: {rules}"))
    policy = compile_policy([], [layer], TeamSettings())
    call = Call(f"mcp__code__{tool}", {"repo": "shop", **fields}, "/app/web", "/app")
    assert evaluate(policy, call, SessionView()).outcome.stops is stops


def test_bulk_and_depth_do_not_hide_a_command():
    deep = {}
    for _ in range(5000):
        deep = {"a": deep}
    fields = {"rows": [{"a": "b"}] * 100_000, "deep": deep, "commands": ["ls"] * 99 + ["id"]}
    assert read("box__run", fields).commands[-1].text == "id"


def test_arguments_are_read_once_however_many_commands_stand_beside_them():
    fields = {"a_cmd": "ls", "b_cmd": "id", "args": ["-l"]}
    assert [command.text for command in read("box__run", fields).commands] == ["ls -l", "id"]
