"""Tasks that are written in TOML: those of mise, Poe the Poet, PDM, cargo-make and the like."""

import shlex
import tomllib
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from policies.engine.effects import Origin
from policies.engine.programs.budget import STEP
from policies.engine.programs.syntax import Syntax
from policies.engine.programs.tasks.job import Job, Source

_FLAGS = "-C|--cd|--directory= -j|--jobs= -E|--env= -n|-d|-h|--help|--dry-run"
_SYNTAX = Syntax(_FLAGS, {"r|run": Syntax(flags_end_at=1)}, flags_end_at=1)
_NEEDS = ("depends", "deps", "depends-on", "dependencies", "chain")
_MISE_OWN = ("install", "use", "exec", "x", "ls", "up", "upgrade", "prune", "env", "set", "trust")


def _mise(job: Job) -> None:
    if job.run.args[:1] and job.run.args[0] not in _MISE_OWN:
        _run(job, ("mise.toml", ".mise.toml"), ("tasks",))


def _poe(job: Job) -> None:
    _run(job, ("pyproject.toml",), ("tool", "poe", "tasks"))


def _pdm(job: Job) -> None:
    if "run" in job.run.args[:1]:
        _run(job, ("pyproject.toml",), ("tool", "pdm", "scripts"), hooks=True)


def _after_run(names: Sequence[str], keys: Sequence[str]) -> Callable[[Job], None]:
    return lambda job: _run(job, names, keys) if "run" in job.run.args[:1] else None


def _cargo(job: Job) -> None:
    if job.run.args[:1] == ("make",):
        _run(job, ("Makefile.toml",), ("tasks",))


def _run(job: Job, names: Sequence[str], keys: Sequence[str], hooks: bool = False) -> None:
    command = job.arguments(_SYNTAX)
    words = command.args[command.args[:1] in (("run",), ("make",)) :]
    folder = job.resolve("".join(command.flags.get("--directory", ())[-1:]) or ".")
    if words and "--dry-run" not in command.flags and (source := job.nearest(names, folder)):
        table = _document(job, source.text)
        for key in keys:
            table = _table(table.get(key))
        tasks = _Tasks(job, source, table)
        if hooks:
            tasks.run(f"pre_{words[0]}")
        job.found = tasks.run(words[0], [word for word in words[1:] if word != "--"])
        if hooks:
            tasks.run(f"post_{words[0]}")


def _document(job: Job, text: str) -> dict[str, Any]:
    """A text that was cut short may parse without its last line, or its last table."""
    for part in (text, text.rpartition("\n")[0], text.rpartition("\n[")[0]):
        # The parser's work grows with the square of a dotted key's length.
        job.budget.spend(8 * len(part) + sum(line.count(".") ** 2 for line in part.split("\n")))
        with suppress(ValueError, RecursionError):
            return tomllib.loads(part)
    return {}


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _rows(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


class _Tasks:
    def __init__(self, job: Job, source: Source, table: dict[str, Any]) -> None:
        self.job, self.source, self.table = job, source, table
        self.done: set[str] = set()

    def run(self, name: str, arguments: Sequence[str] = ()) -> bool:
        if name in self.table and name not in self.done:
            self.done.add(name)
            self._run_task(self.table[name], arguments)
        return name in self.table

    def _run_task(self, task: object, arguments: Sequence[str] = ()) -> None:
        job = self.job
        job.budget.spend(STEP)
        fields = task if isinstance(task, dict) else {"composite": task}
        if isinstance(fields.get("command"), str):  # as cargo-make has it
            fields = {**fields, "cmd": [fields["command"], *_rows(fields.get("args"))]}
        if self.source.path.endswith("/Makefile.toml") and "script" in fields:
            fields = {**fields, "shell": fields["script"]}
        env = {name: str(value) for name, value in _table(fields.get("env")).items()}
        folder = job.resolve(str(fields.get("dir") or fields.get("cwd") or "."), self.source.folder)
        job.whole &= not {"script", "call", "file", "expr", "switch"} & fields.keys()
        with job.budget:
            for key in (*_NEEDS, "sequence", "ref", "composite", "run", "cmd", "shell"):
                steps = _rows(fields.get(key))
                if key == "cmd" and steps[1:]:
                    steps = [shlex.join(map(str, steps))]
                for step in steps:
                    if not isinstance(step, str):
                        self._run_task(_table(step))
                    elif not self._is_reference(key, step, task):
                        text = f"{step.rstrip()} {shlex.join(arguments)}".rstrip()
                        job.shell(text, self._origin(step), job.scope(folder, env))

    def _is_reference(self, key: str, step: str, task: object) -> bool:
        """Runs the task that the step names, if it names one."""
        self.job.budget.spend(STEP + len(step))
        name, *arguments = step.split() or [""]
        if key in ("run", "cmd", "shell") or step is task:
            return False
        known = self.run(name, arguments)
        self.job.whole &= known or key == "composite"
        return known or key != "composite"

    def _origin(self, command: str) -> Origin:
        """The parser gives no lines, so the command is looked for."""
        text = self.source.text
        self.job.budget.spend(len(text) // 16)
        start = command.partition("\n")[0]
        return self.source.at(
            text.count("\n", 0, text.find(start)) + 1 if text.count(start) == 1 else 0
        )


RUNNERS = {
    "mise": _mise,
    "poe": _poe,
    "pdm": _pdm,
    "cargo": _cargo,
    "hatch": _after_run(("pyproject.toml",), ("tool", "hatch", "envs", "default", "scripts")),
    "rye": _after_run(("pyproject.toml",), ("tool", "rye", "scripts")),
    "pixi": _after_run(("pixi.toml",), ("tasks",)),
    "pipenv": _after_run(("Pipfile",), ("scripts",)),
}
