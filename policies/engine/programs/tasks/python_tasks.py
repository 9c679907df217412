"""Python's runners: tox, nox, Invoke, Fabric, Django's commands and launchers such as torchrun."""

import re
from itertools import pairwise

from policies.engine.programs.tasks.job import Job, Source

_COMMANDS = re.compile(r"commands(?:_pre|_post)? {0,20}=(.*)")
_SUBSTITUTION = re.compile(r"\{(?:posargs[^{}]{0,200}|toxinidir|tox_root)\}")


def _given(job: Job, *flags: str) -> list[str]:
    words = job.run.words[:40]
    return [name for flag, value in pairwise(words) if flag in flags for name in value.split(",")]


def _tox(job: Job) -> None:
    source = job.nearest(("tox.ini",), job.cwd)
    if not source or job.run.has("-l", "-a", "--notest", "--help") or "list" in job.run.args:
        return
    job.whole = False
    sections = _sections(job, source)
    for name in _given(job, "-e")[:10] or [""]:
        settings = sections.get("testenv", {}) | sections.get(f"testenv:{name}", {})
        for line, text in sorted(row for rows in settings.values() for row in rows):
            text = _SUBSTITUTION.sub(lambda found: "" if "pos" in found[0] else ".", text)
            job.found = True
            job.shell(text.lstrip("-! "), source.at(line), job.scope(source.folder))


def _sections(job: Job, source: Source) -> dict[str, dict[str, list[tuple[int, str]]]]:
    """The numbered lines of each section's settings that hold commands."""
    sections: dict[str, dict[str, list[tuple[int, str]]]] = {}
    section: dict[str, list[tuple[int, str]]] = {}
    rows: list[tuple[int, str]] = []
    for at, line in enumerate(source.text.split("\n"), 1):
        job.budget.spend(10)
        if line.startswith("["):
            section, rows = sections.setdefault(line.strip("[] "), {}), []
        elif found := _COMMANDS.match(line):
            rows = section[line.partition("=")[0].strip()] = [(at, found[1])]
        elif line[:1].strip():
            rows = []
        elif rows and rows[-1][1].endswith("\\"):
            rows[-1] = rows[-1][0], rows[-1][1][:-1] + line
        else:
            rows.append((at, line))
    return sections


def _nox(job: Job) -> None:
    if not job.run.has("-l", "--list", "--help"):
        job.run_file("python", "noxfile.py", _given(job, "-s", "-e", "--session") or ["*"])


def _invoke(job: Job) -> None:
    if not job.run.has("-l", "--list", "--help", "--dry"):
        file = "fabfile.py" if job.run.words[0].endswith("fab") else "tasks.py"
        job.run_file("python", file, job.run.args[:20])


def _launcher(job: Job) -> None:
    given = job.run.words[1:40]
    if (at := next((at for at, word in enumerate(given) if word.endswith(".py")), -1)) >= 0:
        job.run_file("python", given[at], given[at + 1 :])


def _django(job: Job) -> None:
    """A management command of the project's own."""
    args = job.run.args
    if not (args[1:] and args[0].endswith("manage.py")):
        return
    # Django parses its options, so which branches it takes is not known.
    if not any("dry" in word or word == "--help" for word in args[:20]):
        for path in job.matching(f"{job.cwd}/*/management/commands/{args[1][:100]}.py")[:1]:
            job.run_file("python", path, ())


RUNNERS = {
    "tox": _tox,
    "nox": _nox,
    "invoke inv fab": _invoke,
    "torchrun accelerate deepspeed spark-submit streamlit blender": _launcher,
    "python python3": _django,
}
