"""What is skipped for speed must change no answer."""

import json
import random
import re
from pathlib import Path

import pytest

from policies.engine import paths
from policies.engine.calls import Call, SessionView
from policies.engine.reading import read_effects
from policies.engine.rules import load_policy_set
from policies.engine.rules.index import Index
from policies.engine.rules.matching import Scene
from policies.packs import builtin_sets

CASES = Path(__file__).parents[2] / "data" / "cases"
OWN = """
name: own
rules:
  - {id: a, effect: deny, match: {command: deploy --env prod now}}
  - {id: b, effect: deny, match: {command: git push ** main|master}}
  - {id: c, effect: deny, match: {content: "(?i)^todo$"}}
  - {id: d, effect: deny, match: {writes: "*.py", content: [legacy, "!ok"], how: append}}
  - {id: e, effect: deny, match: {recursive: true, zone: inside}}
"""
COMMANDS = ["deploy NOW --env prod", "git push -u o Master", "printf TODO >a", "echo legacy >>a.py"]


def test_a_plain_path_resolves_as_any_other(monkeypatch):
    choose = random.Random(0).choice
    names = [
        "a",
        "src",
        "src",
        "x.py",
        ".git",
        "*",
        ".",
        "..",
        "",
        "c",
        "C:",
        "~",
        "private",
        "tmp",
    ]
    names += ["mnt", "proc/self/root", "System/Volumes/Data", "cygdrive", "a\\b", paths.UNKNOWN]
    folders = ["/home/dev/app", "/", "/private", "/mnt", "C:\\app", "/mnt/c/app", ""]
    cases = [
        (paths.Place.of(choose(folders)), "/".join(choose(names) for _ in range(choose([1, 2, 4]))))
        for _ in range(5000)
    ]
    cases += [(place, f"/{text}") for place, text in cases]
    quick = [place.resolve(text) for place, text in cases]
    monkeypatch.setattr(paths, "_SPELLED", re.compile("(?!)"))
    assert quick == [place.resolve(text) for place, text in cases]


@pytest.mark.parametrize("shard_length", [10**9, 500])
def test_the_index_passes_over_no_clause_that_holds(monkeypatch, shard_length):
    monkeypatch.setattr("policies.engine.rules.index._SHARD_LENGTH", shard_length)
    index = Index([*builtin_sets(), load_policy_set(OWN)])
    lines = (CASES / "labelled.jsonl").read_text().splitlines()
    calls = [Call(case["tool"], case["input"], case["cwd"]) for case in map(json.loads, lines)]
    calls += [Call("Bash", {"command": command}, "/app") for command in COMMANDS]
    matched = set()
    for call in calls:
        scene = Scene(call, read_effects(call), SessionView(), index.names, lambda _: True)
        offered = index.candidates(scene)
        for rule in index.rules:
            for clause in rule.match:
                if groups := clause.subjects(scene, ()):
                    assert clause.subjects(scene, dict(offered[rule])[clause]) == groups, call
                    matched.add(rule.id)
    assert matched > set("abcde")
