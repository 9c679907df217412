"""Patches: the `*** Begin Patch` format of Codex, and unified diffs."""

import re

from policies.engine.effects import Access, How
from policies.engine.steps import FileStep

# Patterns that start with a newline let the search skip ahead, which `^` does not.
_HEADER = re.compile(r"\n[ \t]*+\*\*\* (Add File|Update File|Delete File|Move to):([^\n]*)")
_DIFF_HEADER = re.compile(r"\n--- ([^\t\n]++)[^\n]*+\n\+\+\+ ([^\t\n]++)[^\n]*+(?=\n@@)")
_OTHER_LINE = re.compile(r"\n(?!\+)[^\n]*")


def is_patch(text: str) -> bool:
    start = "\n" + text[:4096]
    return "*** Begin Patch" in start or bool(_HEADER.search(start) or _DIFF_HEADER.search(start))


def read_patch(text: str) -> list[FileStep]:
    """One step for each file, with the text that the patch adds to it."""
    text = "\n" + text
    parts = _HEADER.split(text)
    if len(parts) == 1:
        return _read_diff(text)
    steps: list[FileStep] = []
    for action, name, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        path = name.strip()
        if action == "Delete File":
            steps.append(FileStep(Access.DELETE, path))
        elif action == "Move to":
            if steps and steps[-1].how is How.IN_PLACE:
                steps[-1] = FileStep(Access.DELETE, steps[-1].path, How.MOVE)
            steps.append(FileStep(Access.WRITE, path, How.MOVE, content=_added(body)))
        else:
            how = How.PLAIN if action == "Add File" else How.IN_PLACE
            steps.append(FileStep(Access.WRITE, path, how, content=_added(body)))
    return [step for step in steps if step.path]


def _read_diff(text: str) -> list[FileStep]:
    parts = _DIFF_HEADER.split(text)
    steps = []
    for before, after, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        old, new = before.strip().removeprefix("a/"), after.strip().removeprefix("b/")
        if new == "/dev/null":
            steps.append(FileStep(Access.DELETE, old))
        else:
            how = How.PLAIN if old == "/dev/null" else How.IN_PLACE
            steps.append(FileStep(Access.WRITE, new, how, content=_added(body)))
    return steps


def _added(body: str) -> str:
    return _OTHER_LINE.sub("", body).replace("\n+", "\n")[1:]
