"""The signs of a target that are not among a command's own words."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import islice

from policies.engine.actions import objects, scripts
from policies.engine.actions import vocabulary as words
from policies.engine.actions.knowledge import Knowledge
from policies.engine.actions.phrases import Phrase
from policies.engine.actions.standing import documents, processes, settings
from policies.engine.actions.standing.families import of_server
from policies.engine.actions.standing.signs import Informer, is_blank
from policies.engine.actions.standing.state import Standing
from policies.engine.actions.targets import MOST_NAMES, Signs
from policies.engine.effects import UNKNOWN, Action, Command, Effects, Statement, Target

_NO_TARGET = re.compile("PROXY|PATH|TOKEN|PASS|SECRET|KEY|USER|DIR")
_APPLIES = frozenset(("apply", "create", "replace", "put", "set", "setpolicy", "update", "deploy"))
_CONTAINERS = frozenset(("docker", "podman", "docker-compose", "podman-compose", "nerdctl"))


class Surroundings:
    """It is asked about a call's commands in their order."""

    def __init__(self, effects: Effects, knowledge: Knowledge, earlier: Sequence[str]) -> None:
        self.effects, self.knowledge, self.earlier = effects, knowledge, earlier
        self.at = 0
        self._created: dict[int, str] = {}

    def signs(self, names: Sequence[str]) -> Signs:
        signs = Signs()
        signs.read((*self.earlier, *names[:MOST_NAMES]), self.knowledge)
        return signs

    def of(self, at: int) -> Signs:
        """The signs in what surrounds a command: its variables, host, folder and wrappers."""
        commands, place = self.effects.commands, self.effects.place
        command, self.at = commands[at], at
        variables = list(islice(command.env.items(), MOST_NAMES))
        grammar = objects.GRAMMARS.get(command.program)
        names: list[str] = []
        # These can only speak for production: `$TEST_TOKEN` or a folder `tests` proves nothing.
        hints = [command.program, command.cwd.removeprefix(place.workspace)]
        hints += [name for name, _ in variables]
        for name, value in variables:
            if not _NO_TARGET.search(name.upper()):
                heeded = not grammar or re.fullmatch(grammar.variables, name.upper())
                (names if heeded else hints).append(value)
        in_container, wrappers = False, []
        for before in commands[max(at - 20, 0) : at]:
            if before.runs_tasks or (command.origin and scripts.names_file(before, command.origin)):
                # A task or script called `test` may work anywhere: its name only fills a gap.
                if before.program in command.via and UNKNOWN in command.text:
                    hints += before.words[:20]
            elif before.program in command.via:
                own = before.words[1:]
                inner = own.index(command.words[0]) if command.words[0] in own else len(own)
                given = [word.rpartition("@")[2] for word in own[:inner][:20]]
                if before.program == "ssh":  # A key or a user called `test` may open any host.
                    hints += given
                    given = [word.rpartition("@")[2] for word in before.args[:1]]
                names += given
                in_container |= before.program in _CONTAINERS and not before.remote
                wrappers.append(before)
            elif before.program in ("source", "."):
                unused = grammar and UNKNOWN not in command.text
                (hints if unused else names).extend(before.args[:1])
        signs = self.signs(names)
        if command.program in words.THROWAWAY_TOOLS:
            signs.throwaway = command.program
        if UNKNOWN in command.text or any(UNKNOWN in name for name in names):
            hints += scripts.SHELL_VARIABLE.findall(self.effects.script, 0, 4000)[:20]
            if command.origin:
                hints += scripts.variables_of(command, self.effects, self.knowledge)
        signs.production = signs.production or self.signs(hints).production
        if wrappers and (informer := self.informer(at)):
            for wrapper in {each.program: each for each in wrappers}.values():
                informer.of_wrapper(wrapper, command, signs)
        if command.remote and not in_container:
            # Loopback there is not this machine.
            signs.remote_host = signs.remote_host or (
                "" if signs.target()[0] is Target.LOCAL else command.remote
            )
        elif in_container and not {"DOCKER_HOST", "DOCKER_CONTEXT"} & command.env.keys():
            signs.in_container = "DOCKER_HOST" not in self.effects.history.variables
        return signs

    def inform(
        self, command: Command | None, phrase: Phrase, action: Action | None, signs: Signs
    ) -> None:
        """Adds what the session, and the call up to here, says of the command last asked about."""
        if informer := self.informer(self.at):
            if command:
                informer.of_command(command, phrase, action, signs)
            if self.effects.mcp:
                informer.of_mcp(phrase, action, signs)
        # Statements are read last, when the standing has moved on.
        if any(each.verb.startswith("create") for each in self.effects.statements[:20]) or (
            informer and informer.standing.created
        ):
            self._created |= self._informer.of_statements(command)

    def applies_destroying_plan(self, command: Command | None) -> bool:
        if not (command and command.args[:1] == ("apply",)):
            return False
        standing = self._informer.standing
        standing.advance(self.at)
        return standing.plan_of(command) in standing.selections

    def is_told_to_destroy(self, command: Command | None) -> bool:
        """Whether a file of settings that the command names has a mode that replaces data."""
        if not (command and self.effects.history.files):
            return False
        standing = self._informer.standing
        given = [word.rpartition("=")[2] for word in command.words[1:20]]
        return any(
            settings.DESTRUCTIVE in settings.split(entries).values()
            for word in filter(settings.is_settings, given)
            for entries, _ in [standing.settings(standing.resolve(command, word))]
        )

    def opened_by(self, command: Command | None) -> Action | None:
        """What the known manifests or policies that the command applies would open up."""
        if not command or not (self.effects.history.files or self.effects.left or command.stdin):
            return None
        if _APPLIES.isdisjoint(words.split(" ".join(command.args[:4])[:200])):
            return None
        standing = self._informer.standing
        standing.advance(self.at)
        given = [word.rpartition("=")[2].removeprefix("file://") for word in command.words[1:20]]
        named = {standing.resolve(command, word.lstrip("@")) for word in given if word}
        known = (*self.effects.history.files, *standing.files)
        self.knowledge.spend(200 + len(known) + min(len(command.stdin), settings.LONGEST) // 50)
        takes_folders = command.program in ("kubectl", "oc")
        for path in known:
            applied = path in named or (takes_folders and path.rpartition("/")[0] in named)
            if applied and (
                opens := settings.split(standing.settings(path)[0]).get(documents.OPENS)
            ):
                return Action(opens) if opens in tuple(Action) else None
        return documents.opened_by(command.stdin[: settings.LONGEST])

    def ended_in_production(self, command: Command | None) -> str:
        """The sign, if the command ends a process that a listing showed to be production's."""
        return processes.ended_by(command, self.effects.history) if command else ""

    def created_by_session(self, statement: Statement) -> str:
        return self._created.get(id(statement), "")

    def informer(self, at: int) -> Informer | None:
        """None while nothing is known."""
        standing = self._informer.standing
        standing.advance(at)
        return None if is_blank(standing) else self._informer

    @cached_property
    def _informer(self) -> Informer:
        mcp = self.effects.mcp
        standing = Standing(self.effects, self.knowledge.spend)
        return Informer(standing, self.knowledge, of_server(mcp[0]) if mcp else None)
