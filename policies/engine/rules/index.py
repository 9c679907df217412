"""Which clauses a call can match, found without trying the others."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

from policies.engine.effects import Access
from policies.engine.rules.command_patterns import CommandKeys
from policies.engine.rules.matching import Clause, Scene, Subject
from policies.engine.rules.model import PolicySet, Rule
from policies.engine.rules.path_patterns import KnownNames
from policies.engine.rules.patterns import RegexSet, encoded


class _Filed:
    """Clauses filed under regular expressions."""

    def __init__(self, entries: Sequence[tuple[str, Clause]]) -> None:
        self._clauses = [clause for _, clause in entries]
        self._set = RegexSet(source for source, _ in entries) if entries else None

    def under(self, texts: Sequence[bytes]) -> set[Clause]:
        if self._set is None:
            return set()
        return {self._clauses[at] for text in texts for at in self._set.matching(text)}


class Index:
    def __init__(self, sets: Sequence[PolicySet]) -> None:
        self.rules = [rule for policy_set in sets for rule in policy_set.rules]
        self.by_id = {rule.id: rule for rule in self.rules}
        self._owners = {clause: rule for rule in self.rules for clause in rule.match}
        self._positions = {clause: at for at, clause in enumerate(self._owners)}
        self.names = KnownNames(
            pattern
            for rule in self.rules
            for clause in rule.match + rule.unless
            for pattern in clause.path_patterns
        )
        self.guarded_programs = frozenset(
            program
            for clause, rule in self._owners.items()
            if clause.commands and rule.effect.stops
            for program, _ in clause.commands.by_key
        )
        self._by_command: dict[tuple[str, str], list[Clause]] = defaultdict(list)
        self._by_kind: dict[type, list[Clause]] = defaultdict(list)
        self._always: list[Clause] = []
        filed: dict[str, list[tuple[str, Clause]]] = defaultdict(list)
        for clause in self._owners:
            part = clause.parts[0] if clause.parts else None
            if part and part.paths:
                for access in part.accesses:
                    filed[access].append((part.paths.source, clause))
            elif part and part.hosts:
                filed["host"].append((part.hosts, clause))
            elif part:
                self._by_kind[part.kind].append(clause)
            elif clause.commands:
                for key in clause.commands.by_key:
                    self._by_command[key].append(clause)
            elif clause.tools:
                filed["tool"].append((clause.tools, clause))
            else:
                self._always.append(clause)
        self._command_keys = CommandKeys(self._by_command)
        self._by_path = {access: _Filed(filed[access]) for access in Access}
        self._by_host = _Filed(filed["host"])
        self._by_tool = lru_cache(maxsize=256)(_Filed(filed["tool"]).under)

    def candidates(self, scene: Scene) -> dict[Rule, list[tuple[Clause, list[Subject]]]]:
        """In the order of the file: each rule's clauses worth trying, and on what."""
        effects = scene.effects
        likely: dict[Clause, list[Subject]] = defaultdict(list)
        for command in effects.commands:
            for key in self._command_keys.of(command):
                for clause in self._by_command.get(key, ()):
                    likely[clause].append(command)
        for path in effects.paths:
            for clause in self._by_path[path.access].under(scene.probes(path, generous=True)):
                likely[clause].append(path)
        for host in effects.hosts:
            for clause in self._by_host.under([encoded(host.host)]):
                likely[clause].append(host)
        unfiltered = [*self._always, *self._by_tool(scene.tool_names)]
        if effects.paths or effects.hosts or effects.statements or effects.unreadable:
            for kind, clauses in self._by_kind.items():
                unfiltered += clauses if scene.all_of(kind) else ()
        found: dict[Rule, list[tuple[Clause, list[Subject]]]] = {}
        for clause in sorted((*likely, *unfiltered), key=self._positions.__getitem__):
            found.setdefault(self._owners[clause], []).append((clause, likely[clause]))
        return found


@lru_cache(maxsize=4096)
def index_of(sets: tuple[PolicySet, ...]) -> Index:
    """Built once, however many teams use these sets."""
    return Index(sets)
