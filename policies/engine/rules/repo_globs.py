"""The globs by which a set is assigned to some repositories."""

from collections.abc import Sequence

from policies.engine.checkouts import repo_name
from policies.engine.history import UNKNOWN_REPO
from policies.engine.rules.document import Node
from policies.engine.rules.patterns import word_pattern
from policies.engine.rules.problems import BadPattern

UNSURE = "Its set is for some repositories, and applies since this repository is unknown."


def checked_repo_glob(glob: str) -> str:
    """The glob as it is stored, also from a clone URL. Raises `PolicyError` for a bad one."""
    return Node(1, glob, "repository").compiled(_normal) if glob.strip() else ""


def _normal(glob: str) -> str:
    glob = glob.strip().lower()
    glob = (repo_name(glob) if ":" in glob else glob).strip("/").removesuffix(".git")
    host, *rest = glob.split("/")
    if len(rest) == 1 and not {".", "*"} & set(host):  # `owner/name`
        glob, host = f"*/{glob}", "*"
    # One that can match nothing would leave its repositories unguarded, and look like a guard.
    complete = rest or "*" in host
    if not complete or any(mark in glob for mark in " \t\r\n,{}|\\"):
        raise BadPattern(
            "write one glob over host/owner/name, such as github.com/acme/* or */shop."
        )
    word_pattern(glob)
    return glob


def is_unknown(repos: Sequence[str]) -> bool:
    return not repos or UNKNOWN_REPO in repos


def binds(glob: str, repos: Sequence[str]) -> bool:
    """Such an assignment can only tighten, so in any doubt it applies."""
    try:
        return is_unknown(repos) or any(name in word_pattern(glob) for name in repos)
    except BadPattern:
        return True
