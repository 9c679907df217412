"""Reads the tests in a policy file: a call, what went before it, and who asks."""

import re
from dataclasses import replace

from policies.engine.calls import TOKEN_TOTALS, Asker, Call, Step, prompt_call
from policies.engine.history import CONTEXT_KEYS, Context
from policies.engine.paths import Place, is_relative
from policies.engine.rules.document import Node, at_most, given, rows_of
from policies.engine.rules.model import Example, Profile
from policies.engine.rules.times import read_moment
from policies.engine.verdicts import Outcome

MAX_STEPS = 50
#: When a test runs unless it says, so that its result never depends on the clock: a Wednesday.
USUAL_TIME = "2026-06-10 12:00Z"

ASKER_KEYS = ("person", "groups", "team", "permission_mode", "model", "now")
TEST_KEYS = (
    *("shell", "powershell", "tool", "input", "prompt", "client", "cwd", "workspace"),
    *("seen", "marks", "recent", "profile", "expect", "before", "context", "usage", *ASKER_KEYS),
)
STEP_KEYS = ("shell", "command", "powershell", "tool", "input", "output", "cwd", "failed")
CALL_KEYS = ("shell", "powershell", "tool", "input")
_SHELL_TOOLS = {
    "shell": ("Bash", "/home/dev/project"),
    "powershell": ("PowerShell", "C:\\Users\\dev\\project"),
}
LONGEST_COMMAND = 20_000
_NUMBER = re.compile(r"-?[0-9]{1,18}(\.[0-9]{1,18})?")


def read_examples(node: Node) -> list[Example]:
    fields = given(node.fields(TEST_KEYS, required=("expect",)))
    way = _way(node, fields)
    tool, project = _SHELL_TOOLS.get(way, _SHELL_TOOLS["shell"])
    inputs: list[tuple[int, object]]
    if way == "tool":
        tool = fields["tool"].text()
        inputs = [(row.line, _json(row)) for row in rows_of(fields, "input")] or [(node.line, {})]
    elif way == "prompt":
        inputs = [(row.line, row.text(LONGEST_COMMAND)) for row in fields[way].some()]
    else:
        inputs = [(row.line, {"command": row.text(LONGEST_COMMAND)}) for row in fields[way].some()]
    cwd, workspace = folders(_text(fields, "cwd"), _text(fields, "workspace"), project)
    client, asker = _text(fields, "client") or "generic", _asker(fields)
    recent = fields["recent"].entries() if "recent" in fields else {}
    usage = given(fields["usage"].fields(TOKEN_TOTALS)) if "usage" in fields else {}
    before = read_steps(rows_of(fields, "before"), workspace or cwd, tool)
    return [
        Example(
            line=line,
            call=replace(
                prompt_call(str(value), cwd, workspace, client)
                if way == "prompt"
                else Call(tool, value, cwd, workspace, client),
                asker=asker,
            ),
            expect=fields["expect"].choice([*Outcome, "stop", "mark"]),
            profile=Profile(fields["profile"].choice(list(Profile)))
            if "profile" in fields
            else None,
            seen=tuple(row.text() for row in rows_of(fields, "seen")),
            marks=tuple(row.text() for row in rows_of(fields, "marks")),
            recent={
                kind: tuple(row.whole_number() for row in ages.rows())
                for kind, ages in recent.items()
            },
            before=before,
            context=_context(fields["context"]) if "context" in fields else None,
            usage={name: tokens.whole_number() for name, tokens in usage.items()},
        )
        for line, value in inputs
    ]


def folders(cwd: str, workspace: str, project: str) -> tuple[str, str]:
    """A made-up call's folder and workspace. A relative folder lies in the project."""
    if cwd and is_relative(cwd):
        workspace = workspace or project
        return Place.of(workspace).resolve(cwd), workspace
    return cwd or workspace or project, workspace


def read_call(node: Node) -> Call:
    """A command alone, or a mapping with `shell`, `powershell`, or `tool` and `input`."""
    fields = node.fields(CALL_KEYS) if isinstance(node.value, dict) else {"shell": node}
    return _call(node, fields)


def _call(node: Node, fields: dict[str, Node]) -> Call:
    way = _way(node, fields)
    tool, cwd = _SHELL_TOOLS.get(way, _SHELL_TOOLS["shell"])
    if way == "tool":
        return Call(fields[way].text(), _json(fields["input"]) if "input" in fields else {}, cwd)
    return Call(tool, {"command": fields[way].text(LONGEST_COMMAND)}, cwd)


def _way(node: Node, fields: dict[str, Node]) -> str:
    """The key under which a test gives its call."""
    ways = [key for key in ("shell", "powershell", "prompt", "tool") if key in fields]
    if len(ways) != 1 or ("input" in fields and ways != ["tool"]):
        raise node.refuse(
            "A test takes one of `shell`, `powershell`, `prompt`, or `tool` with `input`."
        )
    return ways[0]


def read_steps(rows: list[Node], project: str, tool: str) -> tuple[Step, ...]:
    """A command alone is in the shell of `tool`, the call that the steps lead up to."""
    shell = "powershell" if tool == "PowerShell" else "shell"
    return tuple(_step(row, project, shell) for row in at_most(rows, MAX_STEPS))


def _step(node: Node, project: str, shell: str) -> Step:
    fields = given(node.fields(STEP_KEYS)) if isinstance(node.value, dict) else {shell: node}
    if len(fields.keys() & {"shell", "command", "powershell", "tool"}) != 1:
        raise node.refuse("A step takes one of `shell`, `powershell`, or `tool` with `input`.")
    if "command" in fields:
        fields["shell"] = fields.pop("command")
    call = _call(node, fields)
    output = fields["output"].value if "output" in fields else ""
    if not isinstance(output, str):
        raise fields["output"].refuse("`output` needs some text. Put it in quotes.")
    cwd = folders(_text(fields, "cwd"), project, project)[0]
    return Step(
        call.tool, call.input, output, cwd, "failed" in fields and fields["failed"].boolean()
    )


def _context(node: Node) -> Context:
    fields = given(node.fields(CONTEXT_KEYS))
    remotes = fields.pop("remotes").entries() if "remotes" in fields else {}
    return Context(
        remotes={name: url.text() for name, url in remotes.items()},
        cleared=(),
        **{key: value.text() for key, value in fields.items()},
    )


def _asker(fields: dict[str, Node]) -> Asker:
    return Asker(
        email=_text(fields, "person"),
        groups=tuple(row.text() for row in rows_of(fields, "groups")),
        team=_text(fields, "team"),
        permission_mode=_text(fields, "permission_mode"),
        model=_text(fields, "model"),
        now=fields["now"].compiled(read_moment) if "now" in fields else read_moment(USUAL_TIME),
    )


def _text(fields: dict[str, Node], key: str) -> str:
    return fields[key].text() if key in fields else ""


def scalar(text: str) -> object:
    if number := _NUMBER.fullmatch(text):
        return float(text) if number[1] else int(text)
    return {"true": True, "false": False}.get(text.lower(), text)


def _json(node: Node) -> object:
    if isinstance(node.value, dict):
        return {key: _json(item) for key, item in node.value.items()}
    if isinstance(node.value, list):
        return [_json(item) for item in node.value]
    return scalar(node.value) if node.plain and node.value else node.value
