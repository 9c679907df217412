"""The known files of settings that a command reads, and what they say of it."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

from policies.engine.actions import vocabulary as words
from policies.engine.actions.phrases import Phrase
from policies.engine.actions.standing import names, settings
from policies.engine.actions.standing.fact import IDENTITY, Fact
from policies.engine.actions.standing.families import ALL, Family
from policies.engine.actions.standing.state import Standing
from policies.engine.effects import Command

_CONFIG_FLAG = re.compile(
    r"(?:config|conf|cfg|settings|envfile|varfile|defaults\w*file|inventory|^c|^e)(?:file|path)?$"
)
#: The kinds of place whose name, unlike an address, may stand for any machine.
_IDENTITIES = frozenset(("app", "project", "account", "subscription", "cluster", "stack", "site"))
_PROJECT_FLAGS = (["project"], ["startup", "project"], ["p"], ["s"], ["pl"])
_OF_PROJECT = [
    f"{name}.{ending}"
    for name in ("config", "settings", "config/settings")
    for ending in ("yaml", "yml", "toml", "json")
]
_MOST_FILES = 4


@dataclass(slots=True)
class Files:
    standing: Standing
    family: Family
    command: Command
    phrase: Phrase
    #: The names that may pick one of a file's environments.
    picks: Sequence[str]
    #: Gives the slot that a variable fills for this command, if any.
    slot_of: Callable[[str], str]

    def facts(self, placed: set[str], destroys: bool) -> list[Fact]:
        """`placed` holds the slots that flags, variables and selections have filled."""
        found: list[Fact] = []
        given = list(islice(self._named(), _MOST_FILES))
        for path, as_settings in given:
            if as_settings:
                found += self._of(path, placed)
            elif destroys:
                found += map(Fact.doubted, self._of(path, set()))
        if not any(as_settings for _, as_settings in given):
            for path in islice(self._usual(), _MOST_FILES):
                own = self._of(path, placed)
                placed = placed | {fact.slot for fact in own}
                found += own
        if destroys and not (found or placed or given or self.family.whole or self.family.is_app):
            found += [fact for path in self._mentioning() for fact in self._of(path, placed)]
        if destroys and not (found or placed or self.family.whole):
            found += self._of_own_program() or map(Fact.doubted, self._of_project())
        # With these, a tool leaves the local setup that its files describe.
        leaves = "--linked" in self.command.flags or "--remote" in self.command.flags
        return [fact.doubted() for fact in found] if leaves else found

    def _mentioning(self) -> list[str]:
        """The one known file that has the tool's name in its path, or as an address's scheme."""
        stems, found = {stem for stem in self.family.stems if len(stem) > 3}, []
        workspace = self.standing.effects.place.workspace
        for path, known in self.standing.history.files.items():
            name = path.removeprefix(workspace)
            # A file for one environment is read only if it is asked for.
            if known.names and not names.has_environment(posixpath.basename(name)):
                self.standing.spend(10 + 10 * len(known.names))
                schemes = [each.partition("=")[2].rpartition("://")[0] for each in known.names]
                if not stems.isdisjoint(words.split(" ".join([name, *schemes]))):
                    found.append(path)
        return found if len(found) == 1 else []

    def _of_own_program(self) -> list[Fact]:
        """A program that is part of the project reads the project's settings."""
        by_module = any(each.startswith("python") for each in self.command.via[-1:])
        if not (by_module or self.command.text.startswith(("./", "bin/"))):
            return []
        for name in _OF_PROJECT if not self.command.program.endswith(".sh") else ():
            path = self.standing.resolve(self.command, name)
            if any(self.standing.settings(path)):
                return self._of(path, set())
        return []

    def _of_project(self) -> Iterator[Fact]:
        """The addresses in the folder's own settings, which nothing shows that the tool reads."""
        for name in (*(".env",) * self.family.is_app, "config.yaml", "config.yml", "config.json"):
            entries, _ = self.standing.settings(self.standing.resolve(self.command, name))
            self.standing.spend(5 + 10 * len(entries))
            if name == ".env":
                entries = tuple(e for e in entries if not names.has_environment(e.split("=")[0]))
            for kind, value in settings.in_force(entries, self.picks):
                if kind in names.WHOLES - {"environment"}:
                    yield Fact("setting", (value,), kind, f"as {name} has it")

    def _named(self) -> Iterator[tuple[str, bool]]:
        """The files that the call names, each with whether it is given as settings."""
        standing, command = self.standing, self.command
        given = [
            (value, bool(_CONFIG_FLAG.search("".join(key))))
            for key, value in self.phrase.options[:20]
        ]
        given += [(word, False) for word in self.phrase.operands[:10]]
        for name in (*islice(command.env, 100), *standing.variables):
            if self.family.slot_of_variable(name) == "file":
                given.append((standing.variable(name, command), True))
        for before in standing.effects.commands[max(standing.followed - 4, 0) : standing.followed]:
            if before.program in command.via:
                given += [(path, True) for path in before.flags.get("--env-file", ())[:3]]
        for word, as_settings in given:
            if word and ("." in word or "/" in word or as_settings):
                standing.spend(10)
                path = standing.resolve(command, word.removeprefix("@"))
                if any(standing.settings(path)) or (as_settings and settings.is_settings(path)):
                    yield path, as_settings

    def _usual(self) -> Iterator[str]:
        """The files that the tool reads unasked, those that take precedence first."""
        standing, family = self.standing, self.family
        place = standing.effects.place
        folder = standing.resolve(self.command, "".join(self.command.flags.get("-chdir", ".")[-1:]))
        if not family.whole:
            variants = [f".env.{pick}" for pick in self.picks if pick in names.ENVIRONMENTS][:1]
            paths = [f"{folder}/{name}" for name in (*variants, ".env")]
            known = [path for path in paths if any(standing.settings(path))]
            # Only some frameworks read `.env.local`.
            yield from known or [f"{folder}/.env.local"]
        # `mvn flyway:clean` reads Flyway's.
        task = self.phrase.path[0][:1] if family.is_app and self.phrase.path else []
        own, listed = {*family.stems, *task}, _compiled(family.files)
        standing.spend(20 + len(standing.history.files))
        history = standing.history.files.items()
        known = [*standing.files, *(path for path, each in history if each.names or each.sources)]
        bases = [folder] if family.by_folder else [folder, place.workspace, place.home]
        if family.is_app:
            given = [value for key, value in self.phrase.options[:20] if key in _PROJECT_FLAGS]
            bases = [*(standing.resolve(self.command, value) for value in given), *bases]
        for base in dict.fromkeys(bases):
            for path in dict.fromkeys(known):
                if path.startswith(f"{base}/"):
                    name = path[len(base) + 1 :]
                    if listed.fullmatch(name) or not own.isdisjoint(_owners(name)):
                        yield path

    def _of(self, path: str, placed: set[str]) -> list[Fact]:
        entries, original = self.standing.settings(path)
        self.standing.spend(10 + 20 * len(entries))
        family, name = self.family, posixpath.basename(path)
        source, has_variables = f"as {name} has it", settings.holds_variables(path)
        if entries and has_variables:
            return [
                Fact(slot, (value,), key, source)
                for key, value in settings.split(entries).items()
                if (slot := self.slot_of(key)) and placed.isdisjoint((slot, ALL))
            ]
        # A project's own address comes before any file, and so does a tool's selection.
        addressed = family.is_app and "host" in placed
        selected = not (family.is_app or family.by_folder) and any(map(family.is_whole, placed))
        if not entries:
            if original and not (addressed or ALL in placed) and family.is_app >= has_variables:
                copied = (posixpath.basename(original),)
                source = f"which {name} is a copy of"
                return [Fact("file", copied, "the file", source, picked=True)]
            return []
        places = settings.in_force(
            settings.of_database(entries) if family.is_app else entries, self.picks
        )
        was_picked = any(kind == "section" and value in self.picks for kind, value in places)
        if addressed or (not was_picked and (selected or ALL in placed)):
            return []
        facts = [
            Fact(
                IDENTITY if kind in _IDENTITIES else "setting",
                (value,),
                kind or "setting",
                source,
                picked=not family.is_app and kind not in ("", "database", "dataset"),
            )
            for kind, value in places
            if was_picked or kind not in placed
        ]
        # An operand may name a section, or only a thing of the same name.
        for operand in () if family.whole else self.phrase.operands[1:4]:
            if ("section", operand) in (named := settings.in_force(entries, [operand])):
                facts += [Fact("setting", (v,), k or "setting", source).doubted() for k, v in named]
        return facts


@lru_cache(maxsize=32)
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern or "(?!)")


_OWNED = re.compile(
    r"(?:\.?config/|conf/|src/main/resources/)?\.?([a-z0-9_-]{2,40}?)"
    r"(?:(?:[._-]?(?:rc|config|cfg|file))?(?:\.\w+)?|/(?:config|settings|project|state|context|current|profiles?|cli|env|\1)(?:\.\w+)?)"
)


@lru_cache(maxsize=256)
def _owners(name: str) -> tuple[str, ...]:
    """The tools that `.foorc`, `foo.toml` or `.config/foo/config.yml` belongs to."""
    found = _OWNED.fullmatch(name.lower()) if len(name) < 100 else None
    stem = re.sub("[-_]", "", found[1]) if found else ""
    return (stem, stem.removesuffix("ctl").removesuffix("cli")) if stem else ()
