"""Which clauses a call can match, found without trying the others."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from weakref import WeakKeyDictionary

from policies.engine.effects import Access, Action, Basis, Command, How, PathEffect
from policies.engine.rules.catalogue import Catalogue
from policies.engine.rules.command_patterns import ANY, CommandKeys
from policies.engine.rules.matching import Clause, Scene, Subject
from policies.engine.rules.metering import STEP, Meter
from policies.engine.rules.model import PolicySet, Rule
from policies.engine.rules.path_patterns import KnownNames
from policies.engine.rules.patterns import RegexSet, cost_of_search, encoded, regex
from policies.engine.rules.problems import BadPattern

_ANY_PATH = "(?s:.*)"
#: Longer text skips the combined pattern, which on it can be slower than each clause's own.
_LONGEST_SIFTED = 1 << 16
#: Characters of patterns compiled as one. RE2 holds the interpreter's lock while it compiles, which
#: would stop every tenant's calls; this many take some tens of milliseconds.
_SHARD_LENGTH = 200_000


class _Filed:
    """Clauses filed under regular expressions."""

    def __init__(self, entries: Sequence[tuple[str, Clause]]) -> None:
        shards: dict[int, list[tuple[str, Clause]]] = defaultdict(list)
        length = 0
        for source, clause in entries:
            length += len(source)
            shards[length // _SHARD_LENGTH].append((source, clause))
        self._shards = [
            (RegexSet(source for source, _ in shard), [clause for _, clause in shard])
            for shard in shards.values()
        ]
        #: How many passes each text takes.
        self.passes = len(self._shards)

    def under(self, texts: Sequence[bytes]) -> set[Clause]:
        found: set[Clause] = set()
        for patterns, clauses in self._shards:
            for text in texts:
                found.update(map(clauses.__getitem__, patterns.matching(text)))
        return found


class _ByPath:
    """The clauses about one kind of access."""

    def __init__(self, entries: Sequence[tuple[str, Clause]]) -> None:
        self._clauses = [clause for _, clause in entries]
        self._plain = _Filed([entry for entry in entries if not entry[1].parts[0].content])
        self._on_content = _Filed([entry for entry in entries if entry[1].parts[0].content])
        self._passes = self._plain.passes + self._on_content.passes
        self._in_manner: dict[tuple[How, bool, bool], set[Clause]] = {}
        self._any_content = None
        if sources := {clause.parts[0].content for clause in self._clauses} - {""}:
            with suppress(BadPattern):  # too large as one, so each clause is tried
                self._any_content = regex("|".join(sorted(sources)))

    def of(self, effect: PathEffect, scene: Scene) -> set[Clause]:
        manner = effect.how, effect.recursive, effect.filtered
        if (fitting := self._in_manner.get(manner)) is None:
            fitting = self._in_manner[manner] = {
                clause
                for clause in self._clauses
                if all(test(effect, scene) for test in clause.parts[0].manner_tests)
            }
        if not fitting:
            return set()
        probes = scene.probes(effect, generous=True)
        found = self._plain.under(probes)
        if effect.content and self._may_match(effect.content, scene.meter):
            found |= self._on_content.under(probes)
        searching = self._passes * (STEP + len(effect.path))
        scene.meter.spend(len(probes) * (searching + 10 * len(found)))
        return found & fitting

    def _may_match(self, content: str, meter: Meter) -> bool:
        if self._any_content is None or len(content) > _LONGEST_SIFTED:
            return True
        meter.spend(cost_of_search(content))
        return self._any_content.search(encoded(content)) is not None


class _ByCommand:
    """Clauses by program, first argument, and one more word that they cannot match without."""

    def __init__(self, clauses: Sequence[Clause]) -> None:
        self._filed: dict[tuple[str, str], dict[str, set[Clause]]] = {}
        for clause in clauses:
            for key, forms in clause.commands.by_key.items() if clause.commands else ():
                for word in (word for form in forms for word in form.required_words):
                    self._filed.setdefault(key, {}).setdefault(word, set()).add(clause)
        self._keys = CommandKeys(self._filed)

    def of(self, command: Command, meter: Meter) -> set[Clause]:
        found: set[Clause] = set()
        for key in self._keys.of(command):
            if by_word := self._filed.get(key):
                words = map(str.lower, (ANY, *command.args, *command.words))
                found.update(*map(by_word.__getitem__, by_word.keys() & words))
                meter.spend(2 * STEP + 10 * (len(command.words) + len(found)))
        return found


class Index:
    def __init__(self, sets: Sequence[PolicySet]) -> None:
        self.rules = [rule for policy_set in sets for rule in policy_set.rules]
        self.has_locked_rules = any(rule.locked and rule.effect.stops for rule in self.rules)
        self.by_id = {rule.id: rule for rule in self.rules}
        self._owners = {clause: rule for rule in self.rules for clause in rule.match}
        self._positions = {clause: at for at, clause in enumerate(self._owners)}
        self.names = KnownNames(
            pattern
            for rule in self.rules
            for clause in rule.match + rule.unless
            for pattern in clause.path_patterns
        )
        # Later rules name `echo` and `python`, and must not widen the released `shell.unreadable`.
        self.guarded_programs = frozenset(
            program
            for clause, rule in self._owners.items()
            if clause.commands and rule.effect.stops and rule.since == 1
            for program, _ in clause.commands.by_key
        )
        tools = (tool for each in sets if each.builtin for tool in each.tools)
        self.catalogue = Catalogue(tools, Basis.CATALOGUE)
        clauses = [clause for rule in self.rules for clause in rule.match + rule.unless]
        self.detector = next((each.detector for each in sets if each.detector), None)
        tuned = [clause for each in sets for tuning in each.tunings for clause in tuning.unless]
        self.sought = frozenset(kind for clause in clauses + tuned for kind in clause.sought)
        self._on_prompts = [clause for clause in self._owners if clause.on_prompts]
        #: Whether an admin's rule here may ask what an everyday program does.
        self.asks_for_actions = not all(each.builtin for each in sets) and (
            any(part.actions for clause in clauses for part in clause.parts)
            or any(rule.when and rule.when.sees_actions for rule in self.rules)
        )
        self.rules_on_actions = [
            rule
            for rule in self.rules
            if any(part.actions for clause in rule.match for part in clause.parts)
        ]
        self._by_action: dict[Action, list[Clause]] = {action: [] for action in Action}
        by_command: list[Clause] = []
        self._by_kind: dict[type, list[Clause]] = defaultdict(list)
        self._always: list[Clause] = []
        filed: dict[str, list[tuple[str, Clause]]] = defaultdict(list)
        for clause in (clause for clause in self._owners if clause.on_tools):
            part = clause.parts[0] if clause.parts else None
            if part and part.accesses:
                for access in part.accesses:
                    filed[access].append((part.paths.source if part.paths else _ANY_PATH, clause))
            elif part and part.hosts:
                filed["host"].append((part.hosts, clause))
            elif part and part.actions:
                for action in set(part.actions):
                    self._by_action[action].append(clause)
            elif part:
                self._by_kind[part.kind].append(clause)
            elif clause.commands:
                by_command.append(clause)
            elif clause.tools:
                filed["tool"].append((clause.tools, clause))
            else:
                self._always.append(clause)
        self._by_command = _ByCommand(by_command)
        self._by_path = {access: _ByPath(filed[access]) for access in Access}
        self._by_host = _Filed(filed["host"])
        self._by_tool = lru_cache(maxsize=256)(_Filed(filed["tool"]).under)

    def candidates(self, scene: Scene) -> dict[Rule, list[tuple[Clause, list[Subject]]]]:
        """In the order of the file: each rule's clauses worth trying, and on what."""
        effects, meter = scene.effects, scene.meter
        meter.spend(STEP * (5 + len(effects.commands) + len(effects.paths)))
        likely: dict[Clause, list[Subject]] = defaultdict(list)
        for command in effects.commands:
            for clause in self._by_command.of(command, meter):
                likely[clause].append(command)
        for path in effects.paths:
            for clause in self._by_path[path.access].of(path, scene):
                likely[clause].append(path)
        for host in effects.hosts:
            reaching = self._by_host.under([encoded(host.host)])
            meter.spend(
                self._by_host.passes * cost_of_search(host.host) + STEP + 10 * len(reaching)
            )
            for clause in reaching:
                likely[clause].append(host)
        for effect in scene.actions:
            if clauses := self._by_action[effect.action]:
                meter.spend(STEP + 10 * len(clauses))
                for clause in clauses:
                    likely[clause].append(effect)
        unfiltered = [*self._always, *self._by_tool(scene.tool_names)]
        if scene.call.prompt:
            unfiltered = self._on_prompts
        elif (
            effects.hosts
            or effects.statements
            or effects.unreadable
            or effects.packages
            or effects.disclosures
        ):
            for kind, clauses in self._by_kind.items():
                unfiltered += clauses if scene.all_of(kind) else ()
        found: dict[Rule, list[tuple[Clause, list[Subject]]]] = {}
        if not (likely or unfiltered):
            return found
        meter.spend(STEP * (len(likely) + len(unfiltered)))
        for clause in sorted((*likely, *unfiltered), key=self._positions.__getitem__):
            found.setdefault(self._owners[clause], []).append((clause, likely[clause]))
        return found


_OF_ONE: WeakKeyDictionary[PolicySet, Index] = WeakKeyDictionary()
_of_several = lru_cache(maxsize=16)(Index)


def index_of(sets: tuple[PolicySet, ...]) -> Index:
    """The index of these sets, built once for all teams. A single set's is freed with the set."""
    if len(sets) != 1:
        return _of_several(sets)
    if (index := _OF_ONE.get(sets[0])) is None:
        index = _OF_ONE[sets[0]] = Index(sets)
    return index
