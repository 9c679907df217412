"""Output that plainly states a tool's current selection, or a variable's value."""

import re
from collections.abc import Iterator, Sequence

from policies.engine.actions import phrases
from policies.engine.actions import vocabulary as words
from policies.engine.actions.phrases import Phrase
from policies.engine.actions.standing import names, settings, switches
from policies.engine.actions.standing.families import Family, family_of
from policies.engine.actions.standing.state import Standing
from policies.engine.actions.standing.switches import Switch
from policies.engine.effects import UNKNOWN, Access, Command, How
from policies.engine.history import Selection
from policies.engine.learning.lesson import Lesson

_EVERYDAY = words.EVERYDAY_READERS | words.EVERYDAY_WRITERS
_SILENT = frozenset(
    ("cd", "pushd", "export", "set", "source", ".", "unset", "true", "head", "tail")
)
_LISTS_VARIABLES = frozenset(("env", "printenv", "set", "export", "declare", "echo", "printf"))
#: A command asks where its tool stands if it has no other words than these, and a kind of place.
_ASKS = names.word_set(
    "whoami status about info current show get list ls view value caller identity active print "
    "describe display which"
)
_FRAMES = names.word_set("config configurations configure auth sts core me use")
_ALONE = names.word_set("whoami status about info identity current config configure use")
_MARK = re.compile(
    r"(?:^|\s)(?:\*|=>|[✔✓▶→]|\((?:current|active|selected)\)|True)(?=\s|$)|(?<=\w)\*(?=\s|$)"
)
_TOKEN = re.compile(r"[^\s|│*()\"',]+")
_STATES = re.compile(
    r"\b(?:using|current|active|switched|logged in|connected|running at|target)", re.I
)
_NAMED = re.compile(r"\b([A-Za-z]{3,14})(?: is| set to|:)? [\"'\[]?([\w][\w.:/@-]{0,200})")
_URL = re.compile(r"\b[a-z][\w+]{1,20}://[^\s\"',)\x1b]{1,300}")
_COLOUR = re.compile(r"\x1b\[[\d;]{0,20}m")
_ASSIGNED = re.compile(
    r"^(?:declare -x |export )?([A-Z][A-Z0-9_]{1,60})(?:=|: | {2,80})\"?([^\s\"]{1,500})", re.M
)
_ECHOED = re.compile(
    r"(?:^|[;&\n] *)(?:(?:echo|write-output|write-host) +\"?\$(?:env:|\{)?|printenv +|\$env:)"
    r"(\w{1,60})\}?\"? *(?=$|[;&|\n])",
    re.I,
)
_DESTROYS = re.compile(r", [1-9]\d{0,5} to destroy|# \S{1,300} will be destroyed")
_LONGEST = 8000

Places = list[tuple[str, str]]


def acts(command: Command) -> bool:
    """Whether it is a tool's own command, and not the shell's plumbing."""
    return command.program == "ssh" or not (command.wrapper or command.program in _EVERYDAY)


def shows_files(lesson: Lesson) -> bool:
    """Whether the output may hold text that someone else wrote."""
    effects = lesson.effects
    return any(each.access is Access.READ and each.how is How.PLAIN for each in effects.paths)


def take(lesson: Lesson, standing: Standing, commands: Sequence[Command]) -> None:
    printing = [
        each for each in commands if not (each.wrapper or each.captured or each.program in _SILENT)
    ]
    if "$" in lesson.effects.script or any(each.program in _LISTS_VARIABLES for each in commands):
        _take_variables(lesson, standing, commands)
    tools = [each for each in printing if acts(each)]
    for command in tools[:10] if not lesson.failed or len(tools) > 1 else ():
        family = family_of(command)
        if command.args[:1] in (("plan",), ("show",)) and _DESTROYS.search(lesson.output):
            standing.note_plan(command, destroys=True)
        if (asked := _asked(command, family)) is None:
            continue
        text = _text(lesson)
        lines = text.strip().splitlines()
        own = lines[:1] if command is printing[0] else lines[-1:] if command is printing[-1] else []
        places = _places(text, asked, own if len(printing) > 1 or len(lines) == 1 else [])
        # Among other tools' output, a line may be anyone's.
        mixed = shows_files(lesson) or any(family_of(each).name != family.name for each in tools)
        first = command is printing[0] and places == [(asked, "".join(own).strip())]
        _show(standing, family, command, places, doubtful=mixed and not first)


def take_from_mcp(
    lesson: Lesson, standing: Standing, family: Family, phrase: Phrase, chosen: Sequence[Switch]
) -> None:
    said = phrase.path[0] if phrase.path else []
    asked = chosen[0].slot if chosen else None if phrase.options else _asked_in(said)
    if asked is not None:
        text = _text(lesson)
        lone = [] if chosen or "\n" in text.strip() else [text]
        _show(standing, family, None, _places(text, asked, lone), doubtful=False)


def _text(lesson: Lesson) -> str:
    return _COLOUR.sub("", lesson.output[:_LONGEST]).removeprefix("\ufeff")


def _asked(command: Command, family: Family) -> str | None:
    """The kind of place that a command asks about: empty for any, and None if it does not ask."""
    if command.program in ("kubectx", "kubens", "get-azcontext") and not command.args:
        return "namespace" if command.program == "kubens" else "context"
    if not family.whole:
        for switch in switches.of_command(command)[:1]:
            return None if switch.defines else switch.slot
    said = words.split(" ".join(command.args[:6])[:200])
    if _ASKS.isdisjoint(said) and len(command.args) > 2:
        return None
    phrase = phrases.of_words(command.program, command.words[1:20])
    if family.overridden(command.flags) or any(
        value and names.noun_of(key) for key, value in phrase.options
    ):
        return None  # It asks about the place that it names.
    said = words.split(" ".join(phrase.operands[:6])[:200])
    if family.is_app:
        said = said[1:] if said[:1] in (["artisan"], ["console"]) else said
        return "" if said == ["about"] else None
    if command.program == "kubectl" and said[:1] not in (["config"], ["cluster"]):
        return None
    return _asked_in(said)


def _asked_in(said: Sequence[str]) -> str | None:
    rest = [word for word in said if word not in _ASKS and word not in _FRAMES]
    if not rest:
        return "context" if "configurations" in said else None if _ALONE.isdisjoint(said) else ""
    noun = names.noun_of(rest) if len(rest) == 1 else ""
    return noun if noun and noun not in ("app", "instance", "repository", "deployment") else None


def _places(text: str, asked: str, lone: Sequence[str]) -> Places:
    for line in lone:
        if asked and " " not in line.strip() and line.strip() != "(unset)":
            return [(asked, line.strip())]
    lines = [line[:500] for line in text.splitlines()[:200]]
    marked = [line for line in lines if _MARK.search(line) and ": " not in line]
    if len(marked) == 1:
        first, *others = _TOKEN.findall(_MARK.sub(" ", marked[0])) or [""]
        # Its other columns may describe it in prose, or name a namespace within it.
        others = [
            word
            for at, word in enumerate(others)
            if "://" in word
            or (
                at < 3
                and re.search("[-_]", word)
                and "@" not in word
                and (at < 1 or "NAMESPACE" not in text)
            )
        ]
        return [(asked or "context", word) for word in (first, *others)]
    found = [place for place in settings.in_force(settings.read(text)) if place[0]]
    return found + [place for line in lines for place in _stated(line) if place not in found]


def _stated(line: str) -> Iterator[tuple[str, str]]:
    if _STATES.search(line):
        for at in range(min(len(line), 200)):
            found = _NAMED.match(line, at)
            if found and (noun := names.noun_of([found[1].lower()])):
                yield noun, found[2].rstrip(".")
        yield from (("server", url.rstrip(".")) for url in _URL.findall(line))


def _show(
    standing: Standing, family: Family, command: Command | None, places: Places, doubtful: bool
) -> None:
    slots: dict[str, list[str]] = {}
    for kind, value in places[:20]:
        if family.name == "kubectl" and kind in ("namespace", "project"):
            kind = "namespace"
        elif family.whole or kind not in names.PARTS:
            kind = family.whole or "context"
        if "@" not in value or ":" in value:
            slots.setdefault(kind, []).append(value)
    for slot, values in slots.items():
        if shown := names.bare_names(values):
            before = standing.selected(family, command).get(slot, Selection()).shown
            doubted = tuple(dict.fromkeys((UNKNOWN, *shown, *before)))[:12]
            standing.show(family, slot, doubted if doubtful else shown, command)


def _take_variables(lesson: Lesson, standing: Standing, commands: Sequence[Command]) -> None:
    script = lesson.effects.script[:2000]
    lists = any(
        each.program in ("env", "printenv", "set") and not each.wrapper for each in commands
    )
    echoed = _ECHOED.findall(script)
    if not (lists or echoed or "env:" in script.lower() or re.search(r"echo .{0,80}\$", script)):
        return
    if any(each.remote for each in commands):
        return
    text = _text(lesson)
    pairs = [(name, value) for name, value in _ASSIGNED.findall(text) if lists or name in script]
    lines = text.strip().splitlines()
    if echoed and (len(lines) == len(echoed) or (len(echoed) == 1 and _ECHOED.match(script))):
        pairs += zip(echoed, lines, strict=False)
    doubt = (UNKNOWN,) if shows_files(lesson) else ()
    for name, value in pairs[:100]:
        kept = settings.split(settings.read(f"{name}={value}")).get(name)
        if kept and standing.variables.get(name) != kept:
            chosen = standing.selections.get(f"${name}", Selection()).chosen
            standing.selections[f"${name}"] = Selection(chosen, (kept, *doubt))
