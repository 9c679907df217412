"""The repositories whose assigned sets bind a session.

An agent can change its remotes and print any, so the list only grows, and only the machine's
report can start it. Once it holds the unknown repository, every such set applies.
"""

from collections.abc import Iterable

from policies.engine.checkouts import repo_name
from policies.engine.history import UNKNOWN_REPO, Context, History

LIMIT = 64


def take_report(history: History, context: Context) -> None:
    if context.says("remotes"):
        _add(history, map(repo_name, context.remotes.values()))


def after_call(history: History) -> None:
    """A call that ran before any report may have changed what the first one will say."""
    seen = history.checkouts.values() if history.repos else ()
    _add(history, (name for checkout in seen for name in checkout.remotes.values()))


def _add(history: History, names: Iterable[str]) -> None:
    if UNKNOWN_REPO not in history.repos:
        known = {*history.repos, *filter(None, names)}
        history.repos = tuple(sorted(known)) if 0 < len(known) <= LIMIT else (UNKNOWN_REPO,)
