"""Tasks that are blocks of code: those of Rake, fastlane and Gradle."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from policies.engine.programs.budget import STEP
from policies.engine.programs.tasks.job import Job, Source

_NAMESPACE = re.compile(r"""(?:namespace|platform)[ (]{1,3}[:"']([\w-]{1,60})""")
_RUBY_TASK = re.compile(r"""(?:task|lane|private_lane)[ (]{1,3}[:"']?([\w-]{1,60})(.*)""")
_GRADLE_TASK = re.compile(
    r"""(?:task |val |tasks\.(?:register|create|named)(?:<\w{1,40}>)?\(["'])(\w{1,60})(.*\{)"""
)
_NEEDED = re.compile(r"[A-Za-z][\w:-]{0,80}")
_GRADLE_LINE = re.compile(r"\b(commandLine|delete|dependsOn|finalizedBy)\b(.*)")
_STRING = re.compile(r""""([^"]*)"|'([^']*)'""")


@dataclass(frozen=True, slots=True)
class _Task:
    source: Source
    #: The number of its first line, and what follows the name there.
    line: int
    rest: str
    body: str


def _tasks(job: Job, source: Source, start: re.Pattern[str]) -> Iterator[tuple[str, _Task]]:
    """Blocks are told by their indents."""
    lines = [(len(line) - len(line.lstrip()), line.strip()) for line in source.text.split("\n")]
    spaces: list[tuple[int, str]] = []
    for at, (indent, line) in enumerate(lines):
        job.budget.spend(10 + len(spaces))
        spaces = [each for each in spaces if each[0] < indent or not line]
        if found := _NAMESPACE.match(line):
            spaces.append((indent, found[1]))
        elif found := start.match(line[:500]):
            end = at + 1
            while end < len(lines) and (lines[end][0] > indent or not lines[end][1]):
                end += 1
            job.budget.spend(10 * (end - at))
            body = "\n".join(text for _, text in lines[at + 1 : end])
            name = ":".join([*(name for _, name in spaces), found[1]])
            yield name, _Task(source, at + 1, found[2], body)


def _run_ruby(job: Job, files: list[Source], asked: list[str], folder: str) -> None:
    tasks = {name: task for file in files for name, task in _tasks(job, file, _RUBY_TASK)}
    # Gems add tasks and steps of their own.
    job.whole = False
    for name in asked:
        job.budget.spend(STEP)
        if not (task := tasks.pop(name, None)):
            continue
        job.found, space = True, name.rpartition(":")[0]
        for needed in _NEEDED.findall(task.rest.partition(" do")[0])[:20]:
            asked += [needed, f"{space}:{needed}"]
        origin, scope = task.source.at(task.line + 1), job.scope(folder)
        job.run.script("ruby", task.body, scope, origin=origin)


def _rake(job: Job) -> None:
    if job.run.has("-T", "--tasks", "-n", "--dry-run", "-P", "-D", "--help"):
        return
    files = [job.nearest(("Rakefile", "rakefile"), job.cwd)]
    files += map(job.source, job.matching(f"{job.cwd}/*.rake"))
    asked = [arg.partition("[")[0] for arg in job.run.args[:20] if "=" not in arg]
    _run_ruby(job, list(filter(None, files)), asked or ["default"], job.cwd)


def _fastlane(job: Job) -> None:
    if source := job.first_of(("fastlane/Fastfile", "Fastfile"), job.cwd):
        args = job.run.args[:2]
        lanes = [f"{platform}:{name}" for platform in ("ios", "android") for name in args[:1]]
        _run_ruby(job, [source], [":".join(args), *args[:1], *lanes], source.folder)


def _gradle(job: Job) -> None:
    source = job.first_of(("build.gradle.kts", "build.gradle"), job.cwd)
    if not source or job.run.has("-m", "--dry-run"):
        return
    tasks = dict(_tasks(job, source, _GRADLE_TASK))
    asked, job.whole = [arg.lstrip(":") for arg in job.run.args[:20]], False
    for name in asked:
        job.budget.spend(STEP)
        if not (task := tasks.pop(name, None)):
            continue
        job.found = True
        for at, line in enumerate(task.body.split("\n"), task.line + 1):
            if found := _GRADLE_LINE.search(line[:2000]):
                given = [double or single for double, single in _STRING.findall(found[2])]
                if found[1] in ("dependsOn", "finalizedBy"):
                    asked += _NEEDED.findall(found[2])[:20]
                elif given and (found[1] == "commandLine" or "$" not in found[2]):
                    words = ["rm", "-rf", *given] if found[1] == "delete" else given
                    job.shell(shlex.join(words), source.at(at), job.scope(source.folder))


RUNNERS = {"rake rails": _rake, "fastlane": _fastlane, "gradle gradlew": _gradle}
