"""Reading a script that stands in a file."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from policies.engine.effects import UNKNOWN, Origin, ScriptFile, Trouble
from policies.engine.programs.budget import STEP
from policies.engine.programs.ledger import Ledger, plain
from policies.engine.programs.run import Run
from policies.engine.programs.scope import Scope
from policies.engine.steps import OverLimit, Source

_EMPTIED = re.compile(r'\$\{?(\w{1,80})(:\?)?[^\s/]{0,80}/"?\*')
_NO_UNSET = re.compile(r"\bset [^\n]{0,40}(?:-[a-zA-Z]{0,9}u|nounset)|\A#![^\n]{0,80} -\w{0,9}u")
_GUARDED = re.compile(r'-[znd] "?\$\{?(\w{1,80})|\$\{(\w{1,80}):\?')


@contextmanager
def reading(
    ledger: Ledger, scope: Scope, origin: Origin, language: str, text: str
) -> Iterator[ScriptFile]:
    """Round the reading of a file's text.

    The agent cannot reword a file that the session only remembers, so such a file has a budget of
    its own, and what cannot be read of it is noted instead of stopping the call.
    """
    effects, budget = ledger.effects, ledger.budget
    known = None if ("", origin.path) in ledger.files else ledger.history.files.get(origin.path)
    partial = bool(known and known.partial)
    start = Origin(shown(origin.path, scope), 0 if partial else origin.line)
    file = ScriptFile(start, language, plain(text), partial=partial, remembered=bool(known))
    effects.scripts.append(file)
    budget.spend(len(effects.scripts) * STEP // 10 if ledger.remembered else 0)
    outer = ledger.origin, ledger.remembered, ledger.doubts
    first_path, first_trouble, left = len(effects.paths), len(effects.unreadable), budget.left
    outermost = bool(known) and not (ledger.remembered or ledger.running_tasks)
    ledger.origin, ledger.remembered = start, ledger.remembered or bool(known)
    if outermost:
        budget.left = budget.for_files
    try:
        yield file
    except (OverLimit, RecursionError) as error:
        if not known:
            raise
        file.trouble = error.trouble if isinstance(error, OverLimit) else Trouble.TOO_DEEP
    finally:
        ledger.origin, ledger.remembered, ledger.doubts = outer
        if outermost:
            budget.for_files, budget.left = budget.left, left
    if known and effects.unreadable[first_trouble:]:
        file.trouble = file.trouble or effects.unreadable[first_trouble].trouble
        del effects.unreadable[first_trouble:]
    emptied = [each for each in effects.paths[first_path:] if each.path == f"{UNKNOWN}/*"]
    if emptied and _guards_its_variables(text):
        for effect in emptied:
            effect.path = f"{UNKNOWN}/{UNKNOWN}/*"


def shown(path: str, scope: Scope) -> str:
    return path.removeprefix(scope.place.workspace.rstrip("/") + "/")


def source_of(file: ScriptFile, run: Run) -> Source:
    """What the reader of another language needs to know of how its file was started."""
    scope, ledger = run.scope, run.ledger

    def find(word: str) -> tuple[str, str] | None:
        ledger.budget.spend(STEP // 4)
        path, text = run.resolve(word), run.written(word)
        known = ledger.history.files.get(path)
        if not text or UNKNOWN in text or (known and known.partial):
            return None
        ledger.budget.spend(4 * len(text))
        effects = ledger.effects
        effects.scripts.append(replace(file, origin=Origin(shown(path, scope)), text=text))
        return path, text

    path, args = scope.variables.get("0", (UNKNOWN,))[0], scope.variables.get("@")
    given = None if args is None or file.partial else tuple(map(plain, args))
    env = {name: plain(value) for name, value in {**scope.inherited, **scope.env}.items()}

    def modules() -> list[str]:
        names = (each.rpartition("/")[2] for each in ledger.known_paths() if each.endswith(".py"))
        return [name.removesuffix(".py") for name in names if name != path.rpartition("/")[2]]

    return Source(plain(path), given, env, file.partial, find, modules)


def _guards_its_variables(text: str) -> bool:
    """Whether the script stops before `"$NAME"/*` can come to mean `/*`."""
    guarded = {name for names in _GUARDED.findall(text) for name in names}
    return bool(_NO_UNSET.search(text)) or all(
        checked or name in guarded for name, checked in _EMPTIED.findall(text)
    )


def lines_that_ran(text: str, first: int, starts: set[int], ran: set[int]) -> str:
    """The text with the other commands' lines left blank."""
    lines, kept = text.split("\n"), True
    for at in range(len(lines)):
        if first + at in starts:
            kept = first + at in ran
        if not kept:
            lines[at] = ""
    return "\n".join(lines)
