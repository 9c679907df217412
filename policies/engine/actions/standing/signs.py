"""Weighs what a session's standing says of a command, beside the command's own signs."""

import re
from collections.abc import Sequence

from policies.engine.actions import objects
from policies.engine.actions import vocabulary as words
from policies.engine.actions.knowledge import Knowledge
from policies.engine.actions.phrases import Phrase
from policies.engine.actions.standing import names, resources, settings, switches, tunnels
from policies.engine.actions.standing.fact import IDENTITY, IN_THE_CALL, Fact
from policies.engine.actions.standing.facts import Facts
from policies.engine.actions.standing.families import ALL, Family, family_of, named
from policies.engine.actions.standing.resources import Resources
from policies.engine.actions.standing.state import Standing
from policies.engine.actions.targets import Signs
from policies.engine.effects import UNKNOWN, Action, Command
from policies.engine.history import Selection

#: As the name of what was picked, these are one developer's or one change's own.
_OWN = re.compile(
    r"(?<![a-z])(?:dev|development|vagrant|sim|simulat(?:or|ion|ed)|pr-?\d+)(?![a-z])(?<!\.dev)",
    re.I,
)
_IN_A_FILE = re.compile(r"(?:jdbc:)?(?:sqlite3?|file):(?:///)?(?![/~])")
_PUBLISHES = (("publish",), ("unpublish",))
_REGISTRY_VARIABLES = ("npm_config_registry", "NPM_CONFIG_REGISTRY")
_STAYS = (Action.DESTROY, Action.CHANGE, Action.READ, None)


def is_blank(standing: Standing) -> bool:
    history = standing.history
    own = standing.selections or standing.variables or standing.tunnels or standing.created
    reported = history.context
    return not (
        own
        or standing.files
        or standing.effects.exported
        or history.files
        or history.links
        or reported.kube_context
        or reported.aws_profile
        or reported.gcp_project
        or reported.terraform_workspace
    )


class Informer:
    def __init__(self, standing: Standing, knowledge: Knowledge, server: Family | None) -> None:
        self.standing, self.knowledge, self.server = standing, knowledge, server

    def of_command(
        self, command: Command, phrase: Phrase, action: Action | None, signs: Signs
    ) -> None:
        standing, family = self.standing, family_of(command)
        self.knowledge.spend(30 + 3 * (len(standing.variables) + len(standing.selections)))
        harmless = action in (Action.CHANGE, Action.READ)
        destroys = action in (Action.DESTROY, None)
        if command.program in ("npm", "pnpm") and command.args[:1] in _PUBLISHES:
            self._weigh_registry(command, signs)
            return
        offline = bool(command.args) and re.fullmatch(family.offline, command.args[0][:50])
        if (offline and (harmless or family.is_app)) or (harmless and switches.of_command(command)):
            return
        found = Facts(standing, family, command, phrase)
        facts = found.found(destroys, harms=not harmless)
        # Docker's own volumes are the developer's data, and a project's settings say nothing of
        # what it publishes.
        if family.name == "docker" or (family.is_app and action not in _STAYS):
            facts = [fact.doubted() for fact in facts]
        if not self._through_tunnel(command, family, facts, signs):
            self._weigh(facts, signs)
            if standing.created and not (facts or ALL in found.taken or command.remote):
                self._weigh_port(command, family, signs)
        if standing.created and action not in (Action.EXPOSE, Action.SEND):
            self._weigh_created(command, family, action, signs)

    def of_wrapper(self, wrapper: Command, command: Command, signs: Signs) -> None:
        """What `kubectl exec` starts runs in the cluster that `kubectl` works on."""
        family = family_of(wrapper)
        if family.is_app or family.name in words.EVERYDAY_READERS | words.EVERYDAY_WRITERS:
            return
        facts = Facts(self.standing, family, wrapper, Phrase()).found(destroys=False)
        if family.name == "docker":
            own = Resources("container", (command.remote,))
            if self.standing.has_created(family, own, wrapper) and not _names_elsewhere(command):
                signs.throwaway = signs.throwaway or _made(own)
        loosens = bool(command.remote) and family.name != "docker"
        # A tool such as `doppler run` hands on the environment that was picked in it.
        hands_on = not family.whole and "run" in wrapper.args[:1]
        sure = [f if loosens or (hands_on and f.picked) else f.doubted() for f in facts]
        self._weigh(sure, signs)
        if loosens:
            self._weigh_namespace(wrapper, family, signs)

    def of_mcp(self, phrase: Phrase, action: Action | None, signs: Signs) -> None:
        if (server := self.server) is None or switches.of_mcp(server, phrase):
            return
        self._weigh(
            Facts(self.standing, server, None, phrase).found(action is not Action.READ), signs
        )
        removed = resources.of_mcp(phrase, creates=False) if action is Action.DESTROY else None
        if removed and self.standing.has_created(server, removed, None):
            signs.created = _made(removed)

    def of_statements(self, command: Command | None) -> dict[int, str]:
        """By its id, the sign of each statement that removes only what the session created."""
        standing, family = self.standing, family_of(command) if command else self.server
        signs: dict[int, str] = {}
        own: set[tuple[str, str]] = set()
        removed: dict[str, str] = {}
        for statement in standing.statements.get(command, ()) if family else ():
            self.knowledge.spend(10)
            if made := resources.of_statement(statement, creates=True):
                own.update((made.kind, name) for name in made.names)
            elif resources.renames(statement.text):
                break
            elif family and (gone := resources.of_statement(statement, creates=False)):
                rest = tuple(name for name in gone.names if (gone.kind, name) not in own)
                if not rest or standing.has_created(family, Resources(gone.kind, rest), command):
                    signs[id(statement)] = _made(gone)
                    removed.update(dict.fromkeys(gone.names, _made(gone)))
        # A rule spares a client only if all that it does is local, so what fills the table is too.
        for statement in standing.statements.get(command, ()) if removed else ():
            if (table := resources.table_of(statement)) in removed:
                signs[id(statement)] = removed[table]
        return signs

    def _weigh(self, facts: Sequence[Fact], signs: Signs) -> None:
        read = [(fact, self._read(fact)) for fact in facts]
        for fact, own in reversed(read):
            if own.production and not (signs.production and fact.source == IN_THE_CALL):
                signs.production = _said(fact, own.production)
            if fact.direct:
                signs.remote_host = signs.remote_host or own.remote_host
            signs.staging = signs.staging or own.staging
        # A sandbox that was picked by its name is one, on whichever server it is kept.
        by_name = any(
            fact.picked and not fact.direct and fact.slot != "database" and own.throwaway
            for fact, own in read
        )
        if any(
            (own.remote_host and (fact.direct or not by_name))
            or (fact.slot == IDENTITY and not (by_name or own.local))
            # An address that cannot be known may be anywhere.
            or (fact.names == (UNKNOWN,) and fact.slot in names.ADDRESSES)
            for fact, own in read
        ):
            return
        for fact, own in read:
            if UNKNOWN in fact.names:
                continue
            if own.local and not signs.local:
                signs.local = _said(fact, own.local)
            elif own.throwaway and not signs.throwaway:
                signs.throwaway = _said(fact, own.throwaway)
                signs.by_object = fact.slot == "database"

    def _read(self, fact: Fact) -> Signs:
        signs, given = Signs(), [name for name in fact.names if name != UNKNOWN]
        signs.read(given, self.knowledge)
        for name in given:
            if names.is_address(name) and not (signs.local or signs.throwaway or signs.temporary):
                if _IN_A_FILE.match(name):
                    signs.throwaway = "a file in the project"
                elif not name.startswith(("unix:", "npipe:", "sqlite:")):
                    host = name.rpartition("://")[2].partition("/")[0].partition(":")[0]
                    signs.remote_host = signs.remote_host or (
                        "" if objects.is_service(host) else host
                    )
            elif _IN_A_FILE.match(name) or (signs.temporary and fact.slot != "file"):
                signs.throwaway = signs.throwaway or signs.temporary or "a file in the project"
            elif fact.picked and not signs.local and (found := _OWN.search(_own_part(name))):
                signs.throwaway = signs.throwaway or found[0]
            elif name.startswith("demo-") and "firebase" in fact.what + fact.source:
                signs.throwaway = signs.throwaway or name  # Such a project is only ever emulated.
        return signs

    def _through_tunnel(
        self, command: Command, family: Family, facts: Sequence[Fact], signs: Signs
    ) -> bool:
        """A local port that leads elsewhere has the far end's target."""
        opened = self.standing.tunnels
        if not opened or command.remote or tunnels.opened_by(command):
            return False
        given = [*command.words[1:40], *(name for fact in facts for name in fact.names)]
        if family.is_app or family.name == "postgres":
            name = "DB_PORT" if family.is_app else "PGPORT"
            entries, _ = self.standing.settings(self.standing.resolve(command, ".env"))
            port = self.standing.variable(name, command) or settings.split(entries).get(name, "")
            given.append(f"port={port}")
        if any(
            names.is_address(word) and not tunnels.is_loopback(word) for word in given
        ) and not any(map(tunnels.is_loopback, given)):
            return False
        ports = tunnels.ports_in(given, family.name)
        if ports and family.is_database:
            ports.append(tunnels.SOME_PORT)
        elif not ports and any(map(tunnels.is_loopback, given)):
            ports = list(opened)  # Its usual port is not known.
        if not (port := next((port for port in ports if port in opened), "")):
            return False
        opener, *far = opened[port]
        fact = Fact(
            "tunnel", tuple(far), "a tunnel to", f"opened earlier with {opener}", picked=True
        )
        own = self._read(fact)
        self._weigh([fact, *(each.doubted() for each in facts)], signs)
        if own.remote_host or UNKNOWN in far or not (own.local or own.throwaway):
            signs.remote_host = signs.remote_host or own.remote_host or opener
        return True

    def _weigh_registry(self, command: Command, signs: Signs) -> None:
        """Only the registry says where a package goes, whatever its tag or name."""
        chosen = self.standing.selected(named("npm registry"), command).get("registry", Selection())
        given = [self.standing.variable(name, command) for name in _REGISTRY_VARIABLES]
        address = next(filter(None, [*given, *chosen.chosen]), "")
        if tunnels.is_loopback(address) and "--registry" not in command.flags:
            signs.local = signs.local or "a registry on this machine, set earlier"

    def _weigh_port(self, command: Command, family: Family, signs: Signs) -> None:
        for port in tunnels.reached_by(command, family.name) if family.name != "docker" else ():
            if f"port {port}" in self.standing.created:
                signs.local = signs.local or f"port {port}, served earlier in the session"

    def _weigh_created(
        self, command: Command, family: Family, action: Action | None, signs: Signs
    ) -> None:
        standing = self.standing
        removed = resources.removed_by(command) if action is Action.DESTROY else None
        if removed and standing.has_created(family, removed, command):
            signs.created = _made(removed)
        elif family.is_database and command.program not in ("dropdb", "dropuser"):
            flags = [command.flags.get(flag, ()) for flag in ("--url", "--dbname", "--database")]
            for name in [*(name for values in flags for name in values), *command.args[:1]][:1]:
                own = Resources("database", (name.partition("?")[0].rpartition("/")[2],))
                if standing.has_created(family, own, command) and not signs.throwaway:
                    signs.throwaway, signs.by_object = _made(own), True
        elif (
            family.by_folder
            and command.args[:1] == ("destroy",)
            and not family.overridden(command.flags)
        ):
            chosen = standing.selected(family, command).get(family.whole, Selection()).chosen
            if standing.has_created(family, own := Resources(family.whole, chosen), command):
                signs.created = _made(own)
        else:
            self._weigh_namespace(command, family, signs)

    def _weigh_namespace(self, command: Command, family: Family, signs: Signs) -> None:
        own = Resources("namespace", command.flags.get("--namespace", ())[-1:])
        if self.standing.has_created(family, own, command):
            signs.throwaway = signs.throwaway or _made(own)


def _own_part(name: str) -> str:
    """A path's start may be a home folder, such as `/home/dev`."""
    return "/".join(name.split("/")[-1 if name[:1] in "/~" or ":" in name else 0 :])


def _names_elsewhere(command: Command) -> bool:
    return "--host" in command.flags and not any(map(tunnels.is_loopback, command.flags["--host"]))


def _said(fact: Fact, sign: str) -> str:
    """A whole name says more than the word in it, and names hold no secrets by now."""
    plain = (name for name in fact.names if sign in name.lower() and "://" not in name)
    return f"{fact.what} {next(plain, sign)[:80]}, {fact.source}"


def _made(found: Resources) -> str:
    return f"{found.kind} {found.names[0]}, created earlier in the session"
