"""Whether a call may leave uncommitted changes behind."""

from policies.engine.effects import Access, Command, Effects, How

_LOOKING = frozenset(
    [
        "cd",
        "pushd",
        "popd",
        "pwd",
        "ls",
        "cat",
        "head",
        "tail",
        "wc",
        "grep",
        "rg",
        "echo",
        "printf",
        "true",
        ":",
        "test",
        "[",
        "sleep",
        "date",
    ]
)
_GIT_LOOKING = frozenset(
    [
        "status",
        "log",
        "diff",
        "show",
        "blame",
        "grep",
        "ls-files",
        "ls-remote",
        "rev-parse",
        "rev-list",
        "describe",
        "reflog",
        "branch",
        "tag",
        "remote",
        "fetch",
        "push",
        "commit",
        "add",
        "config",
    ]
)


def leaves_files(command: Command) -> bool:
    if command.program != "git":
        return command.program in _LOOKING or command.wrapper
    verb = command.args[0] if command.args else "status"
    if verb in ("checkout", "switch"):
        return "-b" in command.flags or "--create" in command.flags
    return verb in _GIT_LOOKING or (verb == "reset" and "--hard" in command.flags)


def writes_files(effects: Effects) -> bool:
    return bool(effects.unreadable) or any(
        effect.access is not Access.READ and effect.how is not How.FOLDER
        for effect in effects.paths
    )


def may_edit(effects: Effects) -> bool:
    return writes_files(effects) or not all(map(leaves_files, effects.commands))
