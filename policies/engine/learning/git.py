"""The session's checkouts: their branches and remotes, and which of them it made."""

import re
from dataclasses import replace

from policies.engine.checkouts import reported, root_of
from policies.engine.effects import UNKNOWN, Access, Command, ToolKind
from policies.engine.history import Checkout, Context, History
from policies.engine.learning import git_output
from policies.engine.learning.lesson import Lesson, put
from policies.engine.paths import Place, within
from policies.engine.sites.edits import may_edit
from policies.engine.sites.folders import folder_of
from policies.engine.sites.site import Site
from policies.engine.sites.switching import MOST, Checkouts

_PROGRAMS = frozenset({"git", "gh", "glab"})
#: These change no checkout and state nothing of one, and their output is often long.
_IDLE = frozenset({"diff", "log", "show", "blame", "grep", "ls-files", "api", "run", "issue"})
#: Only so many of a call's last git commands have its output searched.
_MOST_PRINTING = 8
#: With one of these, git may have refused and nothing would show it.
_HIDES_FAILURE = re.compile(r"\|\||2> ?/dev/null|&> ?/dev/null|/dev/null 2>&1|2>\$null|\bthen\b")
_MADE = re.compile(r"^(?:Preparing worktree|HEAD is now at|Cloning into)", re.M)


def learn(lesson: Lesson) -> None:
    effects, history = lesson.effects, lesson.history
    if history.checkouts:
        _after_changes(lesson)
    commands = [one for one in effects.commands if not one.remote]
    _note_others_work(lesson, commands)
    if not any(
        one.program in _PROGRAMS and one.args and one.args[0] not in _IDLE for one in commands
    ):
        return
    output = git_output.plain(lesson.output)
    done = not lesson.failed and not git_output.refused(output)
    checkouts = Checkouts(effects)
    printing: list[tuple[Command, Site]] = []
    for command in commands:
        folder = folder_of(command, effects.place)
        if command.program not in _PROGRAMS or not command.args:
            checkouts.follow(command, folder)
            continue
        before = checkouts.site(folder)
        if done:
            checkouts.follow(command, folder)
            _alias(lesson, command)
            if checkouts.site(folder).branches != before.branches:
                printing = [each for each in printing if each[1].root != before.root]
        if _is_shown(command):
            printing.append((command, before))
    if not done and not lesson.failed:
        _doubt(lesson, checkouts, commands)
    call = [one for one in commands if not (one.wrapper or one.program in git_output.SILENT)]
    _read_output(lesson, checkouts, printing[-_MOST_PRINTING:], call, output)
    for root in checkouts.removed:
        forget(history, root)
    for root, checkout in checkouts.changed.items():
        if root not in checkouts.removed:
            keep(lesson, root, checkout)
    if not _HIDES_FAILURE.search(effects.script) or _MADE.search(output):
        for root in checkouts.made:
            lesson.put("made", root, "git")


def _note_others_work(lesson: Lesson, commands: list[Command]) -> None:
    place = lesson.effects.place
    for command in commands[-_MOST_PRINTING:] if not lesson.failed else ():
        if command.program != "git" or command.captured:
            continue
        if shown := git_output.others_work(command, lesson.output, place.home.rpartition("/")[2]):
            site = Checkouts(lesson.effects).site(folder_of(command, place))
            theirs = [name for name in shown if name not in site.checkout.created]
            theirs = list(dict.fromkeys((*site.checkout.theirs, *theirs)))
            keep(lesson, site.root, replace(site.checkout, theirs=tuple(theirs[-MOST:])))


def _is_shown(command: Command) -> bool:
    return command.program == "git" or command.args[1:2] == ("checkout",)


def _doubt(lesson: Lesson, checkouts: Checkouts, commands: list[Command]) -> None:
    """Git refused some part of a call that went on, so each of its switches may have happened."""
    if sum(one.program in _PROGRAMS for one in commands) < 2:
        return
    tried = Checkouts(lesson.effects)
    for command in commands:
        tried.follow(command, folder_of(command, lesson.effects.place))
    for root, after in tried.changed.items():
        before = checkouts.site(root).checkout
        if root not in tried.made and after.branches != before.branches:
            doubts = tuple(dict.fromkeys((*after.branches, *before.doubts)))[-MOST:]
            checkouts.put(root, replace(before, doubts=doubts))


def _read_output(
    lesson: Lesson,
    checkouts: Checkouts,
    printing: list[tuple[Command, Site]],
    call: list[Command],
    output: str,
) -> None:
    for command, site in printing:
        checkout = was = checkouts.site(site.root).checkout
        # The same kind of line from two checkouts cannot be told apart.
        alike = {at.root for other, at in printing if other.args[0] == command.args[0]}
        if len(alike) == 1 and not command.captured:
            if branch := git_output.stated_branch(command, call, output):
                checkout = replace(checkout, shown="" if branch == checkout.branch else branch)
            if remotes := git_output.stated_remotes(command, call, output):
                shown = [*(checkout.shown_remotes | remotes).items()][:MOST]
                checkout = replace(checkout, shown_remotes=dict(shown))
        if command.args[0] == "status":
            whole = not lesson.failed and not lesson.effects.paths and command is call[-1]
            listed = whole and git_output.states_no_changes(command, call, output)
            checkout = replace(checkout, committed=listed)
        if theirs := git_output.moved_by_others(command, output):
            created = tuple(name for name in checkout.created if name not in theirs)
            checkout = replace(checkout, created=created)
        looked_at = command.args[0] == "status" and not lesson.failed
        if checkout != was or (looked_at and not within(lesson.effects.place.workspace, site.root)):
            checkouts.put(site.root, checkout)
        _list_worktrees(lesson, checkouts, command, site, output)


def _list_worktrees(
    lesson: Lesson, checkouts: Checkouts, command: Command, site: Site, output: str
) -> None:
    place = lesson.effects.place
    for at, (folder, branch) in enumerate(git_output.stated_worktrees(command, output)):
        if at >= MOST // 2:
            break
        root = place.resolve(folder)
        around = checkouts.site(root)
        # Output alone must not take a folder out of the checkout around it.
        checkout = around.checkout
        if at and checkout == Checkout() and not within(root, place.workspace):
            checkout = site.checkout.as_worktree(site.root)
        checkouts.put(root, replace(checkout, shown="" if branch == checkout.branch else branch))


def _alias(lesson: Lesson, command: Command) -> None:
    if command.program != "git" or command.args[0] != "config":
        return
    verb = command.args[1] if command.args[1:2] in (("set",), ("unset",)) else ""
    key, value, *_ = (*command.args[1 + bool(verb) :], "", "")
    if not key.lower().startswith("alias."):
        return
    name = key[len("alias.") :].lower()
    if value or verb == "unset" or {"--unset", "--unset-all"} & command.flags.keys():
        lesson.history.git_aliases.pop(name, None)
    if value and lesson.may_keep(value):
        lesson.put("git_aliases", name, value)


def _after_changes(lesson: Lesson) -> None:
    """A deleted checkout is gone, and whatever may have changed a file ends `committed`."""
    effects, known = lesson.effects, lesson.history.checkouts
    for effect in () if lesson.failed else effects.paths:
        whole = effect.access is Access.DELETE and not effect.filtered and effect.path in known
        if whole and not (effect.command and effect.command.remote):
            forget(lesson.history, effect.path)
    committed = [root for root, checkout in known.items() if checkout.committed]
    if committed and (effects.kind in (ToolKind.MCP, ToolKind.AGENT) or may_edit(effects)):
        for root in committed:
            known[root] = replace(known[root], committed=False)


def keep(lesson: Lesson, root: str, checkout: Checkout) -> None:
    known = lesson.history.checkouts
    if UNKNOWN in root or checkout == known.get(root):
        return
    if len(known) >= MOST and (project := root_of(lesson.effects.place.workspace, known)):
        known[project] = known.pop(project)  # the oldest is dropped, and must not be this one
    lesson.put("checkouts", root, _without_secrets(lesson, checkout))


def _without_secrets(lesson: Lesson, checkout: Checkout) -> Checkout:
    def kept(name: str) -> str:
        return name if not name or lesson.may_keep(name) else ""

    def table(remotes: dict[str, str]) -> dict[str, str]:
        return {name: kept(repo) for name, repo in remotes.items() if kept(name)}

    return replace(
        checkout,
        branch=kept(checkout.branch),
        shown=kept(checkout.shown),
        doubts=tuple(filter(kept, checkout.doubts)),
        previous=tuple(filter(kept, checkout.previous)),
        created=tuple(filter(kept, checkout.created[-MOST:])),
        remotes=table(checkout.remotes),
        shown_remotes=table(checkout.shown_remotes),
        upstreams={
            name: to for name, to in checkout.upstreams.items() if lesson.may_keep(name, *to)
        },
        main=kept(checkout.main),
        former_origin=kept(checkout.former_origin),
        theirs=tuple(filter(kept, checkout.theirs)),
    )


def forget(history: History, root: str) -> None:
    history.checkouts.pop(root, None)
    history.made.pop(root, None)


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
