"""Adds what a call that ran has shown to its session's `History`."""

from policies.engine.history import Context, History
from policies.engine.learning import (
    aliases,
    files,
    folders,
    git,
    links,
    repos,
    selections,
    settings,
    shown,
    worktrees,
)
from policies.engine.learning.lesson import Lesson

_LEARNERS = (
    selections.learn,
    links.learn,
    files.learn,
    shown.learn,
    folders.learn,
    git.learn,
    aliases.learn,
    worktrees.learn,
)


def learn(lesson: Lesson) -> None:
    found = settings.read(lesson)
    for learner in _LEARNERS:
        learner(lesson)
    settings.store(lesson, found)


def take_context(history: History, context: Context, workspace: str) -> None:
    """The machine's word replaces what calls have shown of the same things."""
    selections.take_context(history, context)
    history.context = history.context.updated(context)
    git.take_context(history, context, workspace)
    repos.take_report(history, context)
