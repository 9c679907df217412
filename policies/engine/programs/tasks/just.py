"""just: a justfile's recipes, run with their dependencies and parameters."""

import re
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from policies.engine.effects import UNKNOWN
from policies.engine.programs.budget import STEP
from policies.engine.programs.syntax import Syntax
from policies.engine.programs.tasks.job import Job, Source
from policies.engine.programs.tasks.just_expressions import Expression, tokens_of

_NAMES = ("justfile", "Justfile", ".justfile", "JUSTFILE")
_SYNTAX = Syntax(
    "-f|--justfile= -d|--working-directory= --set== --shell= --shell-arg= --color= "
    "-E|--dotenv-path= --dotenv-filename= -n|-l|-s|-h|-V|-e|--list|--show|--summary|--dump|"
    "--evaluate|--variables|--fmt|--edit|--help|--version|--groups|--dry-run",
    flags_end_at=1,
)
_OVERRIDE = re.compile(r"([A-Za-z_][\w-]*)=(.*)", re.S)
_INTERPOLATION = re.compile(r"\{\{\{\{|\{\{((?>[^{}\n]++|\{[^{}\n]*+\})*+)\}\}")
_COMMANDS = re.compile(r"(?<!\\)\n")


@dataclass(slots=True)
class Item:
    """A line at the left margin, with the indented lines below it."""

    source: Source
    line: int
    tokens: list[str]
    attributes: list[str]
    body: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Parameter:
    name: str
    default: Sequence[str]
    variadic: bool
    exported: bool


def _just(job: Job) -> None:
    command = job.arguments(_SYNTAX)
    flags, words = command.flags, list(command.args)
    pairs = flags.get("--set", ())
    overrides = dict(zip(pairs[::2], pairs[1::2], strict=False))
    while words and (found := _OVERRIDE.fullmatch(words[0])):
        job.budget.spend(STEP)
        overrides[found[1]] = found[2]
        del words[0]
    folder = job.cwd
    if words and "/" in words[0]:
        path, _, name = words[0].rpartition("/")
        folder, words[:1] = job.resolve(path), filter(None, [name])
    named = "".join(flags.get("--justfile", ())[-1:])
    if not (source := job.source(named) if named else job.nearest(_NAMES, folder)):
        return
    job.found = True
    if "--dry-run" not in flags:
        justfile = Justfile(job, source, overrides)
        for path in flags.get("--working-directory", ()):
            justfile.folder = job.resolve(path)
        justfile.run_all(words, "--no-deps" not in flags)


class Justfile:
    def __init__(self, job: Job, source: Source, overrides: dict[str, str]) -> None:
        self.job, self.source, self.folder, self.values = job, source, source.folder, overrides
        self.recipes: dict[str, list[Item]] = {}
        self.assignments: dict[str, Item] = {}
        self.aliases: dict[str, str] = {}
        self.modules: dict[str, Sequence[str]] = {}
        self.settings: set[str] = set()
        self.exported: list[str] = []
        self.default = ""
        self.done: set[tuple[str, ...]] = set()
        self._read(source, {source.path})

    def _read(self, source: Source, seen: set[str]) -> None:
        for item in _items(self.job, source):
            match item.tokens:
                case ["alias", name, ":=", target]:
                    self.aliases[name] = target
                case ["set", "working-directory", ":=", path]:
                    self.folder = self.job.resolve(path[1:-1], source.folder)
                case ["set", name] | ["set", name, ":=", "true"]:
                    self.settings.add(name)
                case ["export", name, ":=", *value] | [name, ":=", *value]:
                    self.exported += [name] if item.tokens[1] != ":=" else []
                    item.tokens = value + tokens_of("\n".join(item.body))
                    self.assignments[name] = item
                case ["import", path] | ["import", "?", path] if path != ":":
                    other = self.job.source(path[1:-1], source.folder)
                    if other and other.path not in seen:
                        seen.add(other.path)
                        with self.job.budget:
                            self._read(other, seen)
                case ["mod", "?", name, *paths] | ["mod", name, *paths] if ":" not in item.tokens:
                    inside = (f"{name}/{each}" for each in ("mod.just", *_NAMES))
                    self.modules[name] = [p[1:-1] for p in paths] or [f"{name}.just", *inside]
                case ["@", name, *rest] | [name, *rest] if ":" in rest:
                    item.tokens = rest
                    self.recipes.setdefault(name, []).append(item)
                    first = not self.default and source is self.source and not source.partial
                    self.default = name if first or "default" in item.attributes else self.default

    def run_all(self, words: Sequence[str], dependencies: bool = True) -> None:
        """Runs the recipes that a command line names. Each takes as many words as it can."""
        words = list(words) or [self.default]
        while words:
            self.job.budget.spend(len(words))
            words = self._run(words[0], words[1:], dependencies)

    def _run(self, name: str, words: list[str], dependencies: bool = True) -> list[str]:
        """Gives the words that the recipe has no parameters for."""
        name = self.aliases.get(name, name)
        module, _, inner = name.partition("::")
        if source := self.job.first_of(self.modules.get(module, ()), self.source.folder):
            with self.job.budget:
                Justfile(self.job, source, {}).run_all([*filter(None, [inner]), *words])
            return []
        if name not in self.recipes:
            self.job.whole = False
            return []
        taken = 0
        # There can be one for each operating system.
        for recipe in self.recipes[name]:
            taken = self._run_recipe(name, recipe, words, dependencies)
        return words[taken:]

    def _run_recipe(self, name: str, recipe: Item, words: list[str], dependencies: bool) -> int:
        header = self._expression(recipe, recipe.tokens)
        parameters = _parameters(header)
        taken = len(words) if any(each.variadic for each in parameters) else len(parameters)
        if (key := (name, str(id(recipe)), *words[:taken])) in self.done:
            return taken
        self.done.add(key)
        local: dict[str, str] = {}

        def look_up(name: str) -> str:
            return local[name] if name in local else self._variable(name)

        for at, each in enumerate(parameters):
            given = words[at:] if each.variadic else words[at : at + 1]
            default = each.default and not given
            local[each.name] = " ".join(given)
            if default:
                local[each.name] = self._expression(recipe, each.default, look_up).value()
        header.look_up = look_up
        exported = [p.name for p in parameters if p.exported or "export" in self.settings]
        with self.job.budget:
            if dependencies:
                self._run_dependencies(header)
            self._run_body(recipe, look_up, exported, words[:taken])
            if dependencies:
                self._run_dependencies(header)
        return taken

    def _run_dependencies(self, header: Expression) -> None:
        """Runs those up to `&&`, after which come the ones that follow the recipe."""
        while header.next and not header.take("&&"):
            bracketed, name = header.take("("), header.take()
            self._run(name, header.values() if bracketed else [])

    def _run_body(
        self, recipe: Item, look_up: Callable[[str], str], exported: list[str], words: list[str]
    ) -> None:
        def fill(found: re.Match[str]) -> str:
            if found[1] is None:
                return "{{"
            value = self._expression(recipe, tokens_of(found[1]), look_up).value()
            self.job.budget.spend(len(value))
            return value

        names = self.assignments if "export" in self.settings else self.exported
        self.job.budget.spend(STEP + len(names) + sum(map(len, recipe.body)))
        env = {name: look_up(name) for name in (*names, *exported)}
        folder = self.job.cwd if "no-cd" in recipe.attributes else self.folder
        if "working-directory" in recipe.attributes[:-2]:
            path = recipe.attributes[recipe.attributes.index("working-directory") + 2]
            folder = self.job.resolve(path[1:-1], folder)
        text, line = textwrap.dedent("\n".join(recipe.body)), recipe.line + 1
        whole = text.startswith("#!") or "script" in recipe.attributes
        for command in [text] if whole else _COMMANDS.split(text):
            scope = self.job.scope(folder, env)
            if (
                "positional-arguments" in self.settings
                or "positional-arguments" in recipe.attributes
            ):
                scope.variables["@"] = tuple(words)
            filled = _INTERPOLATION.sub(fill, command.lstrip(" \t").lstrip("@-"))
            self.job.shell(filled, recipe.source.at(line), scope)
            line += command.count("\n") + 1

    def _variable(self, name: str) -> str:
        if name not in self.values:
            self.values[name] = UNKNOWN
            if item := self.assignments.get(name):
                self.values[name] = self._expression(item, item.tokens, self._variable).value()
        return self.values[name]

    def _expression(
        self, item: Item, tokens: Sequence[str], look_up: Callable[[str], str] | None = None
    ) -> Expression:
        return Expression(self.job, item.source, item.line, tokens, look_up)


def _parameters(header: Expression) -> list[Parameter]:
    found = []
    while header.next and not header.take(":"):
        variadic, exported, name = header.take("+", "*"), header.take("$"), header.take()
        start = header.at + 1
        if header.take("="):
            header.term()
        found.append(
            Parameter(name, header.tokens[start : header.at], bool(variadic), bool(exported))
        )
    return found


def _items(job: Job, source: Source) -> list[Item]:
    items: list[Item] = []
    attributes: list[str] = []
    for number, line in enumerate(source.text.split("\n"), 1):
        job.budget.spend(10 + len(line))
        if line[:1] in ("", " ", "\t", "#", "}", ")"):
            if items:
                items[-1].body.append("" if line[:1] == "#" else line)
        elif line[0] == "[":
            attributes += tokens_of(line)
        else:
            items.append(Item(source, number, tokens_of(line), attributes))
            attributes = []
    return items


RUNNERS = {"just": _just}
