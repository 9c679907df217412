"""A call that ran, as a lesson for its session under one policy."""

from collections.abc import Callable, Sequence
from typing import Any

from policies.engine.actions import read_actions
from policies.engine.calls import Call
from policies.engine.effects import ActionEffect, Effects
from policies.engine.learning import learn, repos
from policies.engine.learning.lesson import Lesson
from policies.engine.rules.declarations import MeteredKnowledge
from policies.engine.rules.metering import Meter
from policies.engine.rules.policy import Policy


def remember(
    policy: Policy,
    call: Call,
    effects: Effects,
    result: Any,
    failed: bool = False,
    mask: Callable[[str], str] = str,
    meter: Meter | None = None,
) -> None:
    """Adds to `call.history` what the call and its result have shown."""
    made: list[Sequence[ActionEffect]] = []

    def actions() -> Sequence[ActionEffect]:
        if not made:
            declarations = policy.scope(effects.place.workspace, call.history.repos).declarations
            made.append(read_actions(effects, MeteredKnowledge(declarations, meter or Meter()))[0])
        return made[0]

    def real_secrets(text: str) -> set[str]:
        if not (detect := policy.scope(effects.place.workspace, call.history.repos).detector):
            return set()
        found = detect(text.encode(errors="replace"), ("secret",), call.secret_patterns, lambda: 0)
        return {kind for *_, kind in found}

    learn(Lesson(call, effects, result, failed, mask, actions, real_secrets))
    if policy.by_repo:
        repos.after_call(call.history)
