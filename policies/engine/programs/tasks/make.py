"""make: brings its goals up to date. No file's age is known, so every rule on the way runs."""

import re

from policies.engine.effects import UNKNOWN
from policies.engine.programs.budget import STEP
from policies.engine.programs.ledger import plain
from policies.engine.programs.syntax import Syntax
from policies.engine.programs.tasks.job import Job, Source
from policies.engine.programs.tasks.make_variables import Variable, stem_of
from policies.engine.programs.tasks.makefile import ASSIGNMENT, Makefile, Rule

_NAMES = ("GNUmakefile", "makefile", "Makefile")
_SYNTAX = Syntax(
    "-C|--directory= -f|--makefile|--file= -I|--include-dir= -o|--old-file= -W|--what-if= "
    "-j|--jobs=? -l|--load-average=? -O|--output-sync=? -h|-v|--version|--help "
    "-n|-q|-t|--question|--touch|--just-print|--recon|--dry-run -e|--environment-overrides"
)
_COMMANDS = re.compile(r"(?<!\\)\n")


def _make(job: Job) -> None:
    command, folder = job.arguments(_SYNTAX), job.cwd
    flags = command.flags
    for path in flags.get("--directory", ()):
        folder = job.resolve(path, folder)
    piped = Source(job.resolve("-", folder), plain(job.run.stdin))
    files = flags.get("--file", ())
    sources = [piped if path == "-" else job.source(path, folder) for path in files]
    sources = sources or [job.first_of(_NAMES, folder)]
    if "--help" in flags or not any(sources):
        return
    makefile, goals = Makefile(job, folder), []
    variables = makefile.variables
    # The variables on the command line of a make reach every make below it, and win there too.
    env = job.run.scope.env
    inherited = env if "--environment-overrides" in flags else env.get("MAKEOVERRIDES", "").split()
    for name in inherited:
        variables.table[name] = Variable(job.inherited(name) or "")
    variables.fixed.update(inherited)
    for word in command.args:
        if found := ASSIGNMENT.fullmatch(word):
            variables.assign(found[2], found[3], found[4], override=True)
            variables.fixed.add(found[2])
        elif not (word.isdecimal() and ("--jobs" in flags or "--load-average" in flags)):
            goals.append(word)
    variables.table["MAKECMDGOALS"] = Variable(" ".join(goals))
    for source in filter(None, sources):
        makefile.read(source)
    build = _Build(job, makefile, dry="--dry-run" in flags)
    job.found = True
    for goal in goals or [variables.tested("$(.DEFAULT_GOAL)") or makefile.first_target]:
        if not build.update(goal):
            job.whole = False


class _Build:
    def __init__(self, job: Job, makefile: Makefile, dry: bool) -> None:
        self.job, self.makefile, self.dry = job, makefile, dry
        self.variables = makefile.variables
        self.done: set[str] = set()
        self.patterns = sorted((t for t in makefile.rules if "%" in t), key=len, reverse=True)

    def update(self, target: str, is_goal: bool = True) -> bool:
        """Runs the target's prerequisites and then its recipe. False if it has no known rule."""
        if target in self.done:
            return True
        self.done.add(target)
        rule, stem = self._rule_for(target, is_goal)
        if not (rule.recipe or rule.prerequisites):
            return False
        variables, outer, exported = self.variables, self.variables.table, self.makefile.exported
        self.job.budget.spend(len(outer) // 4 + len(exported) // 4 + len(rule.prerequisites))
        variables.table, self.makefile.exported = dict(outer), set(exported)
        for assignment in rule.assignments:
            self.makefile.assign(assignment)
        with self.job.budget:
            for name in rule.prerequisites:
                # A name without a rule is a file, unless it is a task in some unknown part.
                if not self.update(name, False) and "." not in name and "/" not in name:
                    self.job.whole = False
        every = " ".join(rule.prerequisites)
        automatic = {"@": target, "*": stem, "<": every.partition(" ")[0], "^": every, "?": every}
        automatic["@D"], _, automatic["@F"] = (
            target if "/" in target else f"./{target}"
        ).rpartition("/")
        variables.table |= {name: Variable(text) for name, text in automatic.items()}
        self._run_recipe(rule)
        variables.table, self.makefile.exported = outer, exported
        return True

    def _rule_for(self, target: str, is_goal: bool) -> tuple[Rule, str]:
        self.job.budget.spend(STEP // 4 + 2 * len(self.patterns))
        rule = self.makefile.rules.get(target) or Rule()
        for pattern in () if rule.recipe else self.patterns:
            general, stem = self.makefile.rules[pattern], stem_of(pattern, target)
            # `%` alone would make every file a task.
            if stem and general.recipe and (pattern != "%" or is_goal):
                needs = [name.replace("%", stem, 1) for name in general.prerequisites]
                assignments = general.assignments + rule.assignments
                return Rule(needs + rule.prerequisites, general.recipe, assignments), stem
        return rule, ""

    def _run_recipe(self, rule: Rule) -> None:
        if not rule.recipe:
            return
        job, env = self.job, self._environment()
        commands = []
        for text, origin in rule.recipe:
            self.variables.origin = origin
            for line in _COMMANDS.split(self.variables.expand(text)):
                command = line.lstrip("@-+ \t")
                # `+` marks a line that runs even in a dry run.
                if not self.dry or "+" in line[: len(line) - len(command)]:
                    commands.append((command, origin))
        if commands and ".ONESHELL" in self.makefile.rules:
            commands = [("\n".join(command for command, _ in commands), commands[0][1])]
        for command, origin in commands:
            job.shell(command, origin, job.scope(self.makefile.folder, env))

    def _environment(self) -> dict[str, str]:
        makefile, variables = self.makefile, self.variables
        everything = makefile.exports_all or ".EXPORT_ALL_VARIABLES" in makefile.rules
        chosen = makefile.exported | variables.fixed | self.job.run.scope.env.keys()
        self.job.budget.spend(len(variables.table) + len(chosen))
        env = {
            name: UNKNOWN if "${" in (value := variables.value(name)) else value
            for name in list(variables.table)
            if name.isidentifier() and name not in _OWN and (everything or name in chosen)
        }
        return (
            env | {"MAKEOVERRIDES": " ".join(sorted(variables.fixed))} if variables.fixed else env
        )


_OWN = ("CURDIR", "MAKECMDGOALS", "MAKEFILE_LIST", "SHELL")
RUNNERS = {"make gmake mingw32-make": _make}
