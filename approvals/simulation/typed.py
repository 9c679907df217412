"""Reads a scenario as people give it: on the page, by API or on the command line."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from django.core.exceptions import ValidationError

from approvals.clients import CLIENTS
from approvals.clients.events import PRE_TOOL, PROMPT, Malformed
from approvals.decision.machine import read_context
from approvals.decision.parsing import decode, read_event
from audit.redaction.redactor import Redactor
from policies.engine.calls import TOKEN_TOTALS, Asker, Call, prompt_call
from policies.engine.history import CONTEXT_KEYS, Context
from policies.engine.paths import is_relative
from policies.engine.rules.examples import folders
from policies.engine.rules.problems import suggestion
from policies.scenarios.scenario import Scenario, said_in, steps_from, steps_in, time_in

TEXT_LIMIT = 200_000
#: Each shell's tool, and the project that a command runs in unless it is told another.
SHELLS = {
    "bash": ("Bash", "/home/dev/project"),
    "powershell": ("PowerShell", "C:\\Users\\dev\\project"),
}
# `{ ls; }` is a command.
_JSON_OBJECT = re.compile(r'[\ufeff\s]*\{\s*(?:"[^"]*"\s*:|\}\s*$)')
_IGNORED = re.compile(r"Hookgate-Context's (\w+)(?: w(?:as|ere) ignored| were not all kept)")


def call_in(
    text: str, shell: str = "bash", cwd: str = "", client: str = "claude", workspace: str = ""
) -> Call:
    """From a command, a hook's body, an object of `tool` and `input`, or one of `prompt`."""
    tool, usual = SHELLS[shell]
    if workspace and is_relative(workspace):
        raise ValidationError({"workspace": f"Give the project's whole path, such as {usual}."})
    cwd, workspace = folders(cwd, workspace, usual)
    if not _JSON_OBJECT.match(text):
        command = text.lstrip("\ufeff").replace("\r\n", "\n")
        return Call(tool, {"command": command}, cwd, workspace, client)
    try:
        bare = decode(text.encode())
        if bare.keys() == {"tool", "input"} and bare["tool"] and isinstance(bare["tool"], str):
            return Call(bare["tool"], bare["input"], cwd, workspace, client)
        if bare.keys() == {"prompt"} and isinstance(bare["prompt"], str):
            return prompt_call(bare["prompt"], cwd, workspace, client)
        event, reader = read_event(CLIENTS[client], text.encode())
    except Malformed as why:
        problem = f"This cannot be read as a hook body from {client}: {why}."
        raise ValidationError({"text": f"{problem} Did another agent send it?"}) from None
    said = said_in(event.details)
    if event.name == PROMPT and isinstance(prompt := event.details.get("prompt"), str):
        call = prompt_call(prompt, event.cwd or cwd, event.workspace or workspace, reader.name)
        return replace(call, asker=Asker(**said))
    if event.name != PRE_TOOL:
        problem = "Rules judge a call before its tool runs. Paste a pre-tool event, or a prompt's."
        raise ValidationError({"text": problem})
    return Call(
        *(event.tool, event.input, event.cwd or cwd, event.workspace or workspace),
        *(reader.name, event.mcp, event.truncated),
        asker=Asker(**said),
    )


def scenario_in(given: Mapping[str, Any]) -> Scenario:
    """From the playground's fields. An error names the field that it is about."""
    names = ("text", "shell", "cwd", "client", "workspace")
    return around(call_in(**{name: given[name] for name in names if name in given}), given)


def around(call: Call, given: Mapping[str, Any]) -> Scenario:
    """The call with its session and its asker, which are given under the names that tests use."""
    project, rows = call.workspace or call.cwd, given.get("before") or ()
    shell = "powershell" if call.tool.lower() == "powershell" else given.get("shell", "bash")
    read = steps_in if isinstance(rows, str) else steps_from
    with _about("before"):
        before = read(rows, project, SHELLS[shell][0])  # type: ignore[arg-type]
    with _about("context"):
        context = _context(given.get("context") or {})
    with _about("usage"):
        _check_keys(usage := given.get("usage") or {}, TOKEN_TOTALS)
    with _about("now"):
        now = time_in(given.get("now") or "")
    asker = Asker(
        email=given.get("person") or "",
        groups=tuple(given.get("groups") or ()),
        permission_mode=given.get("permission_mode") or call.asker.permission_mode,
        model=given.get("model") or call.asker.model,
        now=now,
    )
    seen, marks = given.get("seen") or (), given.get("marks") or ()
    return Scenario(replace(call, asker=asker), before, context, seen, marks, usage)


def remotes_in(text: str) -> dict[str, str]:
    """One to a line: a name and a URL as `git remote -v` prints them, or origin's URL alone."""
    remotes = {}
    for line in filter(str.strip, text.lstrip("\ufeff").splitlines()):
        words = [word for word in line.split() if word not in ("(fetch)", "(push)")]
        if not 1 <= len(words) <= 2:
            raise ValidationError("Give one remote to a line: its name, a space and its URL.")
        name = words[0].rstrip(":") if len(words) == 2 else "origin"
        if len(words) == 1 and name in remotes:
            raise ValidationError("With several remotes, put each one's name before its URL.")
        remotes[name] = words[-1]
    return remotes


def _context(given: Mapping[str, Any]) -> Context | None:
    """As the gate reads the header, but a fault is refused instead of passed over."""
    _check_keys(given, CONTEXT_KEYS)
    said = {key: value for key, value in given.items() if value not in ("", None, {})}
    context, faults = read_context(said, Redactor(""))
    if faults:
        raise ValidationError([_IGNORED.sub(r"`\1` cannot be used", one) for one in faults])
    return context


def _check_keys(given: Mapping[str, Any], known: tuple[str, ...]) -> None:
    for key in sorted(given.keys() - set(known)):
        raise ValidationError(f"Unknown key {key[:100]!a}.{suggestion(key[:100], known)}")


@contextmanager
def _about(field: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise ValidationError({field: error.messages}) from None
