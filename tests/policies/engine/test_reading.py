import json
from pathlib import Path

import pytest

from policies.engine.calls import Call
from policies.engine.effects import ToolKind, Trouble
from policies.engine.reading import read_effects
from policies.engine.tools import kind_of

PAYLOADS = Path(__file__).parents[2] / "data" / "payloads"
PATCH = """*** Begin Patch
*** Add File: new.py
+one
+two
*** Update File: old.py
@@
-before
+after
*** Update File: here.py
*** Move to: /etc/there.py
*** Delete File: gone.py
*** End Patch"""


def read(tool, value, cwd="/app", **more):
    return read_effects(Call(tool, value, cwd, **more))


def paths(effects):
    return [(path.access, path.how, path.path, path.content) for path in effects.paths]


def troubles(effects):
    return [part.trouble for part in effects.unreadable]


def test_every_recorded_call_is_read():
    kinds = set()
    for file in PAYLOADS.glob("*/*.json"):
        body = json.loads(file.read_text())
        tool = body.get("tool_name") or body.get("toolName")
        if not tool or body.get("toolInputTruncated"):
            continue
        value = body.get("tool_input") or body.get("toolArgs") or body.get("toolInput")
        effects = read(tool, value, client=file.parent.name)
        kinds.add(effects.kind)
        assert not effects.unreadable, file
        if effects.kind is ToolKind.SHELL:
            assert effects.commands, file
        if effects.kind is ToolKind.FETCH:
            assert effects.hosts or effects.searches, file
    assert kinds >= set(ToolKind) - {ToolKind.DELETE, ToolKind.OTHER}


@pytest.mark.parametrize(
    ("tool", "kind"),
    [
        ("GrokBuild:write_file", ToolKind.WRITE),
        ("MultiEdit", ToolKind.EDIT),
        ("MONITOR", ToolKind.SHELL),
        ("mcp__files__read", ToolKind.MCP),
        ("TodoWrite", ToolKind.OTHER),
    ],
)
def test_kind_of(tool, kind):
    assert kind_of(tool) is kind


@pytest.mark.parametrize(
    ("tool", "value", "expected"),
    [
        ("GrokBuild:write_file", {"path": "a", "content": "x"}, ("write", "plain", "/app/a", "x")),
        ("create", '{"path": "a", "file_text": "x"}', ("write", "plain", "/app/a", "x")),
        ("edit", {"filePath": "a", "newString": "x"}, ("write", "in-place", "/app/a", "x")),
        ("Edit", {"file_path": "a", "old_string": ""}, ("write", "plain", "/app/a", "")),
        (
            "MultiEdit",
            {"file_path": "a", "edits": [{"new_string": "x"}, 3, {"new_string": "y"}]},
            ("write", "in-place", "/app/a", "x\ny"),
        ),
        ("read_file", {"target_file": "../a"}, ("read", "plain", "/a", "")),
        ("WebFetch", {"url": "file:///etc/a%20b"}, ("read", "plain", "/etc/a b", "")),
        ("bash", {"command": "rm a", "workdir": "/srv"}, ("delete", "plain", "/srv/a", "")),
        ("shell", {"command": ["sh", "-c", "rm a"]}, ("delete", "plain", "/app/a", "")),
        ("mcp__files__read_file", {"path": "a"}, ("read", "plain", "/app/a", "")),
    ],
)
def test_file_effects(tool, value, expected):
    assert paths(read(tool, value)) == [expected]


@pytest.mark.parametrize(
    ("tool", "value"),
    [
        ("apply_patch", {"command": PATCH}),
        ("Edit", PATCH),
        ("Bash", {"command": f"apply_patch <<'END'\n{PATCH}\nEND"}),
    ],
)
def test_each_file_of_a_patch_is_an_effect(tool, value):
    assert paths(read(tool, value)) == [
        ("write", "plain", "/app/new.py", "one\ntwo"),
        ("write", "in-place", "/app/old.py", "after"),
        ("delete", "move", "/app/here.py", ""),
        ("write", "move", "/etc/there.py", ""),
        ("delete", "plain", "/app/gone.py", ""),
    ]


def test_a_search_reads_what_its_glob_names_and_a_listing_reads_nothing():
    effects = read("Grep", {"pattern": "KEY", "glob": "*.{ts,env}"})
    assert [path.path for path in effects.paths] == ["/app", "/app/*.ts", "/app/*.env"]
    assert effects.searches == ["KEY"]
    assert not read("Glob", {"pattern": ".env"}).paths


@pytest.mark.parametrize(
    "value",
    [
        {"url": "HTTPS://user@A.test.:8443/x"},
        {"url": "https://a.test\\@b.test/"},
        {"url": "a.test/x", "prompt": "compare with https://b.test"},
        {"prompt": "Summarize https://a.test."},
    ],
)
def test_fetched_host(value):
    assert [host.host for host in read("web_fetch", value).hosts] == ["a.test"]


@pytest.mark.parametrize(
    ("tool", "value", "more"),
    [
        ("mcp__my-db__run_it", {"a": 1}, {}),
        ("my-db__run_it", {"tool_name": "my-db__run_it", "tool_input": {"a": 1}}, {}),
        ("my-db-run_it", {"a": 1}, {"client": "copilot"}),
        ("mcp_my-db_run_it", {"a": 1}, {}),
        ("MCP:run_it", '{"a": 1}', {"mcp": ("my-db", "run_it")}),
    ],
)
def test_mcp(tool, value, more):
    effects = read(tool, value, **more)
    assert (effects.mcp, effects.arguments) == (("my-db", "run_it"), {"a": 1})


@pytest.mark.parametrize(
    ("tool", "command"),
    [
        ("Shell", "Remove-Item -Recurse D:\\data"),
        ("run_shell_command", "rd /s /q D:\\data"),
        ("Shell", "X=/d/data; rm -r $X"),
        ("Bash", "rm -r /d/data"),
    ],
)
def test_the_shell_on_windows_is_the_one_that_the_command_is_written_for(tool, command):
    (path,) = read(tool, {"command": command}, "C:\\app").paths
    assert (path.path, path.recursive) == ("d:/data", True)


def test_a_write_cut_anywhere_has_its_whole_path_or_is_unreadable():
    text = json.dumps({"n": [1, {"a": None}], "file_path": "/etc/a", "content": 'é"\\\n' * 3})
    known = text.index('/a"') + 3
    for end in range(len(text)):
        effects = read("write", text[:end] + " [truncated]", truncated=True)
        assert [path.path for path in effects.paths] == ["/etc/a"] * (end >= known)
        assert troubles(effects) == [Trouble.CUT_SHORT] * (end < known)


@pytest.mark.parametrize(
    ("tool", "value"),
    [("monitor", {"command": "rm a; echo long"}), ("apply_patch", {"patch": PATCH})],
)
def test_a_cut_command_or_patch_is_read_as_far_as_it_goes(tool, value):
    effects = read(tool, json.dumps(value)[:-4] + " [truncated]", truncated=True)
    assert effects.paths
    assert troubles(effects) == [Trouble.CUT_SHORT]


@pytest.mark.parametrize("tool", ["Bash", "Write", "Edit", "Read", "apply_patch", "Delete"])
@pytest.mark.parametrize(
    "value", [None, 3, [1], {}, {"command": 3, "file_path": {}}, '{"a":' * 5000], ids=range(6)
)
def test_input_of_the_wrong_type_is_unreadable(tool, value):
    assert troubles(read(tool, value)) == [Trouble.CUT_SHORT]


def test_a_large_file_is_not_copied():
    content = "x" * (32 << 20)
    assert read("Write", {"file_path": "a", "content": content}).paths[0].content is content


@pytest.mark.parametrize(
    "command",
    [
        "pip install -i https://example.com/simple a",
        "python -m pip install git+https://example.com/a.git",
        "npm install --registry=https://example.com a",
        "curl -x example.com:3128 http://localhost/",
    ],
)
def test_a_registry_or_a_proxy_is_a_host_reached(command):
    effects = read_effects(Call("Bash", {"command": command}, "/repo"))
    assert "example.com" in [effect.host for effect in effects.hosts]
