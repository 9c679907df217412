"""Clauses, and what in a call they hold for.

A clause is one `match` or `unless` mapping. It holds for *subjects*: single commands, paths, hosts
or statements, or the call as a whole. Testing `unless` on each subject by itself is what keeps
`git status && git push` from slipping through an allow-list.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from policies.engine.calls import Call, SessionView
from policies.engine.effects import (
    Access,
    Action,
    ActionEffect,
    Command,
    Disclosure,
    Effects,
    HostEffect,
    Origin,
    PackageEffect,
    PathEffect,
    Statement,
    Unreadable,
)
from policies.engine.paths import Zone
from policies.engine.rules.command_patterns import CommandPattern
from policies.engine.rules.metering import STEP, Meter
from policies.engine.rules.path_patterns import KnownNames, PathPattern, probe
from policies.engine.rules.patterns import tool_names

Subject = (
    Call
    | Command
    | PathEffect
    | HostEffect
    | Statement
    | Unreadable
    | ActionEffect
    | PackageEffect
    | Disclosure
)
_LISTS: dict[type, str] = {
    Command: "commands",
    PathEffect: "paths",
    HostEffect: "hosts",
    Statement: "statements",
    Unreadable: "unreadable",
    PackageEffect: "packages",
    Disclosure: "disclosures",
}


class SessionAway(Exception):
    """A rule asked about the session, whose state could not be fetched."""


def command_of(subject: Subject) -> Command | None:
    return subject if isinstance(subject, Command) else getattr(subject, "command", None)


def origin_of(subject: Subject) -> Origin | None:
    return getattr(subject, "origin", None) or getattr(command_of(subject), "origin", None)


def count_recent(session: SessionView, meter: Meter, kind: str, seconds: float) -> int:
    ages = session.recent.get(kind, ())
    meter.spend(STEP + 5 * len(ages))
    return sum(age <= seconds for age in ages)


@dataclass(slots=True)
class Scene:
    """One call as the rules of one index see it, with a cache of what they have worked out."""

    call: Call
    effects: Effects
    session: SessionView
    names: KnownNames
    #: Whether some rule that stops calls names this program.
    guards: Callable[[str], bool]
    meter: Meter = field(default_factory=Meter)
    actions: Sequence[ActionEffect] = ()
    memo: dict[object, Any] = field(default_factory=dict)
    _probes: dict[object, Sequence[bytes]] = field(default_factory=dict)
    _zones: dict[str, Zone] = field(default_factory=dict)
    _caused: dict[Command | None, list[Subject]] | None = None

    @property
    def tool_names(self) -> tuple[bytes, ...]:
        return tool_names(self.call.tool, self.call.client, self.effects.kind, self.effects.mcp)

    def probes(self, effect: PathEffect, generous: bool) -> Sequence[bytes]:
        """The path's probes: all that it may be if `generous`, and else only what it surely is."""
        if not generous:
            return (probe(effect.path, self.effects.place),)
        key = effect.path, effect.access, effect.how, effect.recursive, effect.filtered
        if (probes := self._probes.get(key)) is None:
            probes = self._probes[key] = self.names.probes(effect, self.effects.place, self.meter)
        return probes

    def zone(self, path: str) -> Zone:
        if path not in self._zones:
            self._zones[path] = self.effects.place.zone(path)
        return self._zones[path]

    def all_of(self, kind: type) -> Sequence[Subject]:
        if kind is ActionEffect:
            return self.actions
        subjects: Sequence[Subject] = getattr(self.effects, _LISTS[kind])
        return subjects

    @property
    def caused_by(self) -> dict[Command | None, list[Subject]]:
        if self._caused is None:
            self._caused = defaultdict(list)
            for kind in (
                PathEffect,
                HostEffect,
                Statement,
                ActionEffect,
                PackageEffect,
                Disclosure,
            ):
                for subject in self.all_of(kind):
                    self._caused[command_of(subject)].append(subject)
        return self._caused


Test = Callable[[Any, Scene], bool]


class Term(NamedTuple):
    """A name that a rule goes by, such as a mark's or a tool's, and where it was written."""

    key: str
    text: str
    line: int = 0


@dataclass(frozen=True, slots=True, eq=False)
class Part:
    """The keys of a clause that are about one kind of effect."""

    kind: type
    tests: tuple[Test, ...]
    accesses: tuple[Access, ...] = ()
    #: The path and host patterns that the index files this part under.
    paths: PathPattern | None = None
    hosts: str = ""
    #: What else the index can rule it out by: the tests of an access's manner, and its text.
    manner_tests: tuple[Test, ...] = ()
    content: str = ""
    #: The actions that it can hold for, if it is about actions.
    actions: tuple[Action, ...] = ()

    def is_about(self, subject: Subject) -> bool:
        if isinstance(subject, PathEffect):
            return subject.access in self.accesses
        return isinstance(subject, self.kind)

    def holds(self, subject: Subject, scene: Scene) -> bool:
        scene.meter.spend(STEP * len(self.tests))
        return all(test(subject, scene) for test in self.tests)

    def among(self, subjects: Sequence[Subject], scene: Scene) -> Sequence[Subject]:
        for test in self.tests:
            scene.meter.spend(STEP // 2 * len(subjects))
            if not (subjects := [subject for subject in subjects if test(subject, scene)]):
                return ()
        return [subject for subject in subjects if self.is_about(subject)]


@dataclass(frozen=True, slots=True, eq=False)
class Clause:
    call_tests: tuple[Test, ...]
    session_tests: tuple[Test, ...]
    command_tests: tuple[Test, ...]
    parts: tuple[Part, ...]
    #: The command and tool patterns that the index files this clause under.
    commands: CommandPattern | None
    tools: str
    #: Every path pattern in it, for the names that they mention.
    path_patterns: tuple[PathPattern, ...]
    #: Whether the clause has an `env` key, and its programs as written, with any folder.
    names_env: bool
    programs_as_written: frozenset[str]
    #: The tests of where a subject works: its folder, branch and repository.
    site_tests: tuple[Test, ...] = ()
    #: What its `marks`, `recent` and `tool` name.
    terms: tuple[Term, ...] = ()
    #: The test of the text that a subject is written in.
    script: Test | None = None
    #: What its `contains` looks for.
    sought: frozenset[str] = frozenset()
    #: Whether it is tried on tools' calls, and on prompts.
    on_tools: bool = True
    on_prompts: bool = False

    def subjects(self, scene: Scene, likely: Sequence[Subject]) -> list[Sequence[Subject]]:
        """What it holds for, as one group to each part; none if any part finds nothing.

        `likely` is what the index found for the first part, or for `command`.
        """
        scene.meter.spend(3 * STEP)
        if not self._holds_for_call(scene) or not self._is_written(scene):
            return []
        groups: list[Sequence[Subject]] = []
        for part in self.parts:
            found = part.among(scene.all_of(part.kind) if groups or not likely else likely, scene)
            if self.command_tests and not groups:
                found = [subject for subject in found if self._holds_for_command(subject, scene)]
            if not found:
                return []
            groups.append(found)
        if not groups:
            commands: Sequence[Subject] = likely or scene.effects.commands
            for test in self.command_tests:
                scene.meter.spend(STEP // 2 * len(commands))
                commands = [command for command in commands if test(command, scene)]
            groups = [commands if self.command_tests else [scene.call]]
        if self.script and scene.effects.scripts:
            groups[0] = _written_with(self.script, groups[0], scene)
        for test in self.site_tests:
            groups[0] = [subject for subject in groups[0] if test(subject, scene)]
        return groups if all(groups) and self._holds_for_session(scene) else []

    def holds_for(self, subject: Subject, scene: Scene) -> bool:
        scene.meter.spend(2 * STEP)
        own = [part for part in self.parts if part.is_about(subject)]
        return (
            (bool(own) or not self.parts)
            and self._holds_for_command(subject, scene)
            and all(part.holds(subject, scene) for part in own)
            and self._holds_for_call(scene)
            and (not self.script or self.script(subject, scene))
            and all(test(subject, scene) for test in self.site_tests)
            and all(
                _holds_throughout(part, scene)
                for part in self.parts
                if not isinstance(subject, part.kind)
            )
            and self._holds_for_session(scene)
        )

    def _is_written(self, scene: Scene) -> bool:
        script, effects = self.script, scene.effects
        if not script or script(effects.script, scene):
            return True
        return bool(effects.scripts) and any(script(file.text, scene) for file in effects.scripts)

    def _holds_for_call(self, scene: Scene) -> bool:
        if not self.call_tests:
            return True
        if self not in scene.memo:
            scene.memo[self] = all(test(scene.call, scene) for test in self.call_tests)
        return bool(scene.memo[self])

    def _holds_for_command(self, subject: Subject, scene: Scene) -> bool:
        if not self.command_tests:
            return True
        command = command_of(subject)
        scene.meter.spend(STEP * len(self.command_tests))
        if command is subject:
            return all(test(command, scene) for test in self.command_tests)
        # Remembered, as a command with many arguments has as many effects.
        if (key := (self, command)) not in scene.memo:
            scene.memo[key] = command and all(test(command, scene) for test in self.command_tests)
        return bool(scene.memo[key])

    def _holds_for_session(self, scene: Scene) -> bool:
        # More marks and counts never undo a match, so what is known of a session can be enough.
        holds = all(test(scene.session, scene) for test in self.session_tests)
        if not (holds or scene.session.available):
            raise SessionAway
        return holds


def _written_with(script: Test, subjects: Sequence[Subject], scene: Scene) -> list[Subject]:
    """The subjects whose own text passes. For the call as a whole, that may be a file's line."""
    found = [subject for subject in subjects if script(subject, scene)]
    for file in scene.effects.scripts if subjects and subjects[0] is scene.call else ():
        if file.command and script(file.text, scene):
            lines = enumerate(file.text.split("\n"))
            at, line = next(((n, s) for n, s in lines if s and script(s, scene)), (-1, ""))
            origin = file.origin.down(at) if line else Origin(file.origin.path, 0)
            found.append(replace(file.command, text=line.strip(), origin=origin))
    return found


def _holds_throughout(part: Part, scene: Scene) -> bool:
    if part not in scene.memo:
        scene.meter.spend(STEP // 4 * len(scene.all_of(part.kind)))
        subjects = [subject for subject in scene.all_of(part.kind) if part.is_about(subject)]
        scene.memo[part] = subjects and all(part.holds(subject, scene) for subject in subjects)
    return bool(scene.memo[part])


def unexcused(
    subjects: Sequence[Subject], unless: Sequence[Clause], scene: Scene
) -> Iterator[Subject]:
    """The subjects that no `unless` clause holds for."""

    def excused(subject: Subject) -> bool:
        return any(clause.holds_for(subject, scene) for clause in unless)

    def excused_by_its_effects(subject: Subject) -> bool:
        """`curl` unless `host: x`: the command has hosts, and every one of them is excused."""
        command = command_of(subject)
        if (key := (type(subject), command)) not in by_effects:
            by_effects[key] = any(
                (related := _related(part, command, scene)) and all(map(excused, related))
                for clause in unless
                for part in clause.parts
                if not isinstance(subject, part.kind)
            )
        return by_effects[key]

    by_effects: dict[object, bool] = {}
    for subject in subjects:
        if excused(subject) or excused_by_its_effects(subject):
            continue
        if isinstance(subject, Call) and any(clause.command_tests for clause in unless):
            commands = scene.effects.commands
            yield from unexcused(commands, unless, scene)
            if commands and not scene.effects.unreadable:
                continue
        yield subject


def _related(part: Part, command: Command | None, scene: Scene) -> list[Subject]:
    subjects = scene.caused_by.get(command, ()) if command else scene.all_of(part.kind)
    scene.meter.spend(STEP + STEP // 4 * len(subjects))
    return [subject for subject in subjects if part.is_about(subject)]
