"""A makefile's rules and variables, as make has them before it runs a recipe."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from policies.engine.effects import UNKNOWN, Origin
from policies.engine.programs.tasks.job import Job, Source
from policies.engine.programs.tasks.make_variables import Variables, split_arguments

ASSIGNMENT = re.compile(
    r"((?>(?:export|override|private)[ \t]++)*+)([^\s:=#+?!]++)[ \t]*+(:{1,3}=|[?+!]?=)[ \t]*+(.*)",
    re.S,
)
_CONDITIONAL = re.compile(r"(else\b)?[ \t]*+(?:(ifn?(?:eq|def))\b[ \t]*+(.*))?|endif\b.*", re.S)
_QUOTED = re.compile(r""""([^"]*)"|'([^']*)'""")
_RULE = re.compile(r"((?>[^:$]++|\$[({][^)}$]*+[)}]|\$)++)(::?)(.*)", re.S)
_DEFINE = re.compile(r"(?>(?:export|override)[ \t]++)*+define[ \t]++([^\s:=+?]++)[ \t]*+(\S*)")
_COMMENT = re.compile(r"(?<!\\)#.*", re.S)
_LINE_WORK = 30


@dataclass(slots=True)
class Rule:
    prerequisites: list[str] = field(default_factory=list)
    recipe: list[tuple[str, Origin]] = field(default_factory=list)
    #: The variables that hold for this target and its prerequisites.
    assignments: list[re.Match[str]] = field(default_factory=list)


@dataclass(slots=True)
class _Branch:
    active: bool
    #: One of its conditions has certainly held, so no later one counts.
    settled: bool


class Makefile:
    def __init__(self, job: Job, folder: str) -> None:
        self.job, self.folder = job, folder
        self.variables = Variables(job, folder)
        self.rules: dict[str, Rule] = {}
        self.first_target = ""
        self.exported: set[str] = set()
        self.exports_all = False
        self._read: set[str] = set()

    def read(self, source: Source) -> None:
        if source.path in self._read:
            return
        self._read.add(source.path)
        self.variables.incomplete |= source.partial
        self.variables.assign("MAKEFILE_LIST", "+=", source.path)
        branches: list[_Branch] = []
        current: list[Rule] = []
        #: The rules whose earlier recipe the next line of a recipe replaces.
        replaced: list[Rule] = []
        lines = _logical_lines(source.text)
        for number, raw in lines:
            self.job.budget.spend(_LINE_WORK + len(raw) + len(branches) + len(current))
            origin = self.variables.origin = source.at(number)
            line = _COMMENT.sub("", " ".join(map(str.strip, raw.split("\\\n")))).strip()
            if not line:
                continue
            if not (raw[0] == "\t" and current) and (found := _CONDITIONAL.fullmatch(line)):
                self._branch(found, branches)
                continue
            if not all(branch.active for branch in branches):
                continue
            # Spaces stand for the tab in output that has been through a terminal.
            if current and (raw[0] == "\t" or (raw[:2] == "  " and not ASSIGNMENT.match(line))):
                for rule in replaced:
                    rule.recipe = []
                for rule in current:
                    rule.recipe.append((raw.lstrip().replace("\n\t", "\n"), origin))
                replaced = []
            elif found := _DEFINE.match(line):
                body = "\n".join(_until_endef(lines))
                self.variables.assign(found[1], found[2] or "=", body)
            elif self._directive(line):
                current = []
            elif raw[0] != "\t" and (found := _RULE.fullmatch(line)):
                current = self._rule(found, origin)
                certain = found[2] == ":" and all(branch.settled for branch in branches)
                replaced = current if certain and ";" not in found[3] else []
            elif line[0] == "$":
                self.variables.expand(line)

    def assign(self, found: re.Match[str]) -> None:
        name = self.variables.expand(found[2])
        self.variables.assign(name, found[3], found[4], "override" in found[1])
        if "export" in found[1]:
            self.exported.add(name)

    def _directive(self, line: str) -> bool:
        word, *rest = line.split(None, 1)
        if found := ASSIGNMENT.fullmatch(line):
            self.assign(found)
        elif word == "export":
            self.exported.update(self.variables.expand("".join(rest)).split())
            self.exports_all |= not rest
        elif word in ("include", "-include", "sinclude"):
            for path in self.variables.expand("".join(rest)).split():
                self._include(path)
        else:
            return False
        return True

    def _include(self, path: str) -> None:
        paths = self.job.matching(self.job.resolve(path, self.folder)) if "*" in path else [path]
        for each in paths:
            if source := self.job.source(each, self.folder):
                with self.job.budget:
                    self.read(source)

    def _rule(self, found: re.Match[str], origin: Origin) -> list[Rule]:
        targets = self.variables.expand(found[1]).split()
        rules = [self.rules.setdefault(target, Rule()) for target in targets]
        self.job.budget.spend(len(rules) * _LINE_WORK)
        if assignment := ASSIGNMENT.fullmatch(found[3].strip()):
            for rule in rules:
                rule.assignments.append(assignment)
            return []
        needs, _, command = found[3].partition(";")
        prerequisites = self.variables.expand(needs).replace("|", " ").split()
        self.job.budget.spend(len(rules) * len(prerequisites))
        for rule in rules:
            rule.prerequisites += prerequisites
            rule.recipe += [(command.strip(), origin)] if command.strip() else []
        if origin.line and not self.first_target:
            self.first_target = next((t for t in targets if t[0] != "." and "%" not in t), "")
        return rules

    def _branch(self, found: re.Match[str], branches: list[_Branch]) -> None:
        """Where a condition cannot be decided, both of its branches count."""
        if not (found[1] or found[2]):
            del branches[-1:]
            return
        settled = branches.pop().settled if found[1] and branches else False
        skipped = settled or not all(branch.active for branch in branches)
        holds = False if skipped else self._holds(found[2], found[3]) if found[2] else None
        branches.append(_Branch(holds is not False, settled or holds is True))

    def _holds(self, kind: str, text: str) -> bool | None:
        tested = self.variables.tested
        if kind.endswith("def"):
            value = tested(f"$({text})")
            return None if value == UNKNOWN else bool(value) == (kind == "ifdef")
        bracketed = text[:1] == "("
        sides = split_arguments(text[1:-1]) if bracketed else map("".join, _QUOTED.findall(text))
        values = [tested(side) for side in sides]
        if len(values) != 2 or UNKNOWN in "".join(values):
            return None
        return (values[0] == values[1]) == (kind == "ifeq")


def _logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each line with those that continue it, and its number."""
    held: list[str] = []
    for number, line in enumerate([*text.split("\n"), ""], 1):
        held.append(line)
        if not line.endswith("\\"):
            yield number - len(held) + 1, "\n".join(held)
            held = []


def _until_endef(lines: Iterator[tuple[int, str]]) -> Iterator[str]:
    for _, line in lines:
        if line.split()[:1] == ["endef"]:
            return
        yield line
