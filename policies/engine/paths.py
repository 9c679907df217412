"""Paths resolved by text alone: the service never sees the developer's disk."""

import posixpath
import re
from dataclasses import dataclass, replace
from enum import StrEnum

_HOME = re.compile(r"/(?:home|Users)/[^/]+|/root(?=/|$)")
_TEMPORARY = ("/tmp", "/var/tmp", "/private/tmp", "/var/folders", "/dev/shm")


class Zone(StrEnum):
    """Where a path lies, seen from the workspace."""

    ROOT = "root"  # the root of the file system or of a drive
    HOME = "home"  # a home folder itself
    WORKSPACE = "workspace"  # the workspace itself
    INSIDE = "inside"
    TEMPORARY = "temporary"
    OUTSIDE = "outside"
    UNKNOWN = "unknown"  # it starts with something whose value cannot be known


def within(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies under it."""
    return path == folder or path.startswith(folder.rstrip("/") + "/")


@dataclass(frozen=True, slots=True)
class Place:
    cwd: str
    workspace: str
    home: str

    @classmethod
    def of(cls, cwd: str, workspace: str = "") -> "Place":
        workspace = posixpath.normpath(workspace or cwd or "/")
        home = _HOME.match(workspace)
        return cls(posixpath.normpath(cwd or workspace), workspace, home[0] if home else "/~")

    def at(self, folder: str) -> "Place":
        """The same place after a `cd`."""
        return replace(self, cwd=self.resolve(folder))

    def resolve(self, text: str) -> str:
        """The one spelling of a path: absolute, with forward slashes, `~` and `..` resolved."""
        if text == "~" or text.startswith("~/"):
            text = self.home + text[1:]
        return posixpath.normpath(posixpath.join(self.cwd, text))

    def zone(self, path: str) -> Zone:
        if path == "/":
            return Zone.ROOT
        if path == self.home:
            return Zone.HOME
        if path == self.workspace:
            return Zone.WORKSPACE
        if self.workspace not in ("/", self.home) and within(path, self.workspace):
            return Zone.INSIDE
        if any(within(path, folder) for folder in _TEMPORARY):
            return Zone.TEMPORARY
        return Zone.OUTSIDE
