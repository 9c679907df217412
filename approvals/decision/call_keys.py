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


def call_key(org_id: UUID, event: Event, verdict: Verdict) -> str:
    """Input that the client cut short could be the start of anything, so its key is empty."""
    if event.truncated:
        return ""
    effects = verdict.effects
    given = event.tool, event.mcp, _what_runs(event, effects), effects.place.cwd
    return keyed(org_id, *given, _as_read(verdict))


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


def _as_read(verdict: Verdict) -> object:
    """What the session's scripts, variables, links, branch and contexts make of the input."""
    effects, history = verdict.effects, verdict.effects.history
    folders = {command.cwd for command in effects.commands if _works_on_the_branch(command)}
    return [
        # Of a task file, only the commands that are run count.
        {path: history.files[path].text for path in effects.recalled if not is_task_file(path)},
        [command.words for command in effects.commands],
        {follow(history.links, effect.path) for effect in effects.paths},
        {folder: standing(history, folder).branch for folder in folders},
        {action.sign for action in verdict.actions if action.target is Target.PRODUCTION},
    ]


def _works_on_the_branch(command: Command) -> bool:
    names_another = command.args[:1] == ("push",) and command.args[2:] not in ((), ("HEAD",))
    return command.program == "git" and not names_another
