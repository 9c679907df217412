"""The folders outside the workspace that the session has made, and may therefore remove."""

import posixpath
import re

from policies.engine.effects import UNKNOWN, Access, How, PathEffect
from policies.engine.learning.lesson import Lesson, forget_within
from policies.engine.paths import Zone, within

#: How a folder is filed until the session has used it, if it may have been there before.
_PERHAPS = "mkdir -p"
_SCRATCH = re.compile(
    r"(?i)(?<![a-z])(?:te?mp|scratch\w*|tests?|testing|sandbox|build|out|output|cache|bench\w*|repro"
    r"|spike|experiments?|trial|demo|stage|staging|preview|playground|fixtures?|debug|probe|try|poc"
    r"|verify|check|copy|bundle|extract\w*|unpack\w*|e2e|smoke|throwaway|workdir|venv|agent)"
    r"(?![a-z])"
)
#: After one of these, a failed `mkdir` may not have failed the call.
_GOES_ON = re.compile(r"[;\n|]|(?<![&>])&(?![&>])")
_REFUSED = re.compile(r"(?i)file exists|already exists|permission denied|cannot create")
_CREATED = re.compile(r"created directory [\u2018'\"]?([^\n\u2019'\"]{1,500})")
_LISTERS = {"ls", "find", "tree", "get-childitem", "dir"}


def learn(lesson: Lesson) -> None:
    effects, made = lesson.effects, lesson.history.made
    for effect in effects.paths[:100]:
        if effect.command and effect.command.remote:
            continue
        if effect.access is Access.DELETE and effect.how is not How.MOVE and not effect.filtered:
            forget_within(made, effect.path)
        elif effect.access is Access.WRITE and not lesson.failed and (by := _maker(lesson, effect)):
            lesson.put("made", effect.path, by)
    if made:
        _doubt(lesson)


def _maker(lesson: Lesson, effect: PathEffect) -> str:
    """The program that made the folder; empty unless it is likely that it was not there before."""
    command, place, path = effect.command, lesson.effects.place, effect.path
    copies = command is not None and command.program == "cp" and effect.recursive
    if not command or command.program == "git" or not (effect.how is How.FOLDER or copies):
        return ""
    if place.zone(path) is not Zone.OUTSIDE or within(place.workspace, path):
        return ""
    if UNKNOWN in path or "*" in path or _REFUSED.search(lesson.output):
        return ""
    lenient = copies or not {"--parents", "-force"}.isdisjoint(command.flags)
    strict = command.program in ("mkdir", "new-item") and not (lenient or command.origin)
    if strict and not _GOES_ON.search(lesson.effects.script.strip()):
        return command.program
    if path in map(place.at(command.cwd).resolve, _CREATED.findall(lesson.output)[:20]):
        return command.program
    history = lesson.history
    if any(
        within(known, path)
        for known in (*history.files, *history.checkouts)
        if known not in lesson.effects.left
    ):
        return ""
    own = path.removeprefix(posixpath.commonprefix([path, place.workspace]).rpartition("/")[0])
    return _PERHAPS if _SCRATCH.search("/".join(own.split("/")[-2:])) else ""


def _doubt(lesson: Lesson) -> None:
    """A folder is no longer the session's own once it holds what the session did not make."""
    effects, made = lesson.effects, lesson.history.made
    place, foreign = effects.place, False
    for effect in effects.paths[:100]:
        if effect.how is How.MOVE and effect.access is Access.DELETE:
            own = any(within(effect.path, folder) for folder in made)
            foreign = not own and place.zone(effect.path) is not Zone.TEMPORARY
        elif effect.how is How.MOVE and foreign:
            for folder in [folder for folder in made if within(effect.path, folder)]:
                del made[folder]
    unused = [folder for folder, by in made.items() if by == _PERHAPS]
    for command in effects.commands[:20] if unused else ():
        at = place.at(command.cwd)
        paths = [at.resolve(word.rpartition("=")[2]) for word in command.words[1:20]]
        paths += [at.cwd, *(each.path for each in effects.paths[:50] if each.command is command)]
        for folder in unused:
            if made.get(folder) != _PERHAPS or not any(within(path, folder) for path in paths):
                continue
            if command.program not in _LISTERS:
                made[folder] = _PERHAPS if command.program in ("mkdir", "cd") else "mkdir"
            elif _lists_something(lesson.output, folder):
                del made[folder]
    for effect in effects.paths[:20] if not effects.commands else ():
        for folder in unused:
            if effect.access is Access.WRITE and within(effect.path, folder):
                made[folder] = "mkdir"


def _lists_something(output: str, folder: str) -> bool:
    lines = [line.strip() for line in output.splitlines()[:200]]
    nothing = (" .", " ..", posixpath.basename(folder), " files")
    return any(
        line not in ("", ".", "..") and not line.startswith("total ") and not line.endswith(nothing)
        for line in lines
    )
