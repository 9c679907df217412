"""What a session's standing says of one command or MCP call."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import islice

from policies.engine.actions import vocabulary as words
from policies.engine.actions.phrases import Phrase
from policies.engine.actions.standing import names, resources, settings, tunnels
from policies.engine.actions.standing.fact import IN_THE_CALL, Fact
from policies.engine.actions.standing.families import ALL, Family, named
from policies.engine.actions.standing.files import Files
from policies.engine.actions.standing.state import SOURCED, Standing
from policies.engine.effects import UNKNOWN, Command
from policies.engine.history import Selection

_VARIABLE = re.compile(r"(?:\$(?:env:|\{)?|env(?:iron)?\W{1,2}(?:get\W\W)?)([A-Z][A-Z0-9_]{1,60})")
_REDIRECTS = re.compile(
    r"([A-Z]+)_(?:HOST|ENDPOINT_URL|API_ENDPOINT_OVERRIDES)_(\w+)|(\w+)_EMULATOR_HOST"
    r"|AZURE_(STORAGE)_(?:CONNECTION_STRING|ACCOUNT)"
)
_LIBPQ = re.compile(r"(?:psycopg2?|asyncpg)\.connect\(\)|new (?:pg\.)?(?:Client|Pool)\(\)")
_DATABASE_URL = re.compile(
    r"(?:jdbc:)?(?:postgres|mysql|mariadb|sqlite|mssql|sqlserver|mongodb)\S*:"
)
_ABOUT_DATA = names.word_set("""
    db database databases data migrate migration migrations seed reseed schema table tables sql ecto
    flyway liquibase prisma fixtures truncate records rows
""")


class Facts:
    def __init__(
        self, standing: Standing, family: Family, command: Command | None, phrase: Phrase
    ) -> None:
        self.standing, self.family, self.command, self.phrase = standing, family, command, phrase
        self.taken = self._taken()
        self._said = {word for part in phrase.path for word in part}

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
                if value and (noun := names.noun_of(key)):
                    every = noun in names.WHOLES and not family.is_app
                    taken.add(ALL if every else noun)
                elif key in (["local"], ["remote"]) or (
                    len("".join(key)) == 1 and names.is_address(value)
                ):
                    taken.add(ALL)
            if family.is_app and any(map(names.is_address, self.phrase.operands[:20])):
                taken.add(ALL)
        return taken

    def found(self, destroys: bool, harms: bool = True) -> list[Fact]:
        standing, family, command = self.standing, self.family, self.command
        if family.runs_anything and not self._may_reach(harms):
            return []
        facts = self._own()
        for name in family.borrows:
            other = Facts(standing, named(name), command, self.phrase)._own()
            if command:
                facts += other
            elif ALL not in self.taken:  # An MCP server may have settings of its own.
                facts += [fact.doubted() for fact in other if fact.slot not in self.taken]
        facts += list(self._aliases(facts))
        facts += self._redirections(command) if command and ALL not in self.taken else ()
        facts += self._listed() if destroys else ()
        if command is None or command.remote:
            return facts
        placed = {fact.slot for fact in facts} | self.taken
        others = [fact for fact in facts if fact.slot not in ("stage", "environment")]
        sourced = [] if others or ALL in self.taken else list(self._sourced(command, destroys))
        # What a sourced file has set comes before what `.env` has.
        named_one = any(names.has_environment(fact.names[0]) for fact in sourced)
        if not named_one and (standing.history.files or standing.files or standing.history.links):
            files = Files(standing, family, command, self.phrase, self._picks(facts), self._slot_of)
            facts += files.facts(placed, destroys)
        if family.runs_anything and _ABOUT_DATA.isdisjoint(self._said):
            # A local database says nothing of the bucket that a script empties.
            facts = [
                fact.doubted() if _is_of_data(fact) and not self._is_own(fact) else fact
                for fact in facts
            ]
        facts += sourced + self._mentioned(command)
        if not facts and destroys and ALL not in self.taken and not family.whole:
            facts += self._any_database(command)
            facts += self._any_address(command) if family.is_app else ()
        if not (family.is_app or family.whole or family.borrows):
            # Few tools read `STAGE`, and nothing says which.
            doubted = [fact.doubted() for fact in facts if _is_general(fact) and destroys]
            facts = [fact for fact in facts if not _is_general(fact)] + doubted
        return facts

    def _is_own(self, fact: Fact) -> bool:
        """Whether it comes from a variable or a file that is named after the tool."""
        said = words.split(fact.source[3:] if fact.source.endswith("has it") else "")[:1]
        return any(word in self.family.stems for word in (*said, *words.split(fact.what)[:1]))

    def _may_reach(self, harms: bool) -> bool:
        """Most of a project's scripts build, check or test it, whatever the environment."""
        if "test" in self.family.name:
            return False
        return harms or not self._said.isdisjoint(_ABOUT_DATA | words.SHIPS)

    def _own(self) -> list[Fact]:
        """Its selections, each unless a variable or a flag takes its place."""
        family, command = self.family, self.command
        configured = any(key == ["config"] for key, _ in self.phrase.options)
        if ALL in self.taken or (configured and not (family.is_app or family.whole)):
            return []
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
        spoken = not self._said.isdisjoint(said[:1])
        plain = names.ENVIRONMENTS.isdisjoint(said)
        return said[0] if spoken and plain and names.noun_of(said[1:]) in names.ADDRESSES else ""

    def _of_variable(self, command: Command, name: str, slot: str) -> Iterator[Fact]:
        standing = self.standing
        value = standing.variable(name, command)
        if command.remote and not value:
            return
        inline = name in command.env and standing.effects.exported.get(name) != value
        source = "exported earlier in the session" if name not in command.env else IN_THE_CALL
        picked = not inline and not (self.family.is_app and name.endswith("_ENV"))
        other = standing.selections.get(f"${name}", Selection())
        if slot == "mode":
            if value.lower() in words.ON:
                yield Fact(slot, (name.partition("_")[2].lower(),), name, source)
            return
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

    def _redirections(self, command: Command) -> Iterator[Fact]:
        """The addresses that were given to one service or alias, which the command names."""
        standing, family = self.standing, self.family
        said = {word for arg in command.args[:4] for word in words.split(arg[:100])[:1]}
        for name in dict.fromkeys((*islice(command.env, 100), *standing.variables)):
            if found := _REDIRECTS.fullmatch(name[:100]):
                owner, service = (
                    (found[1] or "").lower(),
                    words.split(found[found.lastindex or 0])[-1:],
                )
                own = owner in ("", family.name, *family.stems, "cloudsdk")
                if own and not said.isdisjoint(service):
                    yield from self._of_variable(command, name, "endpoint")
        for word in said:
            if known := standing.selections.get(f"{family.name} alias service:{word}"):
                yield Fact("endpoint", known.chosen, f"{word} at", "as it was set", direct=True)

    def _any_database(self, command: Command) -> Iterator[Fact]:
        """For work on a database, the one that the session has exported under whatever name."""
        if not _ABOUT_DATA.isdisjoint(self._said) or (
            self.family.is_app and not self.family.runs_anything
        ):
            for name, value in self.standing.variables.items():
                if _DATABASE_URL.match(value) and not names.has_environment(name):
                    yield from self._of_variable(command, name, "host")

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

    def _listed(self) -> list[Fact]:
        """What a listing has called the things that the call names."""
        if not (listed := self.standing.listed(self.family)):
            return []
        phrase = self.phrase
        given = [*phrase.operands[:20], *(value for _, value in phrase.options[:20])]
        source = "as an earlier listing showed"
        facts = [
            Fact("listed", (listed[word],), f"{word}, that is", source, picked=True)
            for word in given
            if word in listed
        ]
        # What else it removes may matter.
        removed = resources.removed_by(self.command) if self.command else None
        others = removed and not all(name in listed for name in removed.names)
        return [fact.doubted() for fact in facts] if others or len(facts) > 1 else facts

    def _picks(self, facts: Sequence[Fact]) -> list[str]:
        """The words that may name one of a file's environments."""
        return [
            *(
                value
                for key, value in self.phrase.options[:40]
                if names.noun_of(key) in (names.WHOLES if self.family.whole else names.PLACES)
                or (len("".join(key)) == 1 and not self.family.whole)
            ),
            *(name for fact in facts for name in fact.names),
            *(word.partition(":")[0] for word in self.phrase.operands[1:4] if ":" in word),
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
        if self.family.is_app and "PGHOST" in standing.variables and _LIBPQ.search(text):
            text += " $PGHOST"
        facts: list[Fact] = []
        is_whole = "$(" not in text
        is_whole &= not self.family.is_app or words.HOSTED.isdisjoint(self._said)
        entries = (
            settings.split(standing.settings(standing.resolve(command, ".env"))[0]) if text else {}
        )
        for name in list(dict.fromkeys(_VARIABLE.findall(text)))[:20]:
            if names.is_secret(name) or not settings.noun_of([name]):
                continue
            if standing.variable(name, command).strip(UNKNOWN) and not self.family.is_app:
                continue  # It was expanded, and so is among the command's words.
            found = list(self._of_variable(command, name, "address"))
            if not found and name in entries:
                found = [Fact("address", (entries[name],), name, "as .env has it")]
            is_whole &= bool(found)
            facts += found
        return facts if is_whole else [fact.doubted() for fact in facts]

    def _sourced(self, command: Command, destroys: bool) -> Iterator[Fact]:
        """The name of a file that was sourced unseen."""
        family, sourced = self.family, self.standing.selections.get(SOURCED)
        if sourced and sourced.chosen and family.name not in ("docker", "sqlite"):
            fact = Fact("file", sourced.chosen, "the file", "sourced earlier")
            own = any(stem in sourced.chosen[0] for stem in family.stems)
            if family.is_app or own or (family.is_database and UNKNOWN in command.text):
                yield fact
            elif destroys or family.is_database:
                yield fact.doubted()

    def _any_address(self, command: Command) -> Iterator[Fact]:
        """The project's own code may use any address that it is given."""
        for name in self.standing.variables:
            said = words.split(name)
            if names.noun_of(said) in names.ADDRESSES and not names.has_environment(name):
                yield from map(Fact.doubted, self._of_variable(command, name, "address"))


def _is_general(fact: Fact) -> bool:
    return fact.slot == "stage" and fact.what.isupper()


def _is_of_data(fact: Fact) -> bool:
    from_file = fact.source.endswith("has it")
    return fact.slot in ("host", "database", "setting") or (
        from_file and fact.slot == "environment"
    )
