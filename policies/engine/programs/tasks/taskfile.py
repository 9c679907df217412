"""Task: the tasks of a `Taskfile.yml`."""

import re
import shlex
import textwrap
from collections import ChainMap
from collections.abc import Mapping

from policies.engine.effects import UNKNOWN
from policies.engine.programs.budget import STEP
from policies.engine.programs.syntax import Syntax
from policies.engine.programs.tasks.job import Job, Source
from policies.engine.programs.tasks.trees import Node, read_yaml

_NAMES = tuple(
    f"{name}{kind}.{ending}"
    for kind in ("", ".dist")
    for ending in ("yml", "yaml")
    for name in ("Taskfile", "taskfile")
)
_SYNTAX = Syntax(
    "-d|--dir= -t|--taskfile= -C|--concurrency= -o|--output= -I|--interval= -g|--global "
    "-n|-l|-a|-h|--list|--list-all|--summary|--status|--help|--version|--dry"
)
_TEMPLATE = re.compile(r"\{\{([^{}]*+)\}\}")
_OPERAND = re.compile(r'"([^"]*+)"|\.(\w++)')
_PIPELINE = re.compile(r'(?>\s++|\||"[^"]*+"|\.\w++|default|or|shellQuote|q|quote|trim)*+')
_CONTROL = re.compile(r"\s*+(?:if|else|end|range|with)\b|\s*+/\*")


def _task(job: Job) -> None:
    command = job.arguments(_SYNTAX)
    flags, cut = command.flags, command.separator
    words, passed = command.args[:cut], () if cut is None else command.args[cut:]
    folder = job.resolve(
        "~" if "--global" in flags else "".join(flags.get("--dir", ())[-1:]) or "."
    )
    named = "".join(flags.get("--taskfile", ())[-1:])
    if not (source := _find(job, named, folder) if named else job.nearest(_NAMES, folder)):
        return
    job.found = True
    given = dict(word.split("=", 1) for word in words if "=" in word)
    given |= {"CLI_ARGS": shlex.join(passed), "ROOT_DIR": source.folder}
    given |= {"USER_WORKING_DIR": job.cwd, "TASK_EXE": "task"}
    if "--dry" not in flags:
        taskfile = Taskfile(job, source, source.folder, given)
        for name in [word for word in words if "=" not in word] or ["default"]:
            taskfile.run(name, {})


def _find(job: Job, path: str, folder: str) -> Source | None:
    return job.source(path, folder) or job.first_of(_NAMES, job.resolve(path, folder))


class Taskfile:
    def __init__(
        self,
        job: Job,
        source: Source,
        folder: str,
        given: Mapping[str, str],
        parent: "Taskfile | None" = None,
    ) -> None:
        self.job, self.source, self.folder, self.parent = job, source, folder, parent
        self.document = read_yaml(textwrap.dedent(source.text), job.budget)
        # A piece of the file may begin among its tasks.
        self.tasks = self.document["tasks"].entries or self.document.entries
        own = {"TASKFILE_DIR": source.folder}
        self.variables = ChainMap(dict(given), own)
        self.variables.maps += parent.variables.maps if parent else []
        self._evaluate(self.document["vars"], self.variables, own)
        self.env: dict[str, str] = dict(parent.env) if parent else {}
        self._evaluate(self.document["env"], self.variables, self.env)
        self.variables.maps.append(self.env)
        self.running: set[tuple[object, ...]] = set()

    def run(self, name: str, given: Mapping[str, str]) -> None:
        self.job.budget.spend(STEP + 4 * len(self.tasks))
        task = self.tasks.get(name) or self._aliased(name)
        key = (name, *given.items())
        with self.job.budget:
            if name[:1] == ":":
                (self.parent or self).run(name[1:], given)
            elif task is None:
                self._run_included(name, given)
            elif key not in self.running:
                self.running.add(key)
                self._run_task(task, {"TASK": name, **given})
                self.running.remove(key)

    def _aliased(self, name: str) -> Node | None:
        for task in self.tasks.values():
            self.job.budget.spend(len(aliases := task["aliases"].rows))
            if any(alias.text == name for alias in aliases):
                return task
        return None

    def _run_included(self, name: str, given: Mapping[str, str]) -> None:
        namespace, _, inner = name.partition(":")
        entry = self.document["includes"][namespace]
        path = self._filled(entry.text or entry["taskfile"].text, self.variables)
        if not (source := path and _find(self.job, path, self.source.folder)):
            self.job.whole = False
            return
        folder = self.job.resolve(entry["dir"].text or ".", self.folder)
        variables = self._evaluate(entry["vars"], self.variables, dict(self.variables.maps[0]))
        Taskfile(self.job, source, folder, variables, self).run(inner or "default", given)

    def _run_task(self, task: Node, given: dict[str, str]) -> None:
        variables = self.variables.new_child(given)
        self._evaluate(task["vars"], variables, given)
        # The process's own environment wins over the file's.
        env = self._evaluate(task["env"], variables, dict(self.env))
        env = {name: text for name, text in env.items() if name not in self.job.run.scope.env}
        folder = self.job.resolve(self._filled(task["dir"].text, variables) or ".", self.folder)
        for step in task["deps"].rows:
            self._call(step.text or step["task"].text, step, variables)
        steps = task["cmds"].rows + task["cmd"].rows if task.entries else task.rows
        self.job.whole &= bool(steps or task["deps"].rows)
        for step in steps:
            self.job.budget.spend(STEP)
            step = step["defer"] if step["defer"].value else step
            for item in self._items(step["for"], variables):
                each = variables.new_child({step["for"]["as"].text or "ITEM": item})
                if step["task"].text:
                    self._call(step["task"].text, step, each)
                elif (command := step if step.text else step["cmd"]).text:
                    text, origin = self._filled(command.text, each), self.source.at(command.line)
                    self.job.shell(text, origin, self.job.scope(folder, env))
                else:
                    self.job.whole = False

    def _items(self, loop: Node, variables: Mapping[str, str]) -> list[str]:
        if isinstance(loop.value, list):
            return [row.text for row in loop.rows]
        return variables.get(loop["var"].text, UNKNOWN).split()

    def _call(self, name: str, step: Node, variables: Mapping[str, str]) -> None:
        self.run(self._filled(name, variables), self._evaluate(step["vars"], variables, {}))

    def _evaluate(
        self, table: Node, variables: Mapping[str, str], into: dict[str, str]
    ) -> dict[str, str]:
        for name, node in table.entries.items():
            self.job.budget.spend(STEP // 4)
            if command := node["sh"].text:
                origin = self.source.at(node["sh"].line)
                into[name] = self.job.capture(self._filled(command, variables), origin, self.folder)
            else:
                plain = isinstance(node.value, str)
                into[name] = self._filled(node.text, variables) if plain else UNKNOWN
        return into

    def _filled(self, text: str, variables: Mapping[str, str]) -> str:
        """Fills in variables and their defaults. The text in every branch of an `if` is kept."""

        def fill(found: re.Match[str]) -> str:
            action = found[1].strip("-")
            self.job.budget.spend(STEP // 4)
            if _CONTROL.match(action):
                return " "
            if not _PIPELINE.fullmatch(action):
                return UNKNOWN
            operands = _OPERAND.findall(action)
            if action.lstrip().startswith("default"):
                operands.reverse()
            for literal, name in operands:
                value = variables.get(name, self.job.inherited(name)) if name else literal
                if value or (value == "" and (literal, name) == operands[-1]):
                    self.job.budget.spend(len(value))
                    return value
            return UNKNOWN

        self.job.budget.spend(len(text))
        return _TEMPLATE.sub(fill, text)


RUNNERS = {"task go-task": _task}
