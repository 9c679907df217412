"""The worktrees that an agent's own tools enter and leave."""

import re
from collections.abc import Mapping
from dataclasses import replace

from policies.engine.effects import ToolKind
from policies.engine.learning.git import forget, keep
from policies.engine.learning.lesson import Lesson
from policies.engine.paths import UNKNOWN, Zone, within
from policies.engine.sites.switching import Checkouts
from policies.engine.tools import plain_name

_SAID = re.compile(
    r"worktree (?:at|in) (\S[^\n]{0,1024}?)(?: on branch (\S+?))?\.?(?: The |$)", re.M
)
_WAS_THERE = re.compile(r"\A(?:Resumed|Reused|Entered|Switched)|\bexisting worktree\b")
_LONGEST = 2048


def learn(lesson: Lesson) -> None:
    if lesson.failed or lesson.effects.kind is not ToolKind.OTHER:
        return
    tool = plain_name(lesson.call.tool)
    if tool == "enterworktree":
        _enter(lesson)
    elif tool == "exitworktree":
        _leave(lesson)


def _text(fields: object, name: str) -> str:
    value = fields.get(name) if isinstance(fields, Mapping) else None
    return value[:_LONGEST] if isinstance(value, str) else ""


def _enter(lesson: Lesson) -> None:
    place, given, result = lesson.effects.place, lesson.effects.arguments, lesson.result
    message = _text(result, "message") or lesson.output[:_LONGEST]
    said = _SAID.search(message)
    folder = _text(given, "path") or _text(result, "worktreePath") or (said[1] if said else "")
    if not folder and not within(place.cwd, place.workspace):
        folder = place.cwd
    elif not folder and (name := _text(given, "name")):
        folder = f"{place.workspace}/.claude/worktrees/{name}"
    root = place.resolve(_text(result, "worktreePath") or folder)
    # Without `Hookgate-Workspace`, the session's first folder can be the worktree itself.
    above = within(place.workspace, root) and not (said and root == place.workspace)
    if not folder or UNKNOWN in root or above or place.zone(root) in (Zone.ROOT, Zone.HOME):
        return
    checkouts = Checkouts(lesson.effects)
    project, known = checkouts.site(place.workspace), lesson.history.checkouts.get(root)
    branch = _text(result, "worktreeBranch") or (said[2] if said else "") or ""
    new = not (known or _text(given, "path") or _WAS_THERE.search(message))
    created = (*project.checkout.created, branch) if new and branch else project.checkout.created
    checkout = known or replace(project.checkout.as_worktree(project.root), created=created)
    if branch and branch not in checkout.branches:
        checkout = replace(checkout, shown=branch)
    keep(lesson, root, replace(checkout, main=checkout.main or project.root, entered=True))
    if new:
        lesson.put("made", root, "git")


def _leave(lesson: Lesson) -> None:
    removed = _text(lesson.effects.arguments, "action") == "remove"
    entered = [root for root, checkout in lesson.history.checkouts.items() if checkout.entered]
    for root in entered:
        keep(lesson, root, replace(lesson.history.checkouts[root], entered=False))
    if removed and entered:
        named = _text(lesson.result, "worktreePath")
        forget(lesson.history, lesson.effects.place.resolve(named) if named else entered[-1])
