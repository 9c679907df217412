"""A session's selections, variables, tunnels and resources, as one call's commands move them on."""

import posixpath
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise

from policies.engine.actions import vocabulary as words
from policies.engine.actions.standing import names, resources, settings, switches, tunnels
from policies.engine.actions.standing.families import Family, family_of
from policies.engine.actions.standing.resources import Resources
from policies.engine.actions.standing.switches import Switch
from policies.engine.actions.targets import says_production
from policies.engine.effects import UNKNOWN, Access, Command, Effects, How, PathEffect, Statement
from policies.engine.history import Selection

#: The selections that `Hookgate-Context` reports, each with its key there.
REPORTED = {
    "kubectl context": "kube_context",
    "aws profile": "aws_profile",
    "gcloud project": "gcp_project",
    "terraform workspace": "terraform_workspace",
}
#: The selection that holds the name of a file which was sourced without having been seen.
SOURCED = "$"
_COPIES = frozenset(("cp", "mv", "ln", "install", "copy-item", "move-item", "copy"))
_OF_SHELL = frozenset(("source", ".", "export", "unset", "remove-item", "pkill", "killall", "kill"))
_EVERYDAY = (words.EVERYDAY_READERS | words.EVERYDAY_WRITERS) - _OF_SHELL - {"ssh"}
_WHERE = (
    "--host",
    "-h",
    "--context",
    "--kube-context",
    "--profile",
    "--project",
    "--port",
    "--server",
    "--url",
    "--env",
    "--subscription",
    "--endpoint-url",
    "--region",
)
_MOST_ENTRIES, _MOST_LISTED = 100, 20


class Standing:
    """It starts from copies of the history's tables, and so never changes them."""

    def __init__(self, effects: Effects, spend: Callable[[int], None]) -> None:
        self.effects, self.spend = effects, spend
        history = self.history = effects.history
        self.variables = dict(history.variables)
        self.selections = dict(history.selections)
        self.tunnels = dict(history.tunnels)
        self.created = dict(history.created)
        #: The settings that this call has written, and the file that each is a copy of.
        self.files: dict[str, tuple[tuple[str, ...], str]] = {}
        #: How many of the call's commands have been followed.
        self.followed = 0

    def advance(self, at: int) -> None:
        """Follows the commands in front of this one."""
        for command in self.effects.commands[self.followed : at]:
            self.follow(command, not command.conditional or self.effects.commands[at].conditional)
        self.followed = max(self.followed, at)

    def follow(self, command: Command, sure: bool = True) -> None:
        """A command that may have failed can add signs, and cannot take any away."""
        program = command.program
        if self.effects.paths:
            for effect in self._written.get(command, ()):
                self._write(command, effect)
        if program in _EVERYDAY or command.runs_tasks:
            return
        if program in _OF_SHELL:
            if not command.remote:
                self._in_shell(command)
            return
        self.spend(10 + min(len(command.words), 40))
        for switch in switches.of_command(command):
            self.select(switch, command, sure)
        if command.args[:1] == ("plan",):
            self.note_plan(command, "-destroy" in command.flags)
        if not command.remote:
            self._open_ports(command, sure)
        if sure:
            family = family_of(command)
            for made in self.creations(command):
                self.create(family, made, command)
        if self.created:
            self.doubt_created(family_of(command), command)

    def doubt_created(self, family: Family, command: Command | None) -> None:
        """After a rename, something older may have the name of what the session created."""
        texts = [each.text for each in self.statements.get(command, ())]
        if any(map(resources.renames, [command.text if command else "", *texts])):
            for key in [key for key in self.created if key.startswith(f"{family.name} ")]:
                del self.created[key]

    def creations(self, command: Command | None) -> Iterator[Resources]:
        found = [resources.created_by(command)] if command else []
        found += [resources.of_statement(each, True) for each in self.statements.get(command, ())]
        return filter(None, found)

    # Selections

    def select(self, switch: Switch, command: Command | None, sure: bool = True) -> None:
        family = switch.family
        if switch.defines:
            self._put(f"{family.name} alias {switch.defines}", Selection(switch.names))
            return
        where = self.where(family, command)
        key, chosen = f"{family.name} {switch.slot}{where}", switch.names or (UNKNOWN,)
        before = self.selected(family, command).get(switch.slot, Selection())
        if family.name == "kubectl":
            last = f"kubectl: last {switch.slot}{where}"
            if switch.names == (switches.BACK,):
                chosen = self.selections.get(last, Selection()).chosen or (UNKNOWN,)
            self._put(last, Selection(before.chosen or before.shown))
        if not sure and chosen != before.chosen:
            doubtful = tuple(dict.fromkeys((UNKNOWN, *chosen, *before.chosen)))[:12]
            self._put(key, Selection(doubtful, before.shown))
            return
        if family.is_whole(switch.slot):
            slots = list(self._slots(family, where))
            # Signing in for the first time leaves what was chosen in a file of settings.
            if switch.slot != "server" or any(map(family.is_whole, slots)):
                for slot in slots:
                    del self.selections[f"{family.name} {slot}{where}"]
        self._put(key, Selection(chosen))

    def show(
        self, family: Family, slot: str, shown: Sequence[str], command: Command | None
    ) -> None:
        where = self.where(family, command)
        key = f"{family.name} {slot}{where}"
        self._put(key, Selection(self.selections.get(key, Selection()).chosen, tuple(shown)))

    def selected(self, family: Family, command: Command | None) -> dict[str, Selection]:
        """By slot, with what the machine reported where no call has chosen since."""
        where = self.where(family, command)
        found = {
            slot: self.selections[f"{family.name} {slot}{where}"]
            for slot in self._slots(family, where)
        }
        own = found.get(family.whole, Selection())
        if family.whole and not own.chosen and (chosen := self._outer(family, where)):
            found[family.whole] = Selection(chosen, own.shown)
        return found

    def reported(self, family: Family) -> str:
        return getattr(self.history.context, REPORTED.get(f"{family.name} {family.whole}", ""), "")

    def _outer(self, family: Family, where: str) -> tuple[str, ...]:
        reported = self.reported(family)
        if not family.by_folder:
            return (reported,) if reported and not where else ()
        # An agent may or may not stay in the folder that an earlier call went to.
        start = f"{family.name} {family.whole}"
        for key, other in reversed(self.selections.items()):
            there = key.removeprefix(start)
            nested = f"{there}/".startswith(f"{where}/") or f"{where}/".startswith(f"{there}/")
            if key.startswith(start) and there != where and nested:
                return (UNKNOWN, *other.chosen, *other.shown, *filter(None, [reported]))
        at_top = where == f" in {self.effects.place.workspace}"
        return ((reported,) if at_top else (UNKNOWN, reported)) if reported else ()

    def _slots(self, family: Family, where: str) -> Iterator[str]:
        start = f"{family.name} "
        for key in self.selections:
            slot = key[len(start) : len(key) - len(where)]
            if key.startswith(start) and key.endswith(where) and slot.isalpha():
                yield slot

    def where(self, family: Family, command: Command | None) -> str:
        """Another machine, folder or kubeconfig has selections of its own."""
        if command is None:
            return ""
        if command.remote:
            return f" on {command.remote.rpartition('@')[2]}"
        if family.by_folder:
            folder = command.flags.get("-chdir") or command.flags.get("--cwd") or (".",)
            return f" in {self.resolve(command, folder[-1])}"
        config = self.kubeconfig(command) if family.name == "kubectl" else ""
        return f" in {config}" if config else ""

    def kubeconfig(self, command: Command) -> str:
        given = command.flags.get("--kubeconfig") or (self.variable("KUBECONFIG", command),)
        path = given[-1] and self.resolve(command, given[-1])
        return "" if path.endswith("/.kube/config") else path

    def _put(self, key: str, selection: Selection) -> None:
        self.selections.pop(key, None)
        self.selections[key] = selection
        if len(self.selections) > _MOST_ENTRIES:
            del self.selections[next(iter(self.selections))]

    # Listings

    def listed(self, family: Family) -> dict[str, str]:
        """For each id that a listing has shown, the name beside it that tells an environment."""
        return settings.split(self.selections.get(f"{family.name}: listed", Selection()).shown)

    def note_listed(self, family: Family, found: Mapping[str, str]) -> None:
        pairs = [f"{key}={name}" for key, name in {**self.listed(family), **found}.items()]
        self._put(f"{family.name}: listed", Selection(shown=tuple(pairs[-_MOST_LISTED:])))

    # Saved plans

    def plan_of(self, command: Command) -> str:
        """The key of the plan that a command saves, shows or applies, if that plan destroys."""
        if (family := family_of(command)).name != "terraform":
            return ""
        given = command.flags.get("-out") or command.args[1:2]
        name = posixpath.normpath(given[-1][:300]) if given else ""
        return name and f"terraform plan {name}{self.where(family, command)}"

    def note_plan(self, command: Command, destroys: bool) -> None:
        if (key := self.plan_of(command)) and destroys:
            self._put(key, Selection())
        elif "-out" in command.flags:
            self.selections.pop(key, None)

    # Variables and files

    def variable(self, name: str, command: Command) -> str:
        return command.env.get(name, "" if command.remote else self.variables.get(name, ""))

    def resolve(self, command: Command, path: str) -> str:
        return self.effects.place.at(command.cwd).resolve(path[:1000])

    def settings(self, path: str) -> tuple[tuple[str, ...], str]:
        """A file's entries, and the file that it is a copy of or a link to."""
        if path in self.files:
            return self.files[path]
        target = self.history.links.get(path, "")
        known = self.history.files.get(target or path)
        if known is None:
            return (), target
        return known.names, target or (known.sources[0] if len(known.sources) == 1 else "")

    def _in_shell(self, command: Command) -> None:
        program, args = command.program, command.args[:50]
        if program in ("source", "."):
            for path in args[:1]:
                self._source(self.resolve(command, path))
        elif program == "export":
            if UNKNOWN in args:  # as in `export $(cat .env)`
                for path in self._loaded:
                    self._source(path)
        elif program == "unset":
            self.forget(args)
        elif program == "remove-item":
            given = (word.upper() for word in command.words[1:50])
            self.forget([word[4:].lstrip("/\\") for word in given if word.startswith("ENV:")])
        elif self.tunnels:
            said = {word for arg in args for word in arg.split()}
            for port, (opener, *_) in list(self.tunnels.items()):
                if not said.isdisjoint((*opener.split(), port)):
                    del self.tunnels[port]

    def forget(self, variables: Sequence[str]) -> None:
        for name in variables:
            self.variables.pop(name, None)
            self.selections.pop(f"${name}", None)

    def _source(self, path: str) -> None:
        entries, original = self.settings(path)
        name = posixpath.basename(original or path)
        self.spend(20 + 5 * len(entries) + len(self.variables))
        if entries:
            self.selections.pop(SOURCED, None)
            for variable, value in settings.split(entries).items():
                self.forget([variable])
                self._put(f"${variable}", Selection(shown=(value,)))
        elif settings.holds_variables(path) or names.has_environment(name):
            # It may set any of them, and so they no longer show that a target is local.
            self.forget(
                [
                    variable
                    for variable, value in self.variables.items()
                    if names.noun_of(words.split(variable)) and not says_production(value)
                ]
            )
            self._put(SOURCED, Selection(names.bare_names([name])))

    def _write(self, command: Command, effect: PathEffect) -> None:
        self.spend(10 + min(len(effect.content), settings.LONGEST) // 4)
        if command.program in _COPIES and len(command.args) == 2:
            source = self.resolve(command, command.args[0])
            entries, original = self.settings(source)
            self.files[effect.path] = entries, original or source
        elif effect.how is How.APPEND:
            entries, original = self.settings(effect.path)
            self.files[effect.path] = (*entries, *settings.read(effect.content))[-80:], original
        elif effect.how is not How.METADATA:
            content = effect.content if effect.how is How.PLAIN else ""
            self.files[effect.path] = settings.read(content), ""

    @cached_property
    def _written(self) -> dict[Command | None, list[PathEffect]]:
        found: dict[Command | None, list[PathEffect]] = {}
        for effect in self.effects.paths[:500]:
            if effect.access is Access.WRITE and settings.is_settings(effect.path):
                found.setdefault(effect.command, []).append(effect)
        return found

    @cached_property
    def _loaded(self) -> list[str]:
        return [effect.path for effect in self.effects.paths if effect.how is How.LOAD][:3]

    # Tunnels

    def _open_ports(self, command: Command, sure: bool) -> None:
        for port in tunnels.served_by(command):
            if "--publish" in command.flags:
                self.tunnels.pop(port, None)
            if sure and port.isdigit() and len(self.created) < _MOST_ENTRIES:
                self.created[f"port {port}"] = ""
        for tunnel in tunnels.opened_by(command):
            self.created.pop(f"port {tunnel.port}", None)
            family = family_of(command)
            is_task = bool(command.args) and command.program not in ("ssh", "autossh")
            opener = f"{command.program} {command.args[0]}" if is_task else command.program
            opener = opener if opener.endswith(("port-forward", "proxy")) else command.program
            if len(self.tunnels) < _MOST_ENTRIES:
                self.tunnels[tunnel.port] = (opener, *tunnel.names, *self.names(family, command))

    def names(self, family: Family, command: Command | None) -> list[str]:
        """The names that calls and the machine have given to where a command works."""
        taken = family.overridden(command.flags) if command else set()
        slots = {
            slot: each.chosen or each.shown for slot, each in self.selected(family, command).items()
        }
        if command:
            for name in {**self.variables, **command.env} if len(command.env) < 100 else ():
                if (slot := family.slot_of_variable(name)) and not names.is_secret(name):
                    slots[slot] = names.bare_names([self.variable(name, command)])
        return [
            name for slot, found in slots.items() if taken.isdisjoint(("*", slot)) for name in found
        ]

    # Resources

    def create(self, family: Family, made: Resources, command: Command | None) -> None:
        for name in made.names[:5]:
            if (
                names.bare(name) == name
                and UNKNOWN not in name
                and len(self.created) < _MOST_ENTRIES
            ):
                self.created[f"{family.name} {made.kind} {name}"] = self._place(
                    family, made, command
                )

    def has_created(self, family: Family, found: Resources | None, command: Command | None) -> bool:
        if not (found and found.names and self.created):
            return False
        keys = [f"{family.name} {found.kind} {name}" for name in found.names]
        if not all(key in self.created for key in keys):
            return False
        place = self._place(family, found, command)
        return all(self.created[key] == place for key in keys)

    def _place(self, family: Family, found: Resources, command: Command | None) -> str:
        """The same name elsewhere is another thing."""
        self.spend(50 + 5 * len(self.variables))
        if family.by_folder:
            return self.where(family, command)
        whole = found.kind in ("database", "namespace")
        inner: set[str] = set()
        given = self.names(family, command)
        if command:
            flags = [flag for flag in _WHERE if flag != "--url" or not family.is_database]
            given += [value for flag in flags for value in command.flags.get(flag, ())[:1]]
            given += self._given_after(command, flags)
            given.append(command.remote)
            own = [*command.flags.get("--namespace", ()), *command.flags.get("--database", ())]
            if family.is_database:
                operand = () if command.program in ("createdb", "dropdb") else command.args[:1]
                own += [
                    *command.flags.get("--url", ()),
                    *command.flags.get("--dbname", ()),
                    *operand,
                ]
            for name in own[:5]:
                if "://" in name or UNKNOWN in name:
                    given.append(
                        "/".join(names.bare(name).split("/")[: 3 if whole else None]) or "?"
                    )
                elif not whole:
                    given.append(name)
            if whole:
                inner = {*self.selected(family, command).get("namespace", Selection()).chosen}
                inner.add(self.variable("PGDATABASE", command))
        else:
            given += [
                str(value)
                for key, value in list(self.effects.arguments.items())[:20]
                if names.noun_of(words.split(key[:100])) not in ("", found.kind)
            ]
        return " ".join(sorted(names.bare_names(name for name in given if name not in inner)))

    @staticmethod
    def _given_after(command: Command, flags: Sequence[str]) -> list[str]:
        """A flag of a tool that has no table is parsed without its value."""
        given = command.words[:40]
        return [value for flag, value in pairwise(given) if flag in flags]

    @cached_property
    def statements(self) -> dict[Command | None, list[Statement]]:
        found: dict[Command | None, list[Statement]] = {}
        for statement in self.effects.statements[:100]:
            found.setdefault(statement.command, []).append(statement)
        return found
