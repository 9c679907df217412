"""Writes files that can hold a token."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path


def write_private(path: Path, data: bytes, mode: int = 0o600) -> bool:
    """Replaces the file atomically, for its owner alone. Returns whether anything changed."""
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
    """Whether others can read it. Windows has no modes, and a user's folder there is private."""
    return os.name != "nt" and bool(path.stat().st_mode & 0o077)
