"""Paths resolved by text alone: the service never sees the developer's disk.

Every path has one spelling, with forward slashes and no trailing one:

- POSIX and macOS: `/etc/hosts`, in the letter case given. `/private/etc` is `/etc`.
- Windows: `c:/users/dev`, all in lower case, however Git Bash, WSL or Cygwin spelled it. A
  drive's root is `c:/`, a share `//server/share`, and a device `//./physicaldrive0`.
- A path that starts with something unknown starts with `UNKNOWN`.
"""

import posixpath
import re
from dataclasses import dataclass
from enum import StrEnum
from fnmatch import fnmatchcase
from functools import lru_cache

#: Stands for any part of a word whose value cannot be known, such as an unset variable.
UNKNOWN = "\ufffc"

# Stand-ins for a call that names no folder, and for a user whose name nothing implies.
_NO_WORKSPACE = "/(workspace)"
_NO_USER = "~"

_LONGEST_NAME = 255
_LONGEST_FOLDER = 4096
_HOMES = r"/(?:(?:var/|usr/|export/)?home|[Uu]sers)/[^/]+|(?:/var)?/root|[a-z]:/users/[^/]+"
_HOME = re.compile(rf"(?:{_HOMES})(?=/|\Z)")
_NESTED_HOME = re.compile(r"/(?:home|[Uu]sers)/[^/]+(?=/)")
_TEMPORARY = re.compile(
    r"(?:/tmp|/var/tmp|/usr/tmp|/var/folders|/dev/shm|[a-z]:/(?:windows/temp|temp|tmp)"
    rf"|(?:{_HOMES})/(?i:appdata/local/temp))(?=/|\Z)"
)
_ROOT = re.compile(r"/|[a-z]:/|//[^/]+(?:/[^/]+)?")
_ALIAS = re.compile(
    r"/(?:private(?=/(?:tmp|var|etc)(?:/|\Z))|System/Volumes/Data|proc/self/root)(?=/|\Z)"
)
_DRIVE = re.compile(r"[A-Za-z]:(?:[/\\]|\Z)")
_MOUNTED_DRIVE = re.compile(r"/(mnt/|cygdrive/)?([A-Za-z])(?=/|\Z)")
_DRIVE_FOLDER = re.compile(r"/(?:users|windows|program ?(?:files|data)[^/]*)(?=/|\Z)", re.I)
_EXTENDED = re.compile(r"//[?.]/(?:(unc/)|(?=[a-z]:/))|//(?:localhost|127\.0\.0\.1)/([a-z])\$")
_WSL_SHARE = re.compile(r"//wsl(?:\$|\.localhost)/[^/]+", re.I)
_USER = re.compile(r"~([A-Za-z_][\w.-]*|\ufffc)?(?=/|\Z)")
#: Most paths need only their folder put in front: no dots to resolve, no alias and no drive.
_SPELLED = re.compile(
    r"(?!/(?:private|System|proc|mnt|cygdrive|[A-Za-z])\b)(?>/\.?[\w*-][\w.*-]*+)++", re.ASCII
)
_PASSWORD = re.compile(r"(?i):[^/:@]++@|(?:pass(?:word|wd)?|pwd|secret|token|key|sig\w{0,6})=")
_GLOB = re.compile(r"[*?\[]")
_EVERYTHING = frozenset({"*", "**", "?*", ".*", ".?*", ".??*", "..?*", ".[!.]*", ".[^.]*"})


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


def is_relative(text: str) -> bool:
    """Whether a path, as it was typed, starts from the current folder."""
    return not (text.startswith(("/", "\\", "~")) or _DRIVE.match(text))


def may_hold_password(path: str) -> bool:
    """An address that is taken for a path has lost the `://` by which its password is found."""
    return ("@" in path or "=" in path) and bool(_PASSWORD.search(path))


@dataclass(frozen=True, slots=True)
class Place:
    cwd: str
    workspace: str
    home: str
    #: Backslashes separate folders here, and `/d/work` is on a drive.
    windows: bool = False
    #: False when the workspace is a root or holds a home folder: nothing is safely inside it.
    confined: bool = True
    #: Folders elsewhere that the session has made, and that count as inside the workspace.
    made: tuple[str, ...] = ()
    #: The worktrees that the session has made or entered. Each is a copy of the workspace.
    worktrees: tuple[str, ...] = ()

    @classmethod
    def of(cls, cwd: str, workspace: str = "") -> "Place":
        if len(cwd) + len(workspace) > 4 * _LONGEST_NAME:
            # Not worth the cache's memory. Every relative path repeats the folder, so it is cut.
            return _place(cwd[:_LONGEST_FOLDER], workspace[:_LONGEST_FOLDER])
        return _remembered_place(cwd, workspace)

    @property
    def nowhere(self) -> bool:
        """The call names no folder, so nothing shows which system it is on."""
        return within(self.cwd, _NO_WORKSPACE)

    def at(self, folder: str) -> "Place":
        """The same place after a `cd`."""
        return Place(
            self.resolve(folder),
            self.workspace,
            self.home,
            self.windows,
            self.confined,
            self.made,
            self.worktrees,
        )

    def resolve(self, text: str) -> str:
        """The one spelling of a path: absolute, with forward slashes, `~` and `..` resolved."""
        if not self.windows:
            path = text if text[:1] == "/" else f"{self.cwd}/{text}"
            if _SPELLED.fullmatch(path):
                return path
        if self.windows or text[1:2] == ":" or text.startswith("\\\\"):
            text = self._from_windows(text)
        first = text[:1]
        if first == "~":
            text = self._expand_user(text)
        elif first != "/" and first != UNKNOWN and not _DRIVE.match(text):
            text = f"{self.cwd.rstrip('/')}/{text}"
        elif text.startswith("//") and not self.windows and not text.startswith("//?/"):
            text = "/" + text.lstrip("/")
        if text[0] == UNKNOWN:
            start, slash, rest = text.partition("/")
            return (start + posixpath.normpath(slash + rest.lstrip("/") or "/")).rstrip("/")
        path = self._posix(text) if text[0] == "/" and text[1:2] != "/" else _windows(text)
        if UNKNOWN in path:
            # `/home/$USER` is the developer's own home.
            anyone = f"{posixpath.dirname(self.home)}/{UNKNOWN}"
            if len(anyone) > 2 and within(path, anyone) and self.home != "/root":
                return self.home + path[len(anyone) :]
        return path

    def below_home(self, path: str) -> str | None:
        """The part of a resolved path below whichever home folder holds it: `.ssh/config`.

        Empty for a home folder itself, and None outside every home folder.
        """
        if within(path, self.home):
            return path[len(self.home) + 1 :]
        home = _HOME.match(path)
        return path[home.end() + 1 :] if home else None

    def zone(self, path: str) -> Zone:
        """Where a resolved path lies. `folder/*` empties the folder, so it counts as the folder."""
        if path[:1] == UNKNOWN:
            return Zone.UNKNOWN
        globbed = _GLOB.search(path)
        if globbed and not _HOME.fullmatch(path):
            path = self._emptied(path)
        if _ROOT.fullmatch(path):
            return Zone.ROOT
        if path == self.home or _HOME.fullmatch(path):
            return Zone.HOME
        if path == self.workspace:
            return Zone.WORKSPACE
        if path in self.worktrees and path not in self.made:
            return Zone.WORKSPACE
        if self.confined and within(path, self.workspace):
            return Zone.INSIDE
        if within(self.workspace, path) or (globbed and _may_hold(path, self.workspace)):
            same = path.count("/") == self.workspace.count("/")
            return Zone.WORKSPACE if same else Zone.OUTSIDE
        temporary = _TEMPORARY.match(path)
        if temporary and not (len(self.home) > temporary.end() and within(path, self.home)):
            return Zone.TEMPORARY
        return Zone.INSIDE if self.was_made(path) or self.below_worktree(path) else Zone.OUTSIDE

    def below_worktree(self, path: str) -> str:
        """The part of a path below the worktree that holds it, or else empty."""
        return next((path[len(at) + 1 :] for at in self.worktrees if within(path, at)), "")

    def was_made(self, path: str) -> bool:
        return any(within(path, folder) for folder in self.made)

    def _emptied(self, path: str) -> str:
        names = path.split("/")
        while len(names) > 1 and (
            names[-1] in _EVERYTHING or (self.windows and names[-1] == "*.*")
        ):
            names.pop()
        return "/".join(names) if len(names) > 1 else names[0] + "/"

    def _from_windows(self, text: str) -> str:
        if text.startswith("\\\\") and not self.windows:
            path = _windows(text)
            return "//?/unc/" + path[2:] if path.startswith("//") else path
        if not self.windows:
            return text
        drive = self.cwd[:2] if self.cwd[1:2] == ":" else "c:"
        rooted = text[:1] == "\\" and text[1:2] != "\\"
        text = text.replace("\\", "/")
        if rooted or _DRIVE_FOLDER.match(text):
            return drive + text
        if text[1:2] == ":" and text[0].isalpha() and not _DRIVE.match(text):
            return f"{self.cwd if text[:2].lower() == drive else text[:2]}/{text[2:]}"
        if share := _WSL_SHARE.match(text):
            return text[share.end() :] or "/"
        return "/dev/null" if text.lower() in ("nul", "nul:") else text

    def _expand_user(self, text: str) -> str:
        user = _USER.match(text)
        if not user:
            return f"{self.cwd.rstrip('/')}/{text}"
        folder, name = posixpath.split(self.home)
        if user[1] in (None, name):
            home = self.home
        elif user[1] == "root":
            home = "/root"
        else:
            home = f"{'/home' if name == 'root' else folder}/{user[1]}"
        return home + text[user.end() :]

    def _posix(self, text: str) -> str:
        path = posixpath.normpath(text)
        if alias := _ALIAS.match(path):
            end = alias.end()
            while alias := _ALIAS.match(path, end):
                end = alias.end()
            path = path[end:] or "/"
        mount = _MOUNTED_DRIVE.match(path)
        if mount and (mount[1] or self.windows or mount[2] in "cC"):
            return _windows(f"{mount[2]}:/{path[mount.end() :]}")
        return path


def _windows(text: str) -> str:
    text = text.replace("\\", "/").lower()
    if extended := _EXTENDED.match(text):
        start = f"{extended[2]}:/" if extended[2] else "//" if extended[1] else ""
        text = start + text[extended.end() :]
    if text.startswith(("//./", "//?/")):
        return "//./" + text[4:]
    start, rest = (text[:2], text[2:]) if text[0] != "/" else ("/", text)
    # Windows drops a name's trailing dots and spaces, and `name:stream` is the file `name`.
    names = (
        name if name == ".." else name.partition(":")[0].rstrip(". ") for name in rest.split("/")
    )
    path = start + posixpath.normpath("/" + "/".join(filter(None, names)))
    return "/" if path == "//" else path


def _may_hold(pattern: str, folder: str) -> bool:
    """Whether a glob can match the folder or one above it."""
    globs, names = pattern.split("/"), folder.split("/")
    return len(globs) <= len(names) and all(
        len(glob) <= _LONGEST_NAME and fnmatchcase(name, glob)
        for glob, name in zip(globs, names, strict=False)
    )


def _is_windows(folder: str) -> bool:
    mount = _MOUNTED_DRIVE.match(folder)
    return bool(_DRIVE.match(folder) or folder.startswith("\\\\") or (mount and mount[1] != "mnt/"))


def _implied_home(folder: str) -> str:
    if temporary := _TEMPORARY.match(folder):
        nested = _NESTED_HOME.search(folder, temporary.end())
        if nested:
            return folder[: nested.end()]
    home = _HOME.match(folder)
    return home[0] if home else ""


def _place(cwd: str, workspace: str) -> Place:
    windows = _is_windows(cwd) or _is_windows(workspace)
    nobody = f"c:/users/{_NO_USER}" if windows else f"/home/{_NO_USER}"
    start = Place(_NO_WORKSPACE, _NO_WORKSPACE, nobody, windows)
    workspace = start.resolve(workspace or cwd)
    cwd = start.at(workspace).resolve(cwd) if cwd and start.resolve(cwd) != workspace else workspace
    home = _implied_home(workspace) or _implied_home(cwd) or nobody
    confined = not (
        _ROOT.fullmatch(workspace)
        or _TEMPORARY.fullmatch(workspace)
        or _HOME.fullmatch(f"{workspace}/{_NO_USER}")
        or within(home, workspace)
    )
    return Place(cwd, workspace, home, windows, confined)


_remembered_place = lru_cache(maxsize=4096)(_place)
