"""Keyed hashes of what a call would run, to which approvals and exact exceptions are bound."""

from uuid import UUID

import msgspec

from approvals.clients.events import Event
from audit.redaction.redactor import fingerprint
from policies.engine.checkouts import standing
from policies.engine.effects import Command, Effects, Target, ToolKind
from policies.engine.links import follow
from policies.engine.programs.tasks import is_task_file
from policies.engine.tools import INCIDENTAL_FIELDS
from policies.engine.verdicts import Verdict


def keyed(org_id: UUID, *parts: object) -> str:
    return fingerprint(str(org_id), msgspec.json.encode(parts, order="sorted"))


def call_keys(org_id: UUID, event: Event, verdict: Verdict) -> list[str]:
    """The call's key, and then any that it had before the session read the scripts that it runs.

    Input that the client cut short could be the start of anything, so it has none.
    """
    if event.truncated:
        return []
    effects = verdict.effects
    files = {path: effects.history.files[path] for path in effects.recalled}
    # Of a task file, only the tasks that are run count.
    scripts = {path: known.text for path, known in files.items() if not is_task_file(path)}
    call = keyed(org_id, event.tool, event.mcp, _what_runs(event, effects), effects.place.cwd)
    keys = [keyed(org_id, call, _as_read(verdict, in_files=True), scripts)]
    if files and not any(known.written for known in files.values()):
        keys.append(keyed(org_id, call, _as_read(verdict, in_files=False), {}))
    return keys


def _what_runs(event: Event, effects: Effects) -> object:
    """The input, less what the model rewords. Any field of an unknown tool may matter."""
    fields = effects.arguments
    if effects.kind in (ToolKind.MCP, ToolKind.OTHER) or not fields:
        return event.input
    # Beside an address, a fetch's prompt only says what to look for in the page.
    unbound = {"prompt"} if effects.kind is ToolKind.FETCH and fields.get("url") else set()
    unbound |= INCIDENTAL_FIELDS
    return {
        name: value
        for name, value in fields.items()
        if name not in unbound and value is not None and value is not False
    }


def _as_read(verdict: Verdict, in_files: bool) -> object:
    """What the session's variables, links, tasks, branch and contexts make of the input."""

    def counts(command: Command | None) -> bool:
        return in_files or not (command and command.origin)

    effects, history = verdict.effects, verdict.effects.history
    commands = list(filter(counts, effects.commands))
    folders = {command.cwd for command in commands if _works_on_the_branch(command)}
    return [
        [command.words for command in commands],
        {folder: standing(history, folder).branch for folder in folders},
        {follow(history.links, one.path) for one in effects.paths if counts(one.command)},
        {
            action.sign
            for action in verdict.actions
            if action.target is Target.PRODUCTION and counts(action.command)
        },
    ]


def _works_on_the_branch(command: Command) -> bool:
    names_another = command.args[:1] == ("push",) and command.args[2:] not in ((), ("HEAD",))
    return command.program == "git" and not names_another
