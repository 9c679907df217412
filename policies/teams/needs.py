"""The rules that are on for a team and can do nothing, because what they depend on is not."""

from collections.abc import Callable

from policies.engine.rules import ActiveRule, Policy, Rule
from policies.engine.rules.dependencies import (
    BUILT_ON,
    READ_STORED_TEXT,
    SECRET_READ,
    UNTRUSTED_TEXT,
    marks_in,
    marks_set_by,
    names_mark,
)


def unmet_needs(policy: Policy, metadata_only: bool) -> dict[Rule, str]:
    """Each such rule, and what it lacks."""
    on = [one for one in policy.rules if one.on]
    checks = {one.id for one in on if one.rule.check}
    unmet: dict[Rule, str] = {}
    for one in (one for one in on if one.rule.check):
        if metadata_only and one.id in READ_STORED_TEXT:
            unmet[one.rule] = "It reads stored text, and this team stores metadata only."
        elif (other := BUILT_ON.get(one.id)) and other not in checks:
            unmet[one.rule] = f"It depends on {other}, which is off."
    waiting = [one for one in on if one.rule not in unmet]
    # A rule in dry run sees every mark, and an enforced one only those that enforced rules set.
    marks = {enforced: {SECRET_READ, UNTRUSTED_TEXT} for enforced in (True, False)}

    def lacks(one: ActiveRule) -> list[str]:
        return _lacking(
            one.rule, lambda globs: any(names_mark(globs, m) for m in marks[one.enforced])
        )

    while ready := {one.rule: one for one in waiting if not lacks(one)}:
        waiting = [one for one in waiting if one.rule not in ready]
        for one in ready.values():
            for enforced in {one.enforced, False}:
                marks[enforced].update(marks_set_by(one.rule))
    for one in waiting:
        names = " or ".join(dict.fromkeys(lacks(one)))
        unmet[one.rule] = f"It goes by the mark {names}, which no rule in force here sets."
    return unmet


def _lacking(rule: Rule, is_set: Callable[[list[str]], bool]) -> list[str]:
    """The marks for want of which it cannot match. Empty if it can."""
    if rule.when and (needed := rule.when.needed_marks) and not is_set(needed):
        return needed
    by_clause = [marks_in([clause]) for clause in rule.match]
    if any(not globs or is_set(globs) for globs in by_clause):
        return []
    return [glob for globs in by_clause for glob in globs]
