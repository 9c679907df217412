"""Runners whose files list shell commands under names: in YAML, a Procfile or MSBuild."""

import html
import re
import shlex
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial

from policies.engine.programs.tasks.job import Job, Source

_KEY = re.compile(r"( *)(- +)?([\w.:-]{1,80}):(?: +(.*))?")
_COMMANDS = frozenset(("cmd", "run", "exec", "entry", "script", "command", "shell", "raw"))
_TARGET = re.compile(r'<Target Name="([\w.-]{1,80})"(.*)')
_EXEC = re.compile(r'<Exec\b[^>]{0,300}?Command="([^"]*)"')
#: For each runner: its files, and the subcommand that runs what it names, or else everything.
_YAML = {
    "melos": (("melos.yaml",), "run"),
    "dvc": (("dvc.yaml",), "repro"),
    "pre-commit": ((".pre-commit-config.yaml",), "run"),
    "lefthook": (("lefthook.yml",), "run"),
    "moon": (("moon.yml",), "run"),
}
FILES = frozenset(("procfile", *(name for names, _ in _YAML.values() for name in names)))
PLAYBOOK = re.compile(r"^[- ] hosts: *(\S+)", re.M)


def _steps(job: Job, source: Source, asked: Collection[str]) -> Iterator[tuple[int, str]]:
    """Each command under a key, `id` or `name` that was asked for, with its line."""
    lines = source.text.split("\n")
    inside: int | None = None if asked else -1
    for at, line in enumerate(lines):
        job.budget.spend(10)
        if not (found := _KEY.fullmatch(line[:2000].rstrip())):
            continue
        indent, key, value = len(found[1]), found[3].rpartition(".")[2], found[4] or ""
        if inside is not None and indent <= inside:
            inside = None
        is_named = key in asked
        if inside is None and (is_named or (key in ("id", "name") and value in asked)):
            inside = indent if is_named or found[2] else indent - 1
        if inside is None or not (key in _COMMANDS or is_named):
            continue
        if value[:1] in ("|", ">"):
            below = _indented(lines[at + 1 : at + 100], indent + len(found[2] or ""))
            job.budget.spend(10 * len(below))
            yield at + 2, ("\n" if value[0] == "|" else " ").join(below)
        elif value:
            yield at + 1, value[1:-1] if value[0] in "\"'" and value[0] == value[-1] else value


def _indented(lines: Sequence[str], indent: int) -> list[str]:
    ends = (at for at, line in enumerate(lines) if line[: indent + 1].strip())
    return [line.strip() for line in lines[: next(ends, len(lines))]]


def _run(job: Job, source: Source, steps: Iterator[tuple[int, str]]) -> None:
    job.whole = False
    for line, text in steps:
        job.found = True
        job.shell(text, source.at(line), job.scope(source.folder))


def _yaml(files: Sequence[str], verb: str, job: Job) -> None:
    runs = job.run.args[:1] == (verb,) and not job.run.has("--dry", "--dry-run", "--help")
    if runs and (source := job.nearest(files, job.cwd)):
        _run(job, source, _steps(job, source, job.run.args[1:10]))


def _procfile(job: Job) -> None:
    if job.run.args[:1] == ("start",) and (source := job.source("Procfile")):
        every = re.findall(r"^([\w-]{1,80}):", source.text, re.M)[:20]
        _run(job, source, _steps(job, source, job.run.args[1:10] or every))


def _playbook(job: Job) -> None:
    # Tags and limits leave out steps and hosts, and several plays each have their own.
    if job.run.has(
        "--check", "-C", "--syntax-check", "--list-tasks", "--tags", "-t", "--limit", "-l"
    ):
        return
    for source in filter(None, map(job.source, job.run.args[:5])):
        if len(hosts := PLAYBOOK.findall(source.text)) == 1:
            start = [] if hosts[0] == "localhost" else ["ssh", hosts[0]]
            steps = _steps(job, source, ())
            _run(job, source, ((at, shlex.join([*start, t]) if start else t) for at, t in steps))


def _msbuild(job: Job) -> None:
    if job.run.args[:1] in (("build",), ("msbuild",), ("publish",), ("test",), ("run",)):
        for source in filter(None, map(job.source, job.matching(f"{job.cwd}/*.csproj")[:4])):
            _run(job, source, _targets(job, source))


def _targets(job: Job, source: Source) -> Iterator[tuple[int, str]]:
    runs, given = False, re.split(r"[\s:;]", " ".join(job.run.words[:20]))
    for at, line in enumerate(source.text.split("\n"), 1):
        job.budget.spend(10 + len(line))
        if found := _TARGET.search(line[:2000]):
            runs = found[1] in given or bool(re.search(r'Targets="\w{0,20}Build', found[2]))
        if runs and (found := _EXEC.search(line[:2000])):
            yield at, html.unescape(found[1]).replace("$(", "$(: ")


RUNNERS: dict[str, Callable[[Job], None]] = {
    **{name: partial(_yaml, *row) for name, row in _YAML.items()},
    "foreman honcho overmind": _procfile,
    "ansible-playbook": _playbook,
    "dotnet": _msbuild,
}
