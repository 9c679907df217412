"""Puts rules and tests into a policy file's text, leaving its comments and layout as they are."""

from collections.abc import Collection, Mapping
from typing import Any

from django.core.exceptions import ValidationError

from policies.sets.yaml_edits import data_of, keyword, rewritten, rows_of, updated, value_of

#: Where a new key goes among a rule's others.
_ORDER = (
    *("id", "effect", "mark", "reason", "instead", "profiles", "locked", "approvers", "approvals"),
    *("self_approval", "escalate_after", "escalate_to"),
    *("aliases", "settings", "match", "unless", "when", "tests"),
)
_RANKS = {name: rank for rank, name in enumerate(_ORDER)}


def rules_in(source: str) -> list[Any]:
    return rows_of(value_of(data_of(source), "rules"))


def id_of(rule: Any) -> str:
    found = value_of(rule, "id")
    return found.strip().lower() if isinstance(found, str) else ""


def place_of(rules: list[Any], rule_id: str) -> int:
    """The index of the rule with this id, or the length of the list if there is none."""
    return next((at for at, one in enumerate(rules) if id_of(one) == rule_id.lower()), len(rules))


def free_id(rules: list[Any], wanted: str, elsewhere: Collection[str] = ()) -> str:
    taken = {*map(id_of, rules), *elsewhere}
    choices = (wanted, *(f"{wanted}-{number}" for number in range(2, len(taken) + 2)))
    return next(choice for choice in choices if choice not in taken)


def with_rule(source: str, place: int, changes: Mapping[str, Any] | None) -> str:
    """Change some keys of the rule at that place, which past the end is a new one, or remove it."""
    data = data_of(source)
    rules = rows_of(value_of(data, "rules"))
    old = next((rule for rule in rules[place : place + 1] if isinstance(rule, dict)), {})
    rules[place : place + 1] = [] if changes is None else [_in_order(old, updated(old, changes))]
    return rewritten(source, updated(data, {"rules": rules or None}))


def _in_order(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    def rank(key: str) -> int:
        return _RANKS.get(keyword(key), len(_RANKS))

    keys = [key for key in new if key in old]
    for key in sorted(new.keys() - old.keys(), key=lambda key: (rank(key), key)):
        earlier = [at + 1 for at, other in enumerate(keys) if rank(other) <= rank(key)]
        keys.insert(max(earlier, default=0), key)
    return {key: new[key] for key in keys}


def with_test(source: str, rule_id: str | None, test: dict[str, Any]) -> str:
    """The text with the test first among that rule's tests, or among the set's own."""
    if rule_id is None:
        data = data_of(source)
        return rewritten(source, updated(data, _test_added(data, test)))
    rules = rules_in(source)
    if (place := place_of(rules, rule_id)) == len(rules):
        raise ValidationError(f"The set's draft no longer has the rule {rule_id}.")
    return with_rule(source, place, _test_added(rules[place], test))


def _test_added(owner: Any, test: dict[str, Any]) -> dict[str, Any]:
    return {"tests": [test, *rows_of(value_of(owner, "tests"))]}
