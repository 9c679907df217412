"""Joins two people's changes to one text."""

from contextlib import suppress
from difflib import SequenceMatcher

from django.core.exceptions import ValidationError

from policies.engine.rules import PolicyError
from policies.sets.rule_edits import free_id, id_of, place_of, rules_in, with_rule
from policies.sets.yaml_edits import data_of, updated


def merged(original: str, theirs: str, mine: str) -> str | None:
    """A three-way merge; None on a conflict. Where both added lines, theirs come first."""
    lines = original.splitlines(keepends=True)
    edits = []
    for text in (theirs, mine):
        new = text.splitlines(keepends=True)
        for tag, start, end, new_start, new_end in SequenceMatcher(None, lines, new).get_opcodes():
            if tag != "equal":
                edits.append((start, end, "".join(new[new_start:new_end])))
    pieces, position = [], 0
    for start, end, text in sorted(dict.fromkeys(edits), key=lambda edit: edit[:2]):
        if start < position:
            return None
        pieces += [*lines[position:start], text]
        position = end
    return "".join([*pieces, *lines[position:]])


def merged_drafts(original: str, theirs: str, mine: str) -> tuple[str | None, dict[str, str]]:
    """Merge two drafts. A new rule of mine whose id they took gets another: old ids to new."""
    renamed: dict[str, str] = {}
    with suppress(PolicyError, ValidationError):
        old, their_rules, my_rules = map(rules_in, (original, theirs, mine))
        for place, rule in enumerate(my_rules):
            rule_id = id_of(rule)
            taken = place_of(old, rule_id) == len(old) and rule_id in map(id_of, their_rules)
            if rule_id and taken and rule not in their_rules:
                renamed[rule_id] = free_id([*their_rules, *rules_in(mine)], rule_id)
                mine = with_rule(mine, place, {"id": renamed[rule_id]})
        if their_rules and my_rules and not old:
            return _with_first_rules(original, theirs, mine), renamed
    return merged(original, theirs, mine), renamed


def _with_first_rules(original: str, theirs: str, mine: str) -> str | None:
    """Both began the list of rules, which a merge of lines would begin twice."""
    rules = rules_in(mine)
    for _ in rules:
        mine = with_rule(mine, 0, None)
    only_rules = data_of(mine) == updated(data_of(original), {"rules": None})
    both = theirs if only_rules else merged(original, theirs, mine)
    for rule in rules:
        if both and isinstance(rule, dict) and rule not in (present := rules_in(both)):
            both = with_rule(both, len(present), rule)
    return both
