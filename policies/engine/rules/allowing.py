"""Whether `allow` rules cover a whole call. Doubt means no: the agent's own prompt then decides."""

import re
from collections.abc import Sequence

from policies.engine.calls import Call
from policies.engine.effects import UNKNOWN, Access, Command, Effects, PathEffect, ToolKind
from policies.engine.rules.matching import Clause, Subject, command_of, origin_of

_SYSTEM_FOLDERS = ("", "/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin")
_REDIRECTION = re.compile(r">(?!>? ?(?:&\d|/dev/null)(?:[\s;&|)]|\Z))")
_LOADS = ("source", ".", "eval")
_SINKS = ("/dev/null", "/dev/stdout", "/dev/stderr")


def uncovered(effects: Effects, allowed: Sequence[tuple[Clause, Subject]]) -> Subject | None:
    """The first thing in the call that the allowed subjects leave out."""
    if effects.unreadable:
        return effects.unreadable[0]
    named = {id(subject) for _, subject in allowed}
    whole_call = any(isinstance(subject, Call) for _, subject in allowed)
    runs: set[Command] = set()
    outright: set[Command] = set()
    for clause, subject in allowed:
        command = command_of(subject)
        if command and clause.command_tests and _is_as_written(command, clause):
            runs.add(command)
            if subject is command:
                outright.add(command)
    if whole_call:
        return None
    if effects.kind is ToolKind.OTHER and allowed:
        return allowed[0][
            1
        ]  # Its fields need not show all that it does, so only its name allows it.
    inside = _run_by_files(effects, outright)
    named |= inside
    for command in effects.commands:
        if command not in runs and id(command) not in inside:
            return command
    redirects = _REDIRECTION.search(effects.script) is not None
    caused: list[Subject] = [*effects.paths, *effects.hosts, *effects.statements]
    for effect in caused:
        if id(effect) in named or (isinstance(effect, PathEffect) and effect.path in _SINKS):
            continue
        cause = command_of(effect)
        if cause is None or cause not in outright:
            return effect
        # An allowed command's own writes go with it, but cannot be told from a redirection's.
        if redirects and isinstance(effect, PathEffect) and effect.access is Access.WRITE:
            return effect
    return None


def _run_by_files(effects: Effects, allowed: set[Command]) -> set[int]:
    """What remembered files do. To allow a script is to allow that, whether or not it was read."""
    files = [file for file in effects.scripts if file.remembered and file.command]
    # After `source`, the call's own words can run the file's functions.
    if not files or any(file.command and file.command.program in _LOADS for file in files):
        return set()
    paths, scripts = {file.origin.path for file in files}, {each.words for each in allowed}
    subjects: list[Subject] = [*effects.commands, *effects.paths, *effects.hosts]
    subjects += effects.statements
    found = {id(each) for each in subjects if (at := origin_of(each)) and at.path in paths}
    # The interpreter that a script's first line names.
    for command in (file.command for file in files):
        if command and any(command.words[-len(words) :] == words for words in scripts):
            found.add(id(command))
    return found


def _is_as_written(command: Command, clause: Clause) -> bool:
    """Whether this is surely the program that the rule means, unlike `PATH=. npm` or `/tmp/npm`."""
    if (command.env and not clause.names_env) or UNKNOWN in command.program:
        return False
    first = command.words[0] if command.words else command.program
    folder = first.replace("\\", "/").rpartition("/")[0]
    return folder in _SYSTEM_FOLDERS or first in clause.programs_as_written
