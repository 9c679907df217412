"""Composer: the scripts of `composer.json`, run by name or on its events."""

import shlex
from collections.abc import Sequence

from policies.engine.programs.budget import STEP
from policies.engine.programs.syntax import Syntax
from policies.engine.programs.tasks.job import Job
from policies.engine.programs.tasks.manifests import Manifest, manifest_for

_SYNTAX = Syntax("-d|--working-dir= --timeout= -h|-l|--list|--help")
_DUMP = ("pre-autoload-dump", "post-autoload-dump")
_EVENTS = {
    **dict.fromkeys(("install", "i"), ("pre-install-cmd", *_DUMP, "post-install-cmd")),
    **dict.fromkeys(
        ("update", "u", "upgrade", "require", "r", "remove", "rm"),
        ("pre-update-cmd", *_DUMP, "post-update-cmd"),
    ),
    **dict.fromkeys(("dump-autoload", "dumpautoload"), _DUMP),
}


def _composer(job: Job) -> None:
    command = job.arguments(_SYNTAX)
    flags, words = command.flags, command.args
    folder = job.resolve("".join(flags.get("--working-dir", ())[-1:]) or ".")
    manifest = manifest_for(job, folder, "composer.json")
    if not (manifest and words) or "--help" in flags:
        return
    scripts = _Scripts(job, manifest)
    if words[0] in _EVENTS:
        for event in () if {"--no-scripts", "--dry-run"} & flags.keys() else _EVENTS[words[0]]:
            scripts.run(event, ())
    elif words := words[words[0] in ("run", "run-script") :]:
        job.found = scripts.run(words[0], words[1:])


class _Scripts:
    def __init__(self, job: Job, manifest: Manifest) -> None:
        self.job, self.manifest = job, manifest
        self.env: dict[str, str] = {}
        self.running: set[str] = set()

    def run(self, name: str, arguments: Sequence[str]) -> bool:
        if name in self.running or name not in self.manifest.scripts:
            return False
        self.running.add(name)
        with self.job.budget:
            for step in self.manifest.scripts[name].rows:
                self.job.budget.spend(STEP + len(step.text))
                self._run_step(step.text, step.line, arguments)
        self.running.remove(name)
        return True

    def _run_step(self, text: str, line: int, arguments: Sequence[str]) -> None:
        job, source = self.job, self.manifest.source
        first, _, rest = text.partition(" ")
        if first == "@putenv":
            self.env.update([rest.partition("=")[::2]])
        elif first[:1] == "@" and first not in ("@php", "@composer"):
            job.whole &= self.run(first[1:], [*rest.split(), *arguments])
        elif "::" in first:  # a static method in PHP
            job.whole &= first.startswith("Composer\\")
        else:
            added = "" if "@no_additional_args" in text else shlex.join(arguments)
            text = f"{text.removeprefix('@').replace('@no_additional_args', '')} {added}".rstrip()
            job.shell(text, source.at(line), job.scope(source.folder, self.env))


RUNNERS = {"composer composer.phar": _composer}
