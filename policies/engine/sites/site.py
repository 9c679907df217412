"""Where one command or tool works."""

from dataclasses import dataclass, field

from policies.engine.history import Checkout

#: Stands for all of a repository's branches, as with `git push --all`.
EVERY = "*"


@dataclass(slots=True)
class Site:
    folder: str
    #: Each branch and repository that it may work on. An unknown one is an empty name.
    branches: tuple[str, ...] = ("",)
    repos: tuple[str, ...] = ("",)
    #: The checkout that holds the folder, as it stands when the command starts, and its root.
    checkout: Checkout = field(default_factory=Checkout)
    root: str = ""
    #: A push also names tags.
    tags: bool = False


def repos_of(checkout: Checkout, remote: str = "") -> tuple[str, ...]:
    """Where a remote may lead. Without a name it is `origin`, or else any that there is."""
    tables = checkout.remotes, checkout.shown_remotes
    if not remote and any("origin" in table for table in tables):
        remote = "origin"
    found = (repo for table in tables for name, repo in table.items() if remote in ("", name))
    return tuple(dict.fromkeys(found)) or ("",)
