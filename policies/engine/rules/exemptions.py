"""Exceptions granted to a person or a team, as `unless` clauses."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from policies.engine.calls import Exemption
from policies.engine.effects import Command, PathEffect
from policies.engine.rules.clauses import read_clauses
from policies.engine.rules.command_patterns import CommandPattern, read_forms
from policies.engine.rules.document import Node
from policies.engine.rules.matching import Clause, Scene, Test
from policies.engine.rules.metering import STEP, Meter
from policies.engine.rules.policy import ActiveRule


def check_exemption(command: str, path: str) -> None:
    """Raises `PolicyError` if either pattern cannot be compiled."""
    _clause(command, path)


def granted_for(active: ActiveRule, exemptions: Sequence[Exemption]) -> list[Exemption]:
    names = (active.id, *active.rule.aliases)
    return [
        exemption
        for exemption in exemptions
        if exemption.rule.lower() in names and (exemption.locked_too or not active.locked)
    ]


def with_exemptions(
    active: ActiveRule, exemptions: Sequence[Exemption], meter: Meter
) -> ActiveRule:
    clauses = []
    for exemption in exemptions:
        meter.spend(2 * STEP)
        clauses.append(_clause(exemption.command, exemption.path))
    return replace(active, unless=(*active.unless, *clauses))


@lru_cache(maxsize=4096)
def _clause(command: str, path: str) -> Clause:
    command, path = command.strip(), path.strip()
    given = {"command": command, "path": path} if command or path else {"tool": "*"}
    node = Node(1, {key: Node(1, text, key) for key, text in given.items() if text})
    (clause,) = read_clauses(node, generous=False)
    if not command:
        return clause
    return replace(clause, command_tests=(*clause.command_tests, _no_further_paths(command)))


def _no_further_paths(pattern: str) -> Test:
    """More arguments may follow a pattern's, but `rm -rf /a` must not excuse `rm -rf /a /b`."""
    closed = read_forms(pattern.removesuffix(" $") + " $")
    exact = CommandPattern(closed)
    named = max(len(form.args) for _, form in closed)

    def test(command: Command, scene: Scene) -> bool:
        if exact.matches(command, scene.meter):
            return True
        place = scene.effects.place.at(command.cwd)
        effects = scene.caused_by.get(command, ())
        scene.meter.spend(STEP * (5 * named + len(effects)))
        touched = {effect.path for effect in effects if isinstance(effect, PathEffect)}
        return touched.isdisjoint(map(place.resolve, command.args[:named]))

    return test
