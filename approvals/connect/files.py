"""Writes files that can hold a token."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path


def write_private(path: Path, data: bytes, mode: int = 0o600) -> bool:
    """Replace the file in one step, for its owner alone. False if it already was just that."""
    same = path.exists() and path.read_bytes() == data
    if same and (os.name == "nt" or path.stat().st_mode & 0o777 == mode):
        return False
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, "draft")
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.chmod(mode)
        draft.replace(path)
    return True


def is_exposed(path: Path) -> bool:
    """On Windows a mode says nothing, and a user's folder is their own."""
    return os.name != "nt" and bool(path.stat().st_mode & 0o077)
