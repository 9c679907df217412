"""The aliases that calls give to a tool's subcommands, as with `gh alias set`."""

from policies.engine.learning.lesson import Lesson


def learn(lesson: Lesson) -> None:
    for command in lesson.effects.commands[:100] if not lesson.failed else ():
        if command.program not in ("gh", "glab") or command.remote:
            continue
        match command.args:
            case ("alias", "set", name, text) if lesson.may_keep(text):
                in_shell = "--shell" in command.flags or "-s" in command.flags
                lesson.put("git_aliases", f"{command.program} {name}", "!" * in_shell + text)
            case ("alias", "delete", name):
                lesson.history.git_aliases.pop(f"{command.program} {name}", None)
