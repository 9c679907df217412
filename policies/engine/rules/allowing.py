"""Whether `allow` rules cover a whole call. Doubt means no: the agent's own prompt then decides."""

from collections.abc import Sequence

from policies.engine.calls import Call
from policies.engine.effects import UNKNOWN, Access, Command, Effects, PathEffect
from policies.engine.rules.matching import Clause, Subject, command_of

_SYSTEM_FOLDERS = ("", "/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin")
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
    for command in effects.commands:
        if command not in runs:
            return command
    operands = {command: _operands(command, effects) for command in outright}
    caused: list[Subject] = [*effects.paths, *effects.hosts, *effects.statements]
    for effect in caused:
        if id(effect) in named or (isinstance(effect, PathEffect) and effect.path in _SINKS):
            continue
        cause = command_of(effect)
        if cause is None or cause not in outright:
            return effect
        # A write that the command's own arguments do not name came in by a redirection.
        writes = isinstance(effect, PathEffect) and effect.access is Access.WRITE
        if writes and isinstance(effect, PathEffect) and effect.path not in operands[cause]:
            return effect
    return None


def _is_as_written(command: Command, clause: Clause) -> bool:
    """`PATH=. npm test` and `/tmp/npm test` need not be the npm that the rule meant."""
    if (command.env and not clause.names_env) or UNKNOWN in command.program:
        return False
    first = command.words[0] if command.words else command.program
    folder = first.replace("\\", "/").rpartition("/")[0]
    return folder in _SYSTEM_FOLDERS or first in clause.programs_as_written


def _operands(command: Command, effects: Effects) -> set[str]:
    place = effects.place.at(command.cwd) if command.cwd else effects.place
    words = [*command.args, *(value for values in command.flags.values() for value in values)]
    return {place.resolve(word) for word in words if UNKNOWN not in word}
