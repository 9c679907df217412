"""Factory Droid reads hooks from three files, and `hooks.json` hides those in the other two."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from . import jsonc


def file_in(folder: Path) -> str:
    """The file that has the user's hooks already, so that ours do not turn theirs off."""
    for name in ("hooks.json", "hooks/hooks.json"):
        if (folder / name).exists():
            return name
    with suppress(OSError, ValueError, AttributeError):
        if jsonc.loads((folder / "settings.json").read_text("utf-8-sig")).get("hooks"):
            return "settings.json"
    return "hooks.json"
