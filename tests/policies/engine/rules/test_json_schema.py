from pathlib import Path

import pytest
import yaml
from jsonschema import Draft7Validator

import policies
from policies.engine.rules import PolicyError, load_policy_set
from policies.engine.rules.document import Node
from policies.engine.rules.schema import policy_schema

SCHEMA = policy_schema()
ROOT = Path(policies.__file__).parents[1]
SHIPPED = [
    path
    for folder in ("policies/packs", "policies/sets/library", "deploy/demo")
    for path in sorted((ROOT / folder).glob("*.yaml"))
]
COMPANY = """
name: company
environments: {production: [blue-*, "*.corp.example.com"], local: [sandbox-*]}
tools: [{name: acmectl, destroy: [purge], tests: {destroy: [{shell: acmectl purge}]}}]
tune: {git.force-push: {effect: ask, settings: {limit: {strict: 3}}}}
rules:
  - {id: prod-changes, effect: review, match: {action: [change, destroy], target: production}}
  - {id: no-main, effect: deny, match: {command: git push, branch: main}}
  - {id: ours, effect: deny, match: {command: git push}, unless: {repo: github.com/acme/*}}
  - {id: staging, effect: deny, match: {command: terraform apply}, unless: {folder: infra/**}}
  - {id: registry, effect: deny, match: {package: "*"}, unless: {package: {source: npm.example}}}
  - {id: no-cards, effect: deny, match: {event: prompt, contains: card}}
  - {id: docs, effect: ask, match: {mcp: {server: docs}, recent: {deny: {at_least: 2, within: 60}}}}
  -
  - id: no-bypass
    effect: ask
    reason:
    match: {action: change}
    when: permission_mode == "bypassPermissions" && "contractors" in person.groups
    tests:
      - shell: ls
        expect: pass
        now: 2026-12-24 18:00:00
        before: [pwd, {shell: ls, output: a}]
        context: {branch: main}
        usage: {input_tokens: 9}
"""


def errors(text):
    return [error.message for error in Draft7Validator(SCHEMA).iter_errors(yaml.safe_load(text))]


def objects(node):
    if isinstance(node, dict) and node.get("additionalProperties") is False:
        yield frozenset(node["properties"])
    for inner in node.values() if isinstance(node, dict) else node:
        yield from objects(inner) if isinstance(inner, dict | list) else ()


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.name)
def test_it_accepts_what_is_shipped(path):
    assert errors(path.read_text()) == []


def test_its_mappings_have_the_keys_that_the_loader_takes(monkeypatch):
    Draft7Validator.check_schema(SCHEMA)
    taken, fields = set(), Node.fields

    def noting(node, known, required=()):
        taken.add(frozenset(known))
        return fields(node, known, required)

    monkeypatch.setattr(Node, "fields", noting)
    load_policy_set(COMPANY)
    assert errors(COMPANY) == []
    assert taken == set(objects(SCHEMA))


@pytest.mark.parametrize("key", SCHEMA["definitions"]["clause"]["properties"])
@pytest.mark.parametrize("value", ["[true, false]", "some-word", "true"])
def test_it_agrees_with_the_loader_on_each_key_of_a_match(key, value):
    text = f"name: a\nrules: [{{id: b, effect: deny, match: {{{key}: {value}}}}}]"
    try:
        load_policy_set(text)
    except PolicyError:
        assert errors(text) or key == "contains"  # which also takes `card|email`
    else:
        assert errors(text) == []


@pytest.mark.parametrize(
    "text",
    [
        "rules: []",
        "{name: a, rule: []}",
        "{name: a, rules: [{effect: deny}]}",
        "{name: a, rules: [{id: b, effect: block, match: {command: ls}}]}",
        "{name: a, rules: [{id: b, effect: deny, match: {comand: ls}}]}",
    ],
)
def test_it_refuses_slips(text):
    assert errors(text)
