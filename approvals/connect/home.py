"""`~/.hookgate`: a folder for each connected agent, with its token, its relay and this script."""

from __future__ import annotations

import json
import shutil
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from . import bundle
from .connection import Connection
from .files import write_private

#: The folder for the token that `connect token` gets for managed settings.
TOKEN_ONLY = "managed"


@dataclass(frozen=True)
class Saved:
    connection: Connection
    settings_path: str = ""
    #: The token was made for this machine, so nothing else uses it.
    signed_in: bool = False
    #: What was chosen on the command line, which later runs keep.
    chose_closed: bool | None = None
    chose_relay: bool = False


def root() -> Path:
    return Path.home().absolute() / ".hookgate"


def script() -> Path:
    """A copy for `doctor` and `undo`, which are needed most when the service cannot be reached."""
    return root() / "connect.py"


def load(name: str) -> Saved | None:
    folder = root() / name
    with suppress(OSError, ValueError, TypeError, KeyError):
        fields = json.loads((folder / "connection.json").read_bytes())
        token = (folder / "token").read_text().strip()
        return Saved(**fields | {"connection": Connection(**fields["connection"], token=token)})
    return None


def load_all() -> dict[str, Saved]:
    """Every saved connection, the most recent first."""
    found = sorted(root().glob("*/connection.json"), key=lambda path: -path.stat().st_mtime_ns)
    return {path.parent.name: saved for path in found if (saved := load(path.parent.name))}


def as_saved(name: str, to: Connection) -> Connection:
    """The connection as it is once `save` has copied what it needs."""
    folder = (root() / name).as_posix()
    return replace(to, folder=folder, ca=to.ca and f"{folder}/ca.pem")


def save(name: str, saved: Saved, programs: dict[str, str]) -> bool:
    """Returns whether any of the agent's files changed."""
    to, folder = saved.connection, root() / name
    fields = asdict(replace(saved, connection=as_saved(name, to)))
    files = {"token": f"{fields['connection'].pop('token')}\n".encode()}
    files["connection.json"] = json.dumps(fields, indent=2).encode()
    if to.ca:
        files["ca.pem"] = Path(to.ca).read_bytes()
    root().mkdir(mode=0o700, parents=True, exist_ok=True)
    write_private(root() / ".gitignore", b"*\n")  # some keep their home folder in git
    write_private(script(), bundle.script().encode())
    written = [write_private(folder / file, data) for file, data in files.items()]
    written += [write_private(folder / f, text.encode(), 0o700) for f, text in programs.items()]
    return any(written)


def forget(name: str) -> None:
    with suppress(FileNotFoundError):
        shutil.rmtree(root() / name)
    if any(root().glob("*/connection.json")):
        return
    script().unlink(missing_ok=True)
    (root() / ".gitignore").unlink(missing_ok=True)
    with suppress(OSError):
        root().rmdir()
