"""The branches and the repository that a git command is aimed at."""

from dataclasses import replace

from policies.engine.checkouts import repo_name
from policies.engine.effects import UNKNOWN, Command
from policies.engine.history import Checkout
from policies.engine.sites.site import EVERY, Site, repos_of

_HERE = ("HEAD", "@")


def aimed(site: Site, command: Command) -> Site:
    verb, *operands = command.args or ("",)
    if verb == "push":
        return _pushed(site, command)
    if verb == "branch" and operands and not {"-D", "--delete"}.isdisjoint(command.flags):
        return replace(site, branches=tuple(map(known, operands)))
    if verb in ("clone", "fetch", "pull", "ls-remote") and operands:
        return replace(site, repos=_repos(site.checkout, operands[0], command))
    return site


def known(name: str) -> str:
    return "" if UNKNOWN in name else name


def branch_name(ref: str) -> str:
    return known(ref.removeprefix("refs/").removeprefix("heads/") if "heads/" in ref else ref)


def refspecs(command: Command) -> list[tuple[str, str]]:
    """A push's sources and destinations, without its tags."""
    found = []
    words = iter(command.args[2:])
    for word in words:
        source, colon, destination = word.removeprefix("+").partition(":")
        if word == "tag":
            next(words, None)
        elif not (destination or source).startswith(("refs/tags/", "^")):
            found.append((source, destination or (EVERY if colon and not source else source)))
    return found


def _pushed(site: Site, command: Command) -> Site:
    checkout, flags = site.checkout, command.flags
    settings = _settings(command)
    upstreams = [checkout.upstreams[name] for name in site.branches if name in checkout.upstreams]
    branches: list[str] = []
    for _, destination in refspecs(command):
        if destination in _HERE:
            branches += site.branches
        else:
            branches.append(EVERY if "*" in destination else branch_name(destination))
    if "--all" in flags or "--mirror" in flags:
        branches = [EVERY]
    elif not command.args[2:] and "--tags" not in flags:
        matching = settings.get("push.default") == "matching"
        branches = [EVERY] if matching else [*site.branches, *(name for _, name in upstreams)]
    remotes = (
        command.args[1:2]
        or flags.get("--repo")
        or [settings.get("remote.pushdefault") or remote for remote, _ in upstreams or [("", "")]]
    )
    repos = (repo for remote in remotes for repo in _repos(checkout, remote, command))
    return replace(
        site,
        branches=tuple(dict.fromkeys(branches)) or ("",),
        repos=tuple(dict.fromkeys(repos)),
        tags="--tags" in flags or len(refspecs(command)) < len(command.args[2:]),
    )


def _settings(command: Command) -> dict[str, str]:
    pairs = (setting.partition("=") for setting in command.flags.get("-c", ()))
    return {name.lower(): value for name, _, value in pairs}


def _repos(checkout: Checkout, remote: str, command: Command) -> tuple[str, ...]:
    settings, name = _settings(command), (remote or "origin").lower()
    if any(key.endswith("insteadof") for key in settings):
        return ("",)
    if url := settings.get(f"remote.{name}.pushurl") or settings.get(f"remote.{name}.url"):
        return (repo_name(url),)
    return (repo_name(remote),) if ":" in remote else repos_of(checkout, remote)
