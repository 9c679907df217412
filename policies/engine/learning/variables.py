"""The variables that a call leaves exported or prints, without their secrets."""

import re
from collections.abc import Sequence
from itertools import islice

from policies.engine.actions.standing import names, settings
from policies.engine.actions.standing.state import Standing
from policies.engine.actions.targets import says_production
from policies.engine.effects import UNKNOWN, Command
from policies.engine.history import Selection
from policies.engine.learning import reports
from policies.engine.learning.lesson import Lesson

_NAME = re.compile(r"[A-Za-z_]\w{0,80}")
_OF_DATA = ("_DB_PATH", "_DATA_PATH", "_CONFIG_PATH")
_FOLDER = re.compile(r"(?:[/~]|[A-Za-z]:[/\\])[\w ./\\-]{0,300}")
_WORD = re.compile(r"(?<![\w:/@.-])[A-Za-z.][\w.-]{2,40}(?![\w:@])")
_ASSIGNED = re.compile(
    r"^(?:declare -x |export )?([A-Z][A-Z0-9_]{1,60})(?:=|: | {2,80})\"?([^\s\"]{1,500})", re.M
)
_ECHOED = re.compile(
    r"(?:^|[;&\n] *| (?=printenv))"
    r"(?:(?:echo|write-output|write-host) +\"?\$(?:env:|\{)?|printenv +|\$env:)"
    r"(\w{1,60})\}?\"? *(?=$|[;&|\n])",
    re.I,
)


def take_exports(lesson: Lesson, standing: Standing) -> None:
    exported = lesson.effects.exported
    if not exported or (lesson.failed and not _exports_come_first(lesson)):
        return
    for name, value in islice(exported.items(), 100):
        if not _NAME.fullmatch(name) or (name.endswith("PATH") and not name.endswith(_OF_DATA)):
            continue
        sourced = standing.selections.get(f"${name}") != lesson.history.selections.get(f"${name}")
        kept = _kept(lesson, name, value)
        if sourced and value and UNKNOWN in kept:
            continue  # The file's settings say more than its masked text does.
        standing.forget([name])
        if value:
            standing.variables[name] = kept
        if value and kept == UNKNOWN and (hints := _hints(lesson, name, value)):
            standing.selections[f"${name}"] = Selection(hints)


def _exports_come_first(lesson: Lesson) -> bool:
    commands = lesson.effects.commands
    last = max((at for at, each in enumerate(commands) if each.program == "export"), default=0)
    return not any(reports.acts(each) and not each.captured for each in commands[:last])


def _kept(lesson: Lesson, name: str, value: str) -> str:
    if names.is_secret(name):
        return UNKNOWN
    kept = names.bare(value) or (value if " " in value and _FOLDER.fullmatch(value) else "")
    return kept if kept and lesson.may_keep(f"{name}={kept}") else UNKNOWN


def _hints(lesson: Lesson, name: str, value: str) -> tuple[str, ...]:
    """What `export URL=$PROD_URL` or a key that starts `sk_live_` says without its value."""
    if mode := names.mode_of_key(value):
        return (mode,)
    found = re.search(rf"\b{name} ?= ?\"?(\$[^\n;&]{{1,200}})", lesson.effects.script[:8000], re.I)
    said = _WORD.findall(found[1].replace("env:", "")) if found and UNKNOWN in value else []
    hints = [word for word in said if says_production(word)][:2]
    return (*hints, UNKNOWN) if hints else ()


def take_shown(lesson: Lesson, standing: Standing, commands: Sequence[Command]) -> None:
    """The values that `env`, `printenv` or `echo` has printed."""
    script = lesson.effects.script[:2000]
    lists = any(
        each.program in ("env", "printenv", "set") and not each.wrapper for each in commands
    )
    echoed = _ECHOED.findall(script)
    if not (lists or echoed or "env:" in script.lower() or re.search(r"echo .{0,80}\$", script)):
        return
    if any(each.remote for each in commands):
        return
    text = reports.printed(lesson)
    pairs = [(name, value) for name, value in _ASSIGNED.findall(text) if lists or name in script]
    lines = text.strip().splitlines()
    if echoed and (len(lines) == len(echoed) or (len(echoed) == 1 and _ECHOED.match(script))):
        pairs += zip(echoed, lines, strict=False)
    doubt = (UNKNOWN,) if reports.shows_files(lesson) else ()
    for name, value in pairs[:100]:
        kept = settings.split(settings.read(f"{name}={value}")).get(name)
        if kept and standing.variables.get(name) != kept:
            chosen = standing.selections.get(f"${name}", Selection()).chosen
            standing.selections[f"${name}"] = Selection(chosen, (kept, *doubt))
