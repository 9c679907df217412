"""A made-up session, and how it is read from and written in the form that tests have."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

import yaml
from django.core.exceptions import ValidationError
from django.db.models import QuerySet

from policies.engine.calls import Call, Step
from policies.engine.history import Context
from policies.engine.rules import PolicyError
from policies.engine.rules.document import MAX_DEPTH, Node, read_document
from policies.engine.rules.examples import LONGEST_COMMAND, MAX_STEPS, read_steps
from policies.engine.rules.problems import BadPattern
from policies.engine.rules.times import read_moment
from policies.tenants.groups import groups_among
from policies.tenants.models import Member

#: How long the earlier steps may be together, in characters.
STEPS_LIMIT = 200_000
_SHELL_KEYS = {"Bash": "shell", "PowerShell": "powershell"}
# `[ -f x ]` is a command.
_LIST = re.compile(r"""-(?:\s|$)|\[\s*[{"]|\[\]|before:""")


@dataclass
class Scenario:
    #: It carries the asker. A time of 0 there means the present.
    call: Call
    before: Sequence[Step] = ()
    context: Context | None = None
    #: Paths that were read, marks and token totals, besides what the steps bring.
    seen: Sequence[str] = ()
    marks: Sequence[str] = ()
    usage: Mapping[str, int] = field(default_factory=dict)

    def with_groups(self, members: QuerySet[Member]) -> "Scenario":
        """Unless it names groups, its person has those that they have as one of these members."""
        asker = self.call.asker
        asker = asker._replace(groups=asker.groups or groups_among(members, asker.email))
        return replace(self, call=replace(self.call, asker=asker))

    def as_test(self, expect: str) -> dict[str, Any]:
        call, asker = self.call, self.call.asker
        fields = dict(call.input) if call.prompt else _as_call(call.tool, call.input)
        fields |= {
            "client": call.client if "tool" in fields else "",
            "cwd": call.cwd,
            "workspace": call.workspace if call.workspace != call.cwd else "",
            "before": _as_rows(self.before, call),
            "context": _filled(self.context.as_sent()) if self.context else None,
            "seen": list(self.seen),
            "marks": list(self.marks),
            "usage": dict(self.usage),
            "person": asker.email,
            "groups": list(asker.groups),
            "team": asker.team,
            "permission_mode": asker.permission_mode,
            "model": asker.model,
            "now": asker.now and written_time(asker.now),
        }
        return {key: value for key, value in fields.items() if value or key == "input"} | {
            "expect": expect
        }


def _filled(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value}


def said_in(details: Mapping[str, Any]) -> dict[str, Any]:
    """The model and the permission mode that an event names, as an `Asker` takes them."""
    mode = details.get("permission_mode") or details.get("permissionMode")
    named = {"model": details.get("model"), "permission_mode": mode}
    return {key: name.strip() for key, name in named.items() if name and isinstance(name, str)}


def command_in(tool: str, given: Any) -> str:
    """A shell call's command, or else empty."""
    command = given.get("command") if tool in _SHELL_KEYS and isinstance(given, dict) else ""
    return command if isinstance(command, str) and command.strip() else ""


def _as_call(tool: str, given: Any) -> dict[str, Any]:
    if 0 < len(command := command_in(tool, given)) <= LONGEST_COMMAND:
        return {_SHELL_KEYS[tool]: command}
    return {"tool": tool, "input": given}


def _as_rows(steps: Sequence[Step], call: Call) -> list[Any]:
    """The entries of `before`. A command stands alone if it is in the call's own shell."""
    shell, rows = _SHELL_KEYS.get(call.tool, "shell"), []
    for step in steps:
        cwd = "" if step.cwd == (call.workspace or call.cwd) else step.cwd
        row = _as_call(step.tool, step.input)
        row |= _filled({"output": step.output, "cwd": cwd, "failed": step.failed})
        rows.append(row[shell] if row.keys() == {shell} else row)
    return rows


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.Node:
        return self.represent_scalar("tag:yaml.org,2002:str", text, "|" if "\n" in text else None)


_Dumper.add_representer(str, _Dumper.represent_text)


def written_steps(scenario: Scenario) -> str:
    rows = _as_rows(scenario.before, scenario.call)
    options: dict[str, Any] = {"sort_keys": False, "allow_unicode": True, "width": STEPS_LIMIT}
    return yaml.dump(rows, Dumper=_Dumper, **options) if rows else ""


def written_time(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S} UTC"


def time_in(text: str) -> float:
    try:
        return read_moment(text) if text.strip() else 0
    except BadPattern as error:
        raise ValidationError(str(error)[0].upper() + str(error)[1:]) from None


def steps_in(text: str, project: str, shell: str = "Bash") -> tuple[Step, ...]:
    """From a list in YAML or JSON, as a test's `before` has it, or from one command to a line."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    lines = [line.strip() for line in text.split("\n")]
    lines = [line for line in lines if line and not line.startswith("#")]
    if not (lines and (_LIST.match("\n".join(lines[:2])))):
        return steps_from(lines, project, shell)
    _check_size(text)
    try:
        node = read_document(text)
        if isinstance(node.value, dict):
            node = node.fields(["before"])["before"]
        for row in node.rows():
            row.key = "before"
        return read_steps(node.rows(), project, shell)
    except PolicyError as error:
        problems = [f"Line {one.line}: {one.message}" for one in error.problems]
        raise ValidationError(problems) from None


def steps_from(rows: Sequence[Any], project: str, shell: str = "Bash") -> tuple[Step, ...]:
    """From decoded JSON."""
    if len(rows) > MAX_STEPS:
        raise ValidationError(f"Give {MAX_STEPS} earlier steps at most.")
    steps: tuple[Step, ...] = ()
    for number, row in enumerate(rows, 1):
        with _in_step(number):
            steps += read_steps(_node(row, "before").rows(), project, shell)
    _check_size(json.dumps(rows, ensure_ascii=False))
    return steps


def _check_size(text: str) -> None:
    if len(text) > STEPS_LIMIT:
        raise ValidationError(f"The earlier steps may have {STEPS_LIMIT:,} characters together.")


@contextmanager
def _in_step(number: int) -> Iterator[None]:
    try:
        yield
    except PolicyError as error:
        raise ValidationError([f"Step {number}: {one.message}" for one in error.problems]) from None


def _node(value: Any, key: str, depth: int = 0) -> Node:
    node = Node(1, None, key)
    if depth > MAX_DEPTH:
        raise node.refuse(f"Values are nested more than {MAX_DEPTH} deep.")
    if isinstance(value, dict):
        node.value = {_sound(name): _node(item, name, depth + 1) for name, item in value.items()}
    elif isinstance(value, list):
        node.value = [_node(item, key, depth + 1) for item in value]
    elif isinstance(value, str):
        node.value = _sound(value)
    elif value is not None:
        node.value, node.plain = json.dumps(value), True
    return node


def _sound(text: str) -> str:
    """JSON can hold half a surrogate pair, which cannot be encoded."""
    return text.encode(errors="replace").decode()
