"""Tells output that is only passed on from output that the agent is shown."""

import re

from policies.engine.effects import Access, Command, How
from policies.engine.programs import knows_flags
from policies.engine.programs.ledger import Ledger

#: Programs that take their input and show none of it.
_SINKS = {"wc", "pbcopy", "wl-copy", "clip", "sha256sum", "shasum", "md5sum"}
#: The same, for programs that need a flag or a subcommand to do so.
_CONSUMERS = {"docker", "podman", "helm", "oras", "crane", "skopeo", "gh", "glab", "kubectl", "oc"}
_CONSUMERS |= {"wrangler", "vercel", "fly", "flyctl", "gcloud", "vault", "ssh-add"}
_MAY_HIDE = _SINKS | _CONSUMERS | {"jq", "yq", "openssl"}
_CONSUMING = re.compile(
    r" (?:--password-stdin|--with-token|--stdin|--data-file[= ]-|secrets? (?:set|put|import)"
    r"|env add|login -|(?:apply|create|replace) .{0,200}-f -)(?: |\Z)|\Assh-add -\Z"
)
_SHOWS = re.compile(r" (?:-o|--output|--dry-run)")
#: Programs that pick a value out of a file.
_PICKERS = {"grep", "rg", "sed", "awk", "jq", "yq"}
_FILTERS = _PICKERS | {"cat", "tee", "head", "tail", "cut", "tr", "sort", "base64"}
TERMINAL = frozenset(("/dev/stderr", "/dev/tty", "/dev/fd/2"))
#: A filter that leaves only the names or the number of the values.
_NAMES_ONLY = re.compile(
    r"(?:\.[\w.\[\]]* ?\| ?)*"
    r"(?:keys(?:_unsorted)?(?: ?\| ?\.)?(?:\[\])?|length|map_values\(length\))"
    r"|(?:\.items\[\])?\.metadata\.name"
)
#: Known programs that sign in with an argument, test it or hand it on. Others show or store it.
_USERS = {
    "psql",
    "pg_restore",
    "mysql",
    "mariadb",
    "mongosh",
    "redis-cli",
    "curl",
    "wget",
    "docker",
}
_USERS |= {"npm", "npx", "pnpm", "yarn", "uv", "python", "python3", "node", "prisma", "vercel"}
_USERS |= {"export", "local", "env", "test", "[", "[[", "echo", "printf"}
_MESSAGE = re.compile(r" --(?:message|body|text|title|comment)\b")
#: Ways to the screen that go round a capture.
_ESCAPES = re.compile(
    r"\b(?:set|bash|sh) -[a-z]{0,5}x|\bxtrace\b|/dev/(?:stderr|tty)"
    r"|\b(?:grep|rg|sed|awk|jq|yq) [^;&)\n]{0,200}>&2|\bsed [^;&|\n]{0,200}\bw \S"
    r"|\b(?:print|console\.log)\((?:os\.environ|os\.getenv|process\.env)"
)


def mark_captured(commands: list[Command]) -> None:
    shown = False
    for command in reversed(commands):
        shown = shown or command.to_terminal or _tees_to_terminal(command)
        command.captured |= not shown
        # What a filter shows is the output of the command before it.
        shown = shown and command.program in _FILTERS


def mark_shown(commands: list[Command]) -> None:
    for command in commands:
        command.to_terminal = True


def _tees_to_terminal(command: Command) -> bool:
    return command.program == "tee" and not TERMINAL.isdisjoint(command.args)


def mark_consumed(commands: list[Command], first: int) -> None:
    """Marks a pipeline, from its `first` command on, if its latest stage hides its input."""
    if len(commands) - first < 2:
        return
    last = commands[-1]
    if last.program in _MAY_HIDE and _hides_input(last):
        stages = commands[first:-1]
        if not any(stage.program == "tee" for stage in stages):
            mark_captured(stages)


def _hides_input(command: Command) -> bool:
    if command.program in ("jq", "yq"):
        return len(command.args) == 1 and bool(_NAMES_ONLY.fullmatch(command.args[0]))
    if command.program == "openssl":
        return command.words[1:2] == ("x509",) and "-noout" in command.words
    return command.program in _SINKS or bool(
        _CONSUMING.search(command.text) and not _SHOWS.search(command.text)
    )


def _only_uses_arguments(command: Command) -> bool:
    if command.wrapper or (command.program in _CONSUMERS and _hides_input(command)):
        return True
    uses = command.program in _USERS or not knows_flags(command.program)
    return uses and not _MESSAGE.search(command.text)


def settle_captured_reads(ledger: Ledger, script: str, output: str) -> None:
    """A value that is picked from a file and never comes out again was copied, and not shown."""
    picked = [
        effect
        for effect in ledger.effects.paths
        if (command := effect.command)
        and command.captured
        and command.program in _PICKERS
        and effect.access is Access.READ
        and effect.how is How.PLAIN
    ]
    if picked and not _ESCAPES.search(script):
        output += "".join(
            word
            for command in ledger.effects.commands
            if not _only_uses_arguments(command)
            for word in command.words
        )
        shown = ledger.listed.union(ledger.files_in(output + "".join(ledger.files.values())))
        for effect in picked:
            if effect.path not in shown:
                effect.how = How.COPY
