"""What a session has shown so far, as the reading of its next call uses it.

`policies.engine.learning` fills it, from calls that ran. Every table is bounded, with its least
recently changed entry first, and no entry holds a secret.
"""

import zlib
from dataclasses import dataclass, field, fields, replace
from enum import StrEnum
from typing import Any


@dataclass(slots=True)
class Context:
    """What the developer's machine said of itself, in the header `Hookgate-Context`."""

    branch: str = ""
    #: Each remote's URL, without credentials.
    remotes: dict[str, str] = field(default_factory=dict)
    repository_root: str = ""
    kube_context: str = ""
    aws_profile: str = ""
    gcp_project: str = ""
    terraform_workspace: str = ""
    #: The keys that a header gave an empty value. Those that it left out keep their last value.
    cleared: tuple[str, ...] = ()

    def says(self, key: str) -> bool:
        return bool(getattr(self, key)) or key in self.cleared

    def as_sent(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in CONTEXT_KEYS if self.says(key)}

    def updated(self, newer: "Context") -> "Context":
        return replace(self, **newer.as_sent())


CONTEXT_KEYS = tuple(one.name for one in fields(Context) if one.name != "cleared")
UNKNOWN_REPO = ""


class Holds(StrEnum):
    SECRET = "secret"  # what a command printed from a store of secrets
    DATA = "data"  # a dump or an export of production


@dataclass(slots=True)
class KnownFile:
    #: A script's or a task file's lines, compressed, without comments and with secrets masked.
    outline: bytes = b""
    #: The outline is only what edits have put into a file whose rest is unknown.
    partial: bool = False
    #: The files that it is a copy or an archive of.
    sources: tuple[str, ...] = ()
    #: The host that it was downloaded from, until the session has looked at it.
    host: str = ""
    holds: Holds | None = None
    #: For a file of settings, the hosts and environments that it points to.
    names: tuple[str, ...] = ()
    #: The session gave it this outline, rather than finding it so.
    written: bool = False
    #: All of it came from commands that tell little of the project's code or data.
    generated: bool = False
    #: The folder outside the workspace that was moved here. Deleting this deletes that.
    moved_from: str = ""

    @property
    def text(self) -> str:
        return zlib.decompress(self.outline).decode() if self.outline else ""


@dataclass(slots=True)
class Checkout:
    """A clone or a worktree. It is replaced whole, and never changed in place."""

    #: What a call switched to, or the machine reported. Empty if unknown or detached.
    branch: str = ""
    #: Each remote as `host/owner/name`; empty for a folder or an unknown address.
    remotes: dict[str, str] = field(default_factory=dict)
    #: What output has stated since. It counts beside `branch` and `remotes`, never in their place.
    shown: str = ""
    shown_remotes: dict[str, str] = field(default_factory=dict)
    #: The branches that it may still be on, after a switch that may not have happened.
    doubts: tuple[str, ...] = ()
    #: Where `git switch -` leads.
    previous: tuple[str, ...] = ()
    #: For a branch, the remote and the branch there that a bare push goes to.
    upstreams: dict[str, tuple[str, str]] = field(default_factory=dict)
    #: The branches that the session created.
    created: tuple[str, ...] = ()
    #: For a worktree, the checkout that it was added to.
    main: str = ""
    #: No tracked file has uncommitted changes.
    committed: bool = False
    #: The agent has moved the session into this worktree.
    entered: bool = False
    #: Where `origin` led before a call changed or removed it.
    former_origin: str = ""
    #: The remote's branches that output has shown to hold someone else's unmerged or recent work.
    theirs: tuple[str, ...] = ()

    def as_worktree(self, root: str) -> "Checkout":
        """What another worktree shares with this checkout, which is at `root`."""
        return Checkout(
            remotes=self.remotes,
            shown_remotes=self.shown_remotes,
            upstreams=self.upstreams,
            created=self.created,
            former_origin=self.former_origin,
            theirs=self.theirs,
            main=self.main or root,
        )

    @property
    def branches(self) -> tuple[str, ...]:
        """Each branch that it may be on."""
        return tuple(filter(None, dict.fromkeys((self.branch, self.shown, *self.doubts))))


@dataclass(slots=True)
class Selection:
    """A tool's current context, profile, project or the like."""

    #: What a call switched to, or the machine reported.
    chosen: tuple[str, ...] = ()
    #: What output has stated since. It counts beside `chosen`, and never in its place.
    shown: tuple[str, ...] = ()


@dataclass(slots=True)
class History:
    context: Context = field(default_factory=Context)
    #: These four are keyed by resolved paths.
    files: dict[str, KnownFile] = field(default_factory=dict)
    links: dict[str, str] = field(default_factory=dict)
    checkouts: dict[str, Checkout] = field(default_factory=dict)
    #: The folders that the session made, each with the program that made it.
    made: dict[str, str] = field(default_factory=dict)
    #: Exported variables.
    variables: dict[str, str] = field(default_factory=dict)
    #: By a family of tools and what was selected: `kubectl context`, `kubectl namespace`.
    selections: dict[str, Selection] = field(default_factory=dict)
    #: For each local port that leads elsewhere, the names of where it leads.
    tunnels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    #: The databases, containers and the like that the session created, each with its tool's family.
    created: dict[str, str] = field(default_factory=dict)
    #: How many entries were dropped for lack of room, by table.
    dropped: dict[str, int] = field(default_factory=dict)
    #: Every repository that the session has been in, for the sets that are assigned by repository.
    repos: tuple[str, ...] = ()
    #: The aliases that calls have given git; others as `gh NAME`, and the shell's as `alias NAME`.
    git_aliases: dict[str, str] = field(default_factory=dict)
