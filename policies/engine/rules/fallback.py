"""The rules on actions take only what the more specific built-in rules leave."""

from collections.abc import Mapping, Sequence

from policies.engine.effects import ActionEffect, Command
from policies.engine.rules.matching import (
    Clause,
    Scene,
    SessionAway,
    Subject,
    command_of,
    unexcused,
)
from policies.engine.rules.model import Profile, Rule
from policies.engine.rules.policy import ActiveRule
from policies.engine.verdicts import Verdict

_Candidates = Sequence[tuple[Clause, Sequence[Subject]]]


def left_to_fallback(
    active: ActiveRule,
    actions: list[ActionEffect],
    found: Mapping[Rule, _Candidates],
    scene: Scene,
    verdict: Verdict,
) -> list[ActionEffect]:
    """The actions of the commands that no other rule covers.

    A rule covers what it matches as it is written, so a team that has switched it off, tuned it or
    granted an exception is not stopped by the fallback instead. A fallback that is locked or made
    stricter must not be loosened that way, and gives way only to a hit that is as strict.
    """
    rules = [
        rule
        for rule in found
        if not rule.fallback and rule.effect.stops and Profile.STANDARD in rule.profiles
    ]
    if active.locked or active.effect.rank < active.rule.effect.rank:
        rank = active.effect.rank
        strict = {hit.rule for hit in verdict.hits if hit.enforced and hit.outcome.rank <= rank}
        rules = [rule for rule in rules if rule.id in strict]
        verdict.gave_way |= bool(rules)
    covered: set[Command | None] = set()
    for rule in rules:
        if rule not in scene.memo:
            scene.memo[rule] = _covered_by(rule, found[rule], scene)
        covered |= scene.memo[rule]
    # An MCP call's own action is covered along with any command or statement read from it.
    covered |= {None} if covered and scene.effects.mcp else set()
    return [effect for effect in actions if effect.command not in covered]


def _covered_by(rule: Rule, candidates: _Candidates, scene: Scene) -> set[Command | None]:
    if rule.when:
        return set()  # It holds only at times, so it cannot stand for the kind of harm.
    try:
        return {
            command_of(subject)
            for clause, likely in candidates
            for group in clause.subjects(scene, likely)
            for subject in unexcused(group, rule.unless, scene)
        }
    except SessionAway:
        return set()
