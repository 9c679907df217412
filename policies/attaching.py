"""Adds a test to a policy file's text, leaving its comments and layout as they are."""

import sys
from typing import Any

import yaml
from django.core.exceptions import ValidationError


class _OneLine(yaml.SafeDumper):
    def analyze_scalar(self, scalar: str) -> Any:
        """Only double quotes keep a text with line breaks on one line."""
        analysis = super().analyze_scalar(scalar)
        analysis.allow_single_quoted = False
        return analysis


def with_test(source: str, rule_id: str | None, test: dict[str, Any]) -> str:
    """The text with the test first among that rule's tests, or among the set's own."""
    source = source.removeprefix("\ufeff")
    owner: Any = yaml.compose(source)
    if rule_id is not None:
        rules = _value(owner, "rules")
        named = [
            rule
            for rule in (rules.value if isinstance(rules, yaml.SequenceNode) else [])
            if (found := _value(rule, "id")) and found.value.lower() == rule_id
        ]
        if not named:
            raise ValidationError(f"The set's draft no longer has the rule {rule_id}.")
        owner = named[0]

    item = yaml.dump(
        test, None, _OneLine, default_flow_style=True, sort_keys=False, width=sys.maxsize
    )
    item = item.strip()
    tests = _value(owner, "tests")
    if tests is None:
        # After the first key, so that a rule still starts with its id.
        key = owner.value[min(1, len(owner.value) - 1)][0].start_mark
        indent = " " * key.column
        text = f"tests: [{item}], " if owner.flow_style else f"tests:\n{indent}  - {item}\n{indent}"
        return _insert(source, key.index, text)
    start = tests.start_mark
    if isinstance(tests, yaml.SequenceNode) and source[start.index] == "[":
        return _insert(source, start.index + 1, f"{item}, ")
    if isinstance(tests, yaml.SequenceNode) and source[start.index] == "-":
        return _insert(source, start.index, f"- {item}\n{' ' * start.column}")
    raise ValidationError(f"Write `tests` on line {start.line + 1} of the draft as a plain list.")


def _value(mapping: yaml.Node, key: str) -> Any:
    return next((value for name, value in mapping.value if name.value.lower() == key), None)


def _insert(source: str, index: int, text: str) -> str:
    return source[:index] + text + source[index:]
