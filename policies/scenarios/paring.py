"""Leaves out of a scenario what makes no difference, since every member can read a set's tests."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from policies.engine.calls import Call, SessionView
from policies.engine.paths import Place
from policies.engine.rules import Meter, Policy, evaluate, trace
from policies.engine.rules.examples import USUAL_TIME
from policies.engine.rules.metering import STEP, OutOfWork
from policies.engine.rules.playing import play
from policies.engine.rules.times import read_moment
from policies.engine.sites import Sites
from policies.packs import builtin_sets
from policies.scenarios.scenario import Scenario

#: What all the tries may spend together: about a thousand steps' worth.
_LIMIT = 400_000 * STEP
_UNSAID: dict[str, Any] = {
    **dict.fromkeys(("email", "team", "permission_mode", "model"), ""),
    "groups": (),
    "now": 0,
}


def played(
    scenario: Scenario, policy: Policy, meter: Meter | None = None
) -> tuple[Call, SessionView]:
    """The call with its history, and its session, as a set's test would have them."""
    call = scenario.call
    call = replace(call, asker=call.asker._replace(now=call.asker.now or read_moment(USUAL_TIME)))
    call.redacted = True
    place = Place.of(call.cwd, call.workspace)
    start = SessionView(
        set(map(place.resolve, scenario.seen)), scenario.marks, usage=scenario.usage
    )
    return play(policy, call, scenario.before, scenario.context, start, builtin_sets(), meter=meter)


def pared(scenario: Scenario, policy: Policy) -> Scenario:
    """It keeps the context, and whatever else the call's effects, branch or verdict depend on."""
    meter = Meter(_LIMIT)
    try:
        wanted = _outcome(scenario, policy, Meter())
    except OutOfWork:  # no test could have these steps
        return pared(replace(scenario, before=()), policy)

    def same(other: Scenario) -> bool:
        try:
            return _outcome(other, policy, meter) == wanted
        except OutOfWork:
            return False

    scenario = _fewest_steps(scenario, same)
    for less in (replace(scenario, marks=(), usage={}), replace(scenario, usage={})):
        if less == scenario or same(less):
            scenario = less
            break
    for name, nothing in _UNSAID.items():
        call = replace(scenario.call, asker=scenario.call.asker._replace(**{name: nothing}))
        less = replace(scenario, call=call)
        if less == scenario or _outcome(less, policy, Meter()) == wanted:
            scenario = less
    return scenario


def _fewest_steps(scenario: Scenario, same: Callable[[Scenario], bool]) -> Scenario:
    """Tries leaving out all the steps, then halves of them, and so on down to single ones."""
    size = len(scenario.before)
    while size:
        at = 0
        while at < len(steps := scenario.before):
            if same(less := replace(scenario, before=[*steps[:at], *steps[at + size :]])):
                scenario = less
            else:
                at += size
        size = size // 2
    return scenario


def _outcome(scenario: Scenario, policy: Policy, meter: Meter) -> object:
    verdict = evaluate(policy, *played(scenario, policy, meter), meter)
    sites = Sites(verdict.effects, lambda steps: None).of_call
    return trace(verdict), [(site.branches, site.repos) for site in sites]
