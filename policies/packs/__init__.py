"""The built-in rules, as YAML in the format that admins write."""

from dataclasses import replace
from functools import cache
from importlib.resources import files

from audit.redaction.detection import detect
from policies.engine.rules import PolicySet, load_catalogue, load_policy_set
from policies.engine.rules.catalogue import Tool

#: These packs load first, broadest damage first: of equally strict rules, answers name the first.
_FIRST = ("unreadable.yaml", "deletes.yaml", "git.yaml", "secrets.yaml", "agents.yaml")
#: Its rules take what the others leave, and it carries the catalogue and the detector.
_LAST = "actions.yaml"


@cache
def builtin_tools() -> tuple[Tool, ...]:
    """The catalogue's entries."""
    found = sorted((files(__name__) / "catalogue").iterdir(), key=lambda file: file.name)
    sources = [file.read_text("utf-8") for file in found if file.name.endswith(".yaml")]
    return tuple(tool for source in sources for tool in load_catalogue(source))


@cache
def builtin_sets(catalogue: bool = True) -> tuple[PolicySet, ...]:
    """The packs. Without the `catalogue` every tool is guessed at, which is for measurement."""
    packs = {file.name: file for file in files(__name__).iterdir() if file.name.endswith(".yaml")}
    names = sorted(packs, key=lambda name: (name == _LAST, (*_FIRST, name).index(name), name))
    *sets, last = (load_policy_set(packs[name].read_text("utf-8"), builtin=True) for name in names)
    tools = builtin_tools() if catalogue else last.tools
    return (*sets, replace(last, tools=tools, detector=detect))
