"""The aliases that calls give to the shell, or to a tool's subcommands as with `gh alias set`."""

from policies.engine.effects import Command
from policies.engine.learning.lesson import Lesson
from policies.engine.programs.builtins import ALIAS


def learn(lesson: Lesson) -> None:
    for command in lesson.effects.commands[:100] if not lesson.failed else ():
        if command.program in ("alias", "unalias") and not (command.remote or command.origin):
            _note_shell_aliases(lesson, command)
        if command.program not in ("gh", "glab") or command.remote:
            continue
        match command.args:
            case ("alias", "set", name, text) if lesson.may_keep(text):
                in_shell = "--shell" in command.flags or "-s" in command.flags
                lesson.put("git_aliases", f"{command.program} {name}", "!" * in_shell + text)
            case ("alias", "delete", name):
                lesson.history.git_aliases.pop(f"{command.program} {name}", None)


def _note_shell_aliases(lesson: Lesson, command: Command) -> None:
    for arg in command.args[:20]:
        name, _, text = arg.partition("=")
        if text or command.program == "unalias":
            lesson.history.git_aliases.pop(ALIAS + name, None)
        if text and lesson.may_keep(text):
            lesson.put("git_aliases", ALIAS + name, text)
