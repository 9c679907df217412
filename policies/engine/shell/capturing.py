"""Tells output that is only passed on from output that the agent is shown."""

import re

from policies.engine.effects import Access, Command, How
from policies.engine.programs.ledger import Ledger

#: Programs that take their input and show none of it.
_SINKS = {"wc", "pbcopy", "wl-copy", "clip", "sha256sum", "shasum", "md5sum"}
#: The same, for programs that need a flag or a subcommand to do so.
_CONSUMERS = {"docker", "podman", "helm", "oras", "crane", "skopeo", "gh", "glab", "kubectl", "oc"}
_CONSUMERS |= {"wrangler", "vercel", "fly", "flyctl", "gcloud", "vault", "ssh-add"}
_CONSUMING = re.compile(
    r" (?:--password-stdin|--with-token|--stdin|--data-file[= ]-|secrets? (?:set|put|import)"
    r"|env add|login -|(?:apply|create|replace) .{0,200}-f -)(?: |\Z)|\Assh-add -\Z"
)
_SHOWS = re.compile(r" (?:-o|--output|--dry-run)")
#: Programs that pick a value out of a file.
_PICKERS = {"grep", "rg", "sed", "awk", "jq", "yq"}


def mark_captured(commands: list[Command]) -> None:
    for command in commands:
        command.captured = True


def mark_consumed(commands: list[Command], first: int) -> None:
    """Marks a pipeline, from its `first` command on, if its last stage shows none of its input."""
    if len(commands) - first < 2:
        return
    last = commands[-1]
    if last.program in _SINKS or (
        last.program in _CONSUMERS and _CONSUMING.search(last.text) and not _SHOWS.search(last.text)
    ):
        stages = commands[first:-1]
        if not any(stage.program == "tee" for stage in stages):
            mark_captured(stages)


def settle_captured_reads(ledger: Ledger, output: str) -> None:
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
    if picked:
        shown = ledger.listed.union(ledger.files_in(output + "".join(ledger.files.values())))
        for effect in picked:
            if effect.path not in shown:
                effect.how = How.COPY
