"""Policy sets that an admin starts from. Each becomes a draft of their own."""

import re
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from policies.sets.yaml_edits import data_of, rewritten, updated

#: By the name of its file, in the order that they are offered.
_TITLES = {
    "protected-branches": "Protected branches",
    "production": "Production needs a second person",
    "company-sources": "Company remotes and registries only",
    "ci-files": "CI files need review",
    "contractors": "Contractors",
    "change-freeze": "Change freeze",
}
_FILL_IN = re.compile(r"(?:^|\s)# FILL IN: *(.*)")


@dataclass(frozen=True)
class Starter:
    title: str
    description: str
    source: str

    def named(self, name: str, description: str = "") -> str:
        """Its text as a new set's, with its comments."""
        changes = {"name": name, "description": description or self.description}
        return rewritten(self.source, updated(data_of(self.source), changes))


@cache
def starters() -> dict[str, Starter]:
    sources = {key: (files(__name__) / f"{key}.yaml").read_text("utf-8") for key in _TITLES}
    return {
        key: Starter(_TITLES[key], data_of(source)["description"], source)
        for key, source in sources.items()
    }


def to_fill_in(source: str) -> list[tuple[int, str]]:
    """The line and the words of each `FILL IN` comment that the text still has."""
    lines = enumerate(source.split("\n"), 1) if "# FILL IN:" in source else ()
    return [
        (number, found[1].strip()) for number, line in lines if (found := _FILL_IN.search(line))
    ]
