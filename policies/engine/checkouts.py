"""Repositories' names, and which of a session's checkouts holds a folder."""

import re
from collections.abc import Iterable

from policies.engine.history import Checkout, Context, History
from policies.engine.paths import UNKNOWN, Place, within

_LONGEST_URL = 2048
_HELPER = re.compile(r"[\w+.-]{1,32}::")
_SCHEME = re.compile(r"([\w+.-]{1,32})://")
_SCP = re.compile(r"(?:[^/@]*+@)?(\[[^]/]*+\]|[^:/\\]{2,}+):(.*)", re.S)
_PORT = re.compile(r":\d*+\Z")
#: Other names under which these hosts take ssh.
_SAME_HOST = {
    "ssh.github.com": "github.com",
    "www.github.com": "github.com",
    "altssh.gitlab.com": "gitlab.com",
    "altssh.bitbucket.org": "bitbucket.org",
}
_NESTED_WORKTREE = re.compile(r"/\.(?:claude/)?worktrees/[^/]+")


def repo_name(url: str) -> str:
    """A remote's address as `host/owner/name`, in lower case. Empty for a folder."""
    url = url.strip().lower()
    if len(url) > _LONGEST_URL or UNKNOWN in url:
        return ""
    if helper := _HELPER.match(url):
        url = url[helper.end() :]
    if scheme := _SCHEME.match(url):
        address = url[scheme.end() :].partition("?")[0].partition("#")[0]
        authority, _, path = address.partition("/")
        host = "" if scheme[1] == "file" else _PORT.sub("", authority.rpartition("@")[2])
    elif scp := _SCP.fullmatch(url):
        host, path = scp.groups()
    else:
        return ""
    names: list[str] = []
    for name in path.split("/"):
        if name == "..":
            del names[-1:]
        elif name not in ("", "."):
            names.append(name)
    # An `@` this late ends a password that has a slash in it.
    if not (host := host.rstrip(".")) or not names or "@" in path:
        return ""
    return "/".join([_SAME_HOST.get(host, host), *names]).removesuffix(".git").rstrip("/")


def reported(context: Context) -> Checkout:
    """The checkout that the machine has described."""
    return Checkout(context.branch, {name: repo_name(url) for name, url in context.remotes.items()})


def root_of(folder: str, roots: Iterable[str]) -> str:
    """The innermost checkout that holds a resolved folder, or else empty."""
    root = max((root for root in roots if within(folder, root)), key=len, default="")
    nested = _NESTED_WORKTREE.search(folder, len(root))
    return folder[: nested.end()] if nested else root


def standing(history: History, folder: str) -> Checkout:
    """The checkout that holds a resolved folder. An empty one if nothing is known of it."""
    root = root_of(folder, history.checkouts)
    if known := history.checkouts.get(root):
        return known
    if root:
        # Such a worktree has its own branch, and the remotes of the checkout around it.
        main = root[: root.rindex("/.", 0, root.rindex("/"))]
        outer = history.checkouts.get(root_of(main, history.checkouts)) or Checkout()
        return outer.as_worktree(main)
    named = history.context.repository_root
    holds = within(folder, Place.of(named).workspace) if named else not history.checkouts
    return reported(history.context) if holds else Checkout()


def own_worktrees(history: History, workspace: str) -> tuple[str, ...]:
    """The workspace's copies, in the worktrees that the session has made or is in."""
    return tuple(
        root + workspace[len(checkout.main) :]
        for root, checkout in history.checkouts.items()
        if checkout.main
        and (checkout.entered or root in history.made)
        and within(workspace, checkout.main)
    )
