"""What a session's standing says of one command or MCP call."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from policies.engine.actions import vocabulary as words
from policies.engine.actions.phrases import Phrase
from policies.engine.actions.standing import names, settings, tunnels
from policies.engine.actions.standing.families import ALL, Family, named
from policies.engine.actions.standing.state import SOURCED, Standing
from policies.engine.effects import UNKNOWN, Command
from policies.engine.history import Selection

_VARIABLE = re.compile(r"(?:\$(?:env:|\{)?|env(?:iron)?\W{1,2}(?:get\W\W)?)([A-Z][A-Z0-9_]{1,60})")
_CONFIG_FLAG = re.compile(
    r"(?:config|conf|cfg|settings|envfile|varfile|defaults\w*file|inventory|^c|^e)(?:file|path)?$"
)
#: The kinds of place whose name, unlike an address, may stand for any machine.
_IDENTITIES = frozenset(("app", "project", "account", "subscription", "cluster", "stack", "site"))
_MOST_FILES = 4


@dataclass(frozen=True, slots=True)
class Fact:
    slot: str
    #: With `UNKNOWN` among them, they can speak only for production.
    names: tuple[str, ...]
    #: For the trace, as in "kubectl context prod-eu, chosen earlier in the session".
    what: str
    source: str
    #: It is where the tool is told to connect, so another machine there is surely not this one.
    direct: bool = False
    #: It names an account or a cluster that was picked, for which `dev` means one's own.
    picked: bool = False

    def doubted(self) -> "Fact":
        return replace(self, names=(*self.names, UNKNOWN), direct=False)


class Facts:
    def __init__(
        self, standing: Standing, family: Family, command: Command | None, phrase: Phrase
    ) -> None:
        self.standing, self.family, self.command, self.phrase = standing, family, command, phrase
        self.taken = self._taken()

    def _taken(self) -> set[str]:
        """The slots that the call fills itself."""
        family, command = self.family, self.command
        taken = family.overridden(command.flags) if command else set()
        if command and "aws-vault" in command.via:
            taken.add("profile")
        if command and family.is_database:
            operand = () if command.program == "pg_restore" else command.args[:1]
            given = [*operand, *command.flags.get("--url", ()), *command.flags.get("--dbname", ())]
            if any(names.is_address(word) or UNKNOWN in word for word in given):
                taken.add(ALL)
            elif given and family.name != "redis":
                taken |= {"database", "url"}
        elif not family.whole:
            for key, value in self.phrase.options:
                if noun := names.noun_of(key):
                    every = noun in names.WHOLES and not family.is_app and value
                    taken.add(ALL if every else noun)
                elif key in (["local"], ["config"]) or (
                    len("".join(key)) == 1 and names.is_address(value)
                ):
                    taken.add(ALL)
            if family.is_app and any(map(names.is_address, self.phrase.operands[:20])):
                taken.add(ALL)
        return taken

    def found(self, destroys: bool) -> list[Fact]:
        facts = self._own()
        for name in self.family.borrows:
            other = Facts(self.standing, named(name), self.command, self.phrase)._own()
            facts += (
                other
                if self.command
                else [
                    fact.doubted()
                    for fact in other
                    if "context" not in self.taken and ALL not in self.taken
                ]
            )
        facts += self._aliases(facts)
        if self.command and not self.command.remote:
            facts += self._from_files(self.command, facts, destroys)
            facts += self._mentioned(self.command)
            if not facts and ALL not in self.taken:
                facts += self._last_resort(self.command, destroys)
        return facts

    def _own(self) -> list[Fact]:
        """Its selections, each unless a variable or a flag takes its place."""
        if ALL in self.taken:
            return []
        family, command = self.family, self.command
        facts = [
            fact
            for slot, selection in self.standing.selected(family, command).items()
            for fact in self._of_selection(slot, selection)
        ]
        if command:
            given = list(self._of_variables(command))
            for slot in {fact.slot for fact in given if fact.direct and UNKNOWN not in fact.names}:
                whole = family.is_whole(slot)
                facts = [
                    f for f in facts if f.slot != slot and not (whole and family.is_whole(f.slot))
                ]
            facts += given
            endpoints = [fact for fact in given if fact.slot == "endpoint" and fact.direct]
            if family.whole and endpoints and tunnels.is_loopback(endpoints[0].names[0]):
                return endpoints  # An emulator takes any profile.
        if family.is_database and any(fact.slot != "url" for fact in facts):
            facts = [fact for fact in facts if fact.slot != "url"]
        return [fact for fact in facts if fact.slot not in self.taken]

    def _of_selection(self, slot: str, selection: Selection) -> Iterator[Fact]:
        standing, family = self.standing, self.family
        what = f"{family.name.removeprefix('mcp__')} {slot}"
        if selection.chosen:
            source = "chosen earlier in the session"
            if selection.chosen[-1] == standing.reported(family):
                source = "as the machine reported"
            elif all(
                selection.chosen != old.chosen for old in standing.history.selections.values()
            ):
                source = "chosen earlier in the call" if UNKNOWN not in selection.chosen else source
            # Output can say what a cleared selection has become.
            if selection.chosen != (UNKNOWN,) or not selection.shown:
                yield Fact(slot, selection.chosen, what, source, picked=True)
        if selection.shown:
            yield Fact(slot, selection.shown, what, "as earlier output showed", picked=True)

    def _of_variables(self, command: Command) -> Iterator[Fact]:
        standing = self.standing
        known = [key[1:] for key in standing.selections if key[0] == "$"]
        for name in dict.fromkeys((*islice(command.env, 100), *standing.variables, *known)):
            if slot := self._slot_of(name):
                yield from self._of_variable(command, name, slot)

    def _slot_of(self, name: str) -> str:
        slot = self.family.slot_of_variable(name)
        if slot or not self.family.is_app:
            return slot
        # `REDIS_URL` is for `npm run redis:flush`.
        said = words.split(name)
        spoken = any(word in said[:1] for part in self.phrase.path for word in part)
        plain = names.ENVIRONMENTS.isdisjoint(said)
        return said[0] if spoken and plain and names.noun_of(said[1:]) in names.ADDRESSES else ""

    def _of_variable(self, command: Command, name: str, slot: str) -> Iterator[Fact]:
        standing = self.standing
        value = standing.variable(name, command)
        if command.remote and not value:
            return
        inline = name in command.env and standing.effects.exported.get(name) != value
        source = "exported earlier in the session" if name not in command.env else "set in the call"
        picked = not inline and not (self.family.is_app and name.endswith("_ENV"))
        other = standing.selections.get(f"${name}", Selection())
        if slot == "file":
            value = posixpath.basename(value.replace("\\", "/")).removesuffix(".yaml")
            # A kubeconfig's own selection says more than its name.
            if value and not (self.family.whole and standing.selected(self.family, command)):
                yield Fact(slot, (value,), name, source, picked=picked)
            return
        if value.strip(UNKNOWN) and slot != "key":
            kept = names.bare_names([value]) or (UNKNOWN,)
            yield Fact(slot, kept, name, source, direct=True, picked=picked)
        elif mode := names.mode_of_key(value):
            yield Fact(slot, (mode,), name, source)
        elif value and slot != "key" and not (other.shown and name not in command.env):
            yield Fact(slot, (UNKNOWN,), name, source)
        if name not in command.env:
            if other.chosen:
                yield Fact(slot, other.chosen, name, source)
            if other.shown:
                yield Fact(slot, other.shown, name, "as the session has seen it", picked=picked)

    def _aliases(self, facts: Sequence[Fact]) -> Iterator[Fact]:
        selections, name = self.standing.selections, self.family.name
        if any(key.startswith(f"{name} alias ") for key in selections):
            given = [
                *self._picks(facts),
                *(re.split("[/:]", word)[0] for word in self.phrase.operands[:20]),
            ]
            for alias in dict.fromkeys(given):
                if known := selections.get(f"{name} alias {alias}"):
                    yield Fact("alias", known.chosen, f"{name} {alias} at", "as it was defined")

    def _picks(self, facts: Sequence[Fact]) -> list[str]:
        """The words that may name one of a file's environments."""
        return [
            *(value for _, value in self.phrase.options[:40]),
            *(name for fact in facts for name in fact.names),
            *self.phrase.operands[1:6],
        ]

    def _mentioned(self, command: Command) -> list[Fact]:
        """The variables whose values the command is given, or its script reads."""
        standing, text = self.standing, ""
        if UNKNOWN in command.text or self.family.is_app:
            text = standing.effects.script[:4000]
        if self.family.is_app and standing.history.files:
            for word in command.words[:3]:
                if known := standing.history.files.get(standing.resolve(command, word)):
                    standing.spend(len(known.outline) // 8)
                    text += known.text[:16000]
        facts: list[Fact] = []
        is_whole = UNKNOWN in command.text and "$(" not in text
        entries = (
            settings.split(standing.settings(standing.resolve(command, ".env"))[0]) if text else {}
        )
        for name in list(dict.fromkeys(_VARIABLE.findall(text)))[:20]:
            if names.is_secret(name) or not settings.noun_of([name]):
                continue
            if standing.variable(name, command).strip(UNKNOWN) and not self.family.is_app:
                continue  # It was expanded, and so is among the command's words.
            found = list(self._of_variable(command, name, "host"))
            if not found and name in entries:
                found = [Fact("host", (entries[name],), name, "as .env has it")]
            is_whole &= bool(found)
            facts += found
        loosens = is_whole or (self.family.is_app and UNKNOWN not in command.text)
        return facts if loosens else [fact.doubted() for fact in facts]

    def _last_resort(self, command: Command, destroys: bool) -> Iterator[Fact]:
        family, standing = self.family, self.standing
        sourced = standing.selections.get(SOURCED)
        if sourced and family.name not in ("docker", "sqlite"):
            fact = Fact("file", sourced.chosen, "the file", "sourced earlier")
            own = any(stem in "".join(sourced.chosen) for stem in family.stems)
            if family.is_app or own or (family.is_database and UNKNOWN in command.text):
                yield fact
            elif destroys or family.is_database:
                yield fact.doubted()
        elif destroys and family.is_app:
            # The project's own code may use any address that it is given.
            for name in standing.variables:
                said = words.split(name)
                if names.noun_of(said) in names.ADDRESSES and names.ENVIRONMENTS.isdisjoint(said):
                    yield from map(Fact.doubted, self._of_variable(command, name, "host"))

    # Files

    def _from_files(self, command: Command, facts: list[Fact], destroys: bool) -> list[Fact]:
        standing, found = self.standing, []
        if not (standing.history.files or standing.files or standing.history.links):
            return []
        picks, placed = self._picks(facts), {fact.slot for fact in facts} | self.taken
        given = list(islice(self._named_files(command), _MOST_FILES))
        for path, as_settings in given:
            if as_settings or destroys:
                own = self._of_file(path, picks, {f.slot for f in facts if f.slot != "file"})
                found += own if as_settings else [fact.doubted() for fact in own]
        if not any(as_settings for _, as_settings in given):
            for path in islice(self._usual_files(command, picks), _MOST_FILES):
                own = self._of_file(path, picks, placed)
                placed |= {fact.slot for fact in own}
                found += own
        return found

    def _named_files(self, command: Command) -> Iterator[tuple[str, bool]]:
        """The known files that the call names, each with whether it is given as settings."""
        standing = self.standing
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
                path = standing.resolve(command, word.removeprefix("@"))
                if any(standing.settings(path)) or (as_settings and settings.is_settings(path)):
                    yield path, as_settings

    def _usual_files(self, command: Command, picks: Sequence[str]) -> Iterator[str]:
        """The known files that the tool reads unasked, those that take precedence first."""
        standing, family = self.standing, self.family
        place = standing.effects.place
        folder = standing.resolve(command, "".join(command.flags.get("-chdir", ".")[-1:]))
        if not family.whole:
            variants = [f".env.{pick}" for pick in picks if pick in names.ENVIRONMENTS][:1]
            paths = [f"{folder}/{name}" for name in (*variants, ".env")]
            known = [path for path in paths if any(standing.settings(path))]
            # Only some frameworks read `.env.local`.
            yield from known or [f"{folder}/.env.local"]
        stems = [
            *family.stems,
            *(self.phrase.path[1][:1] if family.is_app and self.phrase.path[1:] else ()),
        ]
        own = "|".join(map(re.escape, stems)) or "(?!)"
        usual = re.compile(
            rf"(?:\.?config/|conf/)?\.?(?:{own})(?:ctl|cli)?"
            r"(?:(?:[._-]?(?:rc|config|cfg|file))?(?:\.\w+)?|/(?:config|settings|project)(?:\.\w+)?)"
            rf"|{family.files or '(?!)'}"
        )
        standing.spend(50 + len(standing.history.files))
        bases = (folder,) if family.by_folder else (folder, place.workspace, place.home)
        for base in dict.fromkeys(bases):
            for path in dict.fromkeys((*standing.files, *standing.history.files)):
                if path.startswith(f"{base}/") and usual.fullmatch(path[len(base) + 1 :]):
                    yield path

    def _of_file(self, path: str, picks: Sequence[str], placed: set[str]) -> list[Fact]:
        """Its places, but for those that something else has already filled."""
        entries, original = self.standing.settings(path)
        self.standing.spend(10 + 10 * len(entries))
        name = posixpath.basename(path)
        source = f"as {name} has it"
        if not entries:
            if (
                not original
                or ALL in placed
                or "host" in placed
                or not (self.family.is_app or not settings.holds_variables(path))
            ):
                return []
            copied = (posixpath.basename(original),)
            return [Fact("file", copied, "the file", f"which {name} is a copy of")]
        if settings.holds_variables(path):
            return [
                Fact(slot, (value,), key, source)
                for key, value in settings.split(entries).items()
                if (slot := self._slot_of(key)) and placed.isdisjoint((slot, ALL))
            ]
        places = settings.in_force(entries, picks)
        was_picked = any(kind == "section" and value in picks for kind, value in places)
        family = self.family
        replaced = (
            ALL in placed
            or "host" in placed
            or (not family.is_app and not family.by_folder and any(map(family.is_whole, placed)))
        )
        if replaced and not (was_picked and not (family.is_app and "host" in placed)):
            return []
        return [
            Fact(
                "identity" if kind in _IDENTITIES else "setting",
                (value,),
                kind or "setting",
                source,
                picked=kind != "section" or not family.is_app,
            )
            for kind, value in places
            if was_picked or kind not in placed
        ]
