"""The built-in rules, as YAML in the format that admins write."""

from functools import cache
from importlib.resources import files

from policies.engine.rules import PolicySet, load_policy_set

#: These packs load first, broadest damage first: of equally strict rules, answers name the first.
_FIRST = ("unreadable.yaml", "deletes.yaml", "git.yaml", "secrets.yaml", "agents.yaml")


@cache
def builtin_sets() -> tuple[PolicySet, ...]:
    packs = {file.name: file for file in files(__name__).iterdir() if file.name.endswith(".yaml")}
    names = sorted(packs, key=lambda name: ((*_FIRST, name).index(name), name))
    return tuple(load_policy_set(packs[name].read_text("utf-8"), builtin=True) for name in names)
