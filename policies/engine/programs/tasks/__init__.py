"""Task runners: when the text of a task file is known, running a task runs its commands."""

from collections.abc import Callable

from policies.engine.programs.run import Run
from policies.engine.programs.tasks import (
    blocks,
    compose,
    composer,
    go,
    just,
    make,
    named_steps,
    node,
    python_tasks,
    suites,
    taskfile,
    toml_tasks,
)
from policies.engine.programs.tasks.job import Job

RUNNERS: dict[str, Callable[[Job], None]] = {
    name: runner
    for table in (
        blocks,
        compose,
        composer,
        go,
        just,
        make,
        named_steps,
        node,
        python_tasks,
        suites,
        taskfile,
        toml_tasks,
    )
    for names, runner in table.RUNNERS.items()
    for name in names.split()
}
#: In lower case. `package.json` and the like hold much else; only their tasks are read.
_NAMES = frozenset(
    {
        *("makefile", "gnumakefile", "justfile", ".justfile"),
        *("package.json", "composer.json", "deno.json", "deno.jsonc", "project.json"),
        *("mise.toml", ".mise.toml", "pyproject.toml", "pixi.toml", "pipfile"),
        *("rakefile", "fastfile", "build.gradle", "build.gradle.kts", "tox.ini"),
        *compose.FILES,
        *named_steps.FILES,
    }
)


def is_task_file(path: str) -> bool:
    """Whether a task runner reads commands from a file of this name."""
    name = path.replace("\\", "/").rpartition("/")[2].lower()
    return (
        name in _NAMES
        or name.startswith("makefile.")
        or name.endswith((".mk", ".make", ".just", ".rake", ".csproj"))
        or (name.startswith("taskfile") and name.endswith((".yml", ".yaml")))
    )


def follow(run: Run, program: str) -> str | None:
    """Runs the known tasks that the command names. Gives the output if that is all it does."""
    ledger = run.ledger
    if ledger.files or ledger.history.files or "pkg" in run.args[:2] or "-" in run.words[:4]:
        return Job(run).follow(RUNNERS[program])
    return None
