"""Path globs.

A path has up to three spellings: absolute, from a home folder and from the workspace. They are
joined into one *probe*, so that a single RE2 pass tries every pattern against all of them. In a
probe each spelling starts with NUL and ends with a mark that says how far the effect reaches.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from fnmatch import filter as names_matching
from functools import cached_property
from itertools import pairwise

from policies.engine.effects import Access, How, PathEffect
from policies.engine.paths import Place, within
from policies.engine.rules.metering import STEP, Meter
from policies.engine.rules.patterns import RegexSet, encoded, glob_source, has_glob
from policies.engine.rules.problems import BadPattern

_ITSELF, _READ_THROUGH, _REMOVED_WHOLE = "\x00", "\x01", "\x02"
_NO_MARKS = str.maketrans("\x00\x01\x02", "   ")
_CHARACTER = r"[^/\x00-\x02]"
_FOLDERS = rf"(?:/{_CHARACTER}*)*"
_DRIVE = re.compile(r"[a-z]:/")
_WILDCARD = re.compile(r"[*?\[]")
_BRACES = re.compile(r"\{([^{}]*)\}")
_WINDOWS = Place.of("C:\\")
_MOST_SPELLINGS = 256
_MOST_GUESSES = 24
_LONGEST_GLOB = 256


def spellings(pattern: str) -> list[str]:
    """A pattern with its braces written out, each from `/`, `~/`, `./` or `**/`."""
    done: list[str] = []
    waiting = [pattern.lower().replace("\\", "/")]
    while waiting:
        glob = waiting.pop()
        if braces := _BRACES.search(glob.replace("${home}", "~")):
            head, tail = braces.string[: braces.start()], braces.string[braces.end() :]
            waiting += [head + choice + tail for choice in braces[1].split(",")]
        else:
            done.append(_anchored(glob))
        if len(done) + len(waiting) > _MOST_SPELLINGS:
            raise BadPattern(f"the braces give more than {_MOST_SPELLINGS} patterns.")
    return done


def _anchored(glob: str) -> str:
    glob = glob.replace("${home}", "~").replace("$home", "~")
    if ".." in glob.split("/"):
        raise BadPattern("a path pattern cannot hold `..`. Start it with `/`, `~/` or `**/`.")
    if glob.endswith("/") and glob != "/":
        glob += "**"
    if _DRIVE.match(glob):
        return _WINDOWS.resolve(glob).lower()
    if glob.partition("/")[0] in ("", "~", ".", "**"):
        return glob
    return f"./{glob}" if "/" in glob else f"**/{glob}"


def _source(glob: str) -> str:
    first, *rest = glob.split("/")
    source = r"[^\x00-\x02]*" if first == "**" else glob_source(first, _CHARACTER)
    for name in rest:
        source += _FOLDERS if name == "**" else "/" + glob_source(name, _CHARACTER)
    return source


def _sources(glob: str) -> Iterable[str]:
    """Expressions for the glob, and for the folders above it, which a recursive effect reaches."""
    yield _source(glob) + r"\x00"
    names = glob.removesuffix("/**").split("/")
    for depth in range(1, len(names)):
        if has_glob(names[depth - 1]):
            continue
        # Searching `/etc`, a home folder or the workspace is not reading one file in it.
        close = depth == len(names) - 1 and depth > (2 if names[0] == "" else 1)
        yield _source("/".join(names[:depth]) or "/") + (r"[\x01\x02]" if close else r"\x02")


def _anywhere_in_probe(sources: Iterable[str]) -> str:
    return rf"(?s:.*)\x00(?:{'|'.join(dict.fromkeys(sources))})(?s:.*)"


class PathPattern:
    """Matches a path that fits any of the globs, and none of those that start with `!`."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self.globs = [glob for p in patterns if p[0] != "!" for glob in spellings(p)]
        self._excluded = [glob for p in patterns if p[0] == "!" for glob in spellings(p[1:])]
        if not self.globs:
            raise BadPattern('every pattern starts with `!`. Put "**" first to mean "all but".')
        self.source = _anywhere_in_probe(s for glob in self.globs for s in _sources(glob))
        self._exclusion = _anywhere_in_probe(_source(glob) + r"\x00" for glob in self._excluded)

    @cached_property
    def _set(self) -> RegexSet:
        return RegexSet([self.source, self._exclusion] if self._excluded else [self.source])

    def matches(self, probe: bytes) -> bool:
        return self._set.matching(probe) == [0]


def probe(path: str, place: Place, reach: str = "") -> bytes:
    if not path.isprintable():
        path = path.translate(_NO_MARKS)
    forms = [path]
    if (below_home := place.below_home(path)) is not None:
        forms.append(f"~/{below_home}" if below_home else "~")
    if place.worktrees and (below := place.below_worktree(path)):
        forms.append(f"./{below}")
    path, workspace = path.lower(), place.workspace.lower()
    if within(path, workspace):
        forms.append("." + path[len(workspace.rstrip("/")) :])
    text = _ITSELF + "\x00".join(forms) + _ITSELF
    if reach:
        text += f"{reach}\x00".join(forms) + reach
    if reach == _REMOVED_WHOLE and within(workspace, path):
        text += f"\x00.{reach}"
    return encoded(text.lower())


class KnownNames:
    """The file names that patterns mention. With no disk, an agent's glob is expanded on these."""

    def __init__(self, patterns: Iterable[PathPattern]) -> None:
        children = defaultdict(set)
        for glob in {glob for pattern in patterns for glob in pattern.globs}:
            names = glob.split("/")
            for parent, name in pairwise(names):
                if name.strip("*"):
                    children[parent].add(name.replace("*", ""))
        self._children = {parent: sorted(names) for parent, names in children.items()}

    def probes(self, effect: PathEffect, place: Place, meter: Meter) -> list[bytes]:
        """One probe for each path that the effect may touch."""
        reach = ""
        if effect.access is Access.DELETE and (effect.recursive or effect.how is How.MOVE):
            reach = _REMOVED_WHOLE
        elif effect.access is Access.READ and effect.recursive:
            reach = _READ_THROUGH
        reach = "" if effect.filtered else reach
        probes = [probe(effect.path, place, reach)]
        if has_glob(effect.path) and len(effect.path) <= _LONGEST_GLOB:
            paths = self._expand(effect.path, place, meter)
            probes += [probe(path, place, reach) for path in paths]
        meter.spend(len(probes) * (3 * STEP + len(effect.path)))
        return probes

    def _expand(self, glob: str, place: Place, meter: Meter) -> list[str]:
        fixed = _WILDCARD.split(glob, maxsplit=1)[0].rpartition("/")[0]
        paths = [fixed]
        for name in glob[len(fixed) + 1 :].split("/"):
            paths = [
                f"{folder}/{guess}"
                for folder in paths
                for guess in (name, *self._guesses(folder, name.lower(), place, meter))
            ][:_MOST_GUESSES]
        return paths[1:] if glob.startswith(f"{fixed}/") else []

    def _guesses(self, folder: str, glob: str, place: Place, meter: Meter) -> list[str]:
        meter.spend(STEP)
        if not has_glob(glob):
            return []
        parents = [folder.rpartition("/")[2].lower()]
        if place.below_home(folder) == "":
            parents.append("~")
        if folder == place.workspace:
            parents.append(".")
        # `.env*` aims at a name. `*.json` does not, although `biome.json` could be among them.
        if not has_glob(glob[0]) and (glob[0] == "." or not has_glob(glob[:3])):
            parents.append("**")
        start = _WILDCARD.split(glob, maxsplit=1)[0]
        names: list[str] = []
        for parent in parents:
            known = self._children.get(parent, [])
            names += known[bisect_left(known, start) : bisect_left(known, start + "\uffff")]
        meter.spend(STEP * (5 + len(names)))
        if not glob.startswith("."):
            names = [name for name in names if not name.startswith(".")]
        return names_matching(names, glob) if names else []
