"""One run of a task runner: finds its files, runs its commands, and knows if it saw them all."""

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from policies.engine.effects import UNKNOWN, Command, Origin
from policies.engine.programs.budget import STEP
from policies.engine.programs.ledger import plain
from policies.engine.programs.run import Run
from policies.engine.programs.scope import Scope
from policies.engine.programs.syntax import Syntax, parse, program_name
from policies.engine.steps import OverLimit

_MOST_FOLDERS_UP = 12
_SCRIPT = re.compile(r"\.(?:sh|bash|zsh|ps1|py|[cm]?[jt]s|rb|php|pl)\Z")
_INTERPRETER = re.compile(r"(?:ba|z|da)?sh|python[\d.]*|node|tsx|ts-node|bun|deno|ruby|php|pwsh")
_SHEBANG = re.compile(r"#![ \t]*(?:\S*/env[ \t]+(?:-S[ \t]+)?)?(\S+)")
_LANGUAGES = {"python": "python", "uv": "python", "node": "node", "bun": "node", "deno": "node"}
_LANGUAGES |= {"pwsh": "powershell", "powershell": "powershell", "ruby": "ruby", "perl": "perl"}
_LANGUAGES |= dict.fromkeys(("sh", "bash", "zsh", "dash", "ksh"), "bash")


@dataclass(frozen=True, slots=True)
class Source:
    """The known text of a task file."""

    path: str
    text: str
    #: It is only some pieces of the file, so its lines cannot be numbered.
    partial: bool = False

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.path)

    def at(self, line: int) -> Origin:
        return Origin(self.path, 0 if self.partial else line)


class Job:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.budget = run.ledger.budget
        self.cwd = run.scope.place.cwd
        #: Whether any task that was asked for is known.
        self.found = False
        #: False once the runner may do something besides the commands that were read.
        self.whole = True
        self._outputs: list[str] = []

    def follow(self, runner: Callable[["Job"], None]) -> str | None:
        """Nothing in a task file counts as unreadable: what cannot be followed is just unknown."""
        run, ledger, budget = self.run, self.run.ledger, self.budget
        key, outermost = (self.cwd, *run.words), not ledger.running_tasks
        if key in ledger.running_tasks:
            return None
        effects, origin, left = ledger.effects, ledger.origin, budget.left
        first, unreadable = len(effects.commands), len(effects.unreadable)
        first_script = len(effects.scripts)
        ledger.running_tasks.add(key)
        if outermost:
            budget.left = ledger.work_for_tasks
        try:
            runner(self)
            self.whole = self.whole and not any(map(self._is_opaque, effects.commands[first:]))
        except OverLimit:
            self.whole = False
        finally:
            ledger.running_tasks.remove(key)
            ledger.origin = origin
            if outermost:
                ledger.work_for_tasks, budget.left = budget.left, left
        whole = self.found and self.whole and len(effects.unreadable) == unreadable
        whole = whole and not any(file.trouble for file in effects.scripts[first_script:])
        del effects.unreadable[unreadable:]
        if run.command and (whole or len(effects.commands) > first):
            run.command.runs_tasks, run.command.wrapper = True, whole
        return "".join(self._outputs) if whole else None

    def _is_opaque(self, command: Command) -> bool:
        """Whether it runs code that is not known, of which only the task's name tells."""
        self.budget.spend(STEP // 10)
        if command.wrapper or not command.words:
            return False
        word = command.words[0]
        if _INTERPRETER.fullmatch(command.program):
            word = next((arg for arg in command.args[:2] if _SCRIPT.search(arg)), "")
        elif not word.startswith(("./", "../", "scripts/", "bin/")) or "/.bin/" in word:
            return UNKNOWN in command.program or command.runs_tasks
        return bool(word) and not self.source(word, command.cwd)

    def arguments(self, syntax: Syntax) -> Command:
        return parse("", [plain(word) for word in self.run.words], syntax)

    def resolve(self, path: str, folder: str = "") -> str:
        self.budget.spend(10 + (len(folder or self.cwd) + len(path)) // 4)
        return self.run.scope.place.at(folder or self.cwd).resolve(path)

    def source(self, path: str, folder: str = "") -> Source | None:
        ledger, path = self.run.ledger, self.resolve(path, folder)
        text = plain(ledger.held(self.run.scope.remote, path) or "")
        self.budget.spend(len(text) // 4)
        if not text.strip(UNKNOWN + " \n"):
            return None
        known = ledger.history.files.get(path)
        replaced = (self.run.scope.remote, path) in ledger.files
        partial = text[0] == UNKNOWN or bool(known and known.partial and not replaced)
        text = text.removeprefix(UNKNOWN).removeprefix("\ufeff").replace("\r\n", "\n")
        return Source(path, text, partial)

    def first_of(self, names: Sequence[str], folder: str) -> Source | None:
        return next(filter(None, (self.source(name, folder) for name in names)), None)

    def nearest(self, names: Sequence[str], folder: str) -> Source | None:
        """The file in this folder, or else in the nearest above it."""
        return next(filter(None, (self.first_of(names, each) for each in upwards(folder))), None)

    def matching(self, pattern: str) -> list[str]:
        """The known files whose paths fit the pattern."""
        return [path for path in self.run.ledger.known_paths() if self.fits(path, pattern)]

    def fits(self, text: str, pattern: str) -> bool:
        """Whether the text fits a pattern in which `*` stands for anything."""
        self.budget.spend(10 + len(pattern) + len(text) // 16)
        first, *parts = pattern.split("*")
        if not (parts and text.startswith(first)):
            return text == pattern
        at = len(first)
        for part in parts[:-1]:
            if (found := text.find(part, at)) < 0:
                return False
            at = found + len(part)
        return text[at:].endswith(parts[-1])

    def scope(self, folder: str, env: Mapping[str, str] | None = None) -> Scope:
        """Where a task's command starts: a new shell, which only exported variables reach."""
        scope = self.run.child(folder)
        scope.variables, scope.settled = {}, {}
        if env:
            self.budget.spend(len(scope.env) + len(env))
            scope.env = {**scope.env, **env}
        return scope

    def shell(self, text: str, origin: Origin, scope: Scope) -> None:
        """Runs a task's command, in the language that its `#!` line names if it has one."""
        language = "bash"
        if shebang := _SHEBANG.match(text):
            language = _LANGUAGES.get(program_name(shebang[1]).rstrip("0123456789."), "other")
        # In a piece of a file, the task's other commands may be missing.
        self.whole &= bool(origin.line) or origin.path.endswith((".json", ".toml"))
        if text.strip():
            self._outputs.append(self.run.script(language, text, scope, origin=origin))

    def run_file(self, language: str, path: str, args: Sequence[str]) -> None:
        """Runs a program's file, of which the runner calls some functions."""
        self.whole = False
        if source := self.source(path):
            self.found = True
            scope = self.run.process(source.path, args)
            self.run.script(language, source.text, scope, origin=source.at(1))

    def start(self, words: Sequence[str], folder: str) -> None:
        self._outputs.append(self.run.start(words, self.scope(folder)))

    def capture(self, text: str, origin: Origin, folder: str) -> str:
        """The output of a command that gives a variable its value."""
        scope = self.scope(folder)
        self.run.script("bash", f"output=$({text}\n)", scope, "", origin)
        return plain("".join(scope.variables.get("output", UNKNOWN)))

    def inherited(self, name: str) -> str | None:
        """The value of a variable in the runner's environment, if it is known to be set."""
        scope = self.run.scope
        if name in scope.env:
            return plain(scope.env[name])
        usual = Scope(scope.place, inherited=scope.inherited).lookup(name)
        return usual[0] if usual else None


def upwards(folder: str) -> Iterator[str]:
    for _ in range(_MOST_FOLDERS_UP):
        yield folder
        folder, below = posixpath.dirname(folder), folder
        if folder in ("", below):
            return
