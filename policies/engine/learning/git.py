"""The session's checkouts: their branches and remotes, and which of them it made."""

from dataclasses import replace

from policies.engine.checkouts import reported, root_of
from policies.engine.history import Checkout, Context, History
from policies.engine.learning.lesson import put
from policies.engine.paths import Place


def take_context(history: History, context: Context, workspace: str) -> None:
    if not (context.says("branch") or context.says("remotes") or context.repository_root):
        return
    place = Place.of(workspace)
    if named := history.context.repository_root:
        root = place.resolve(named)
    else:
        root = root_of(place.workspace, history.checkouts) or place.workspace
    said = reported(context)
    checkout = history.checkouts.get(root) or Checkout()
    if context.says("branch"):
        if said.branch not in checkout.branches:
            checkout = replace(checkout, previous=checkout.branches)
        # The user has had a turn, and may have edited files.
        checkout = replace(checkout, branch=said.branch, shown="", doubts=(), committed=False)
    if context.says("remotes"):
        checkout = replace(checkout, remotes=said.remotes, shown_remotes={})
    if checkout != history.checkouts.get(root):
        put(history, "checkouts", root, checkout)
