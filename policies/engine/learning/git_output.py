"""What git's output plainly states. Each form is taken only from a command that prints it."""

import re
from collections.abc import Iterator, Sequence

from policies.engine.checkouts import repo_name
from policies.engine.effects import Command

_NAME = r"(\w[\w./+@#-]{0,254}+)"


def _line(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"^(?:{pattern})", re.M)


_COMMITTED = _line(rf"\[{_NAME}(?: \(root-commit\))? [0-9a-f]{{4,64}}\] ")
_SWITCHED = _line(
    rf"(?:Switched to (?:a new |and reset )?branch|Already on|Reset branch) '{_NAME}'"
)
_BY_AN_AGENT = re.compile(r"\b(?:claude|codex|copilot|gemini)\b")
_ON_BRANCH = rf"On branch {_NAME}$"
_BRANCH_LINES = {
    "status": _line(
        rf"{_ON_BRANCH}|# branch\.head {_NAME}$|## (?:No commits yet on )?{_NAME}(?: \[|$)"
    ),
    "branch": _line(rf"\* {_NAME}(?:$| ++[0-9a-f]{{4}})"),
    "checkout": _SWITCHED,
    "switch": _SWITCHED,
    "commit": _line(rf"{_COMMITTED.pattern}|{_ON_BRANCH}"),
    "cherry-pick": _COMMITTED,
    "revert": _COMMITTED,
    "rebase": _line(rf"Successfully rebased and updated refs/heads/{_NAME}$"),
}
_ALONE = re.compile(_NAME)
_COLOUR = re.compile(r"\x1b\[[\d;]{0,20}m")
_REMOTE = _line(rf"{_NAME}[ \t]++(\S{{1,1024}}+) \((fetch|push)\)$")
_WORKTREE = _line(
    r"((?:/|[A-Za-z]:)(?>\S| (?! |[0-9a-f]{7})){1,1024}+)"
    rf" ++[0-9a-f]{{7,64}} (?:\[{_NAME}\]|\()"
    rf"|worktree (.{{1,1024}}+)\nHEAD \w++\n(?:branch refs/heads/{_NAME})?"
)
_FETCHED = _line(rf" [ +] [0-9a-f]{{4,64}}\.\.\.?[0-9a-f]{{4,64}} ++{_NAME} ++-> ")
_BEHIND = _line(rf" ?! \[rejected\] ++\S++ -> {_NAME} \((?:fetch first|stale info)\)")
_TAKEN = _line(rf" ?! \[rejected\] ++\S++ -> {_NAME} ")
_REFUSED = _line(
    r"fatal: |Reinitialized |Updated \d+ paths? from "
    r"|error: (?:pathspec|Your local|The following|you need|remote \S+ already)"
)
_CLEAN = _line("nothing to commit, working (?:tree|directory) clean$")
_CHANGED = _line(r"Changes (?:not staged|to be committed)|Unmerged paths|Untracked files")
_REMOTE_BRANCH = re.compile(rf"(?:(\S{{1,255}}?\.\.)|)(?:origin|upstream)/{_NAME}")
_UNMERGED = _line(rf"  (?:remotes/)?(?:origin|upstream)/{_NAME}")
_RECENT = re.compile(r"\b(?:second|minute|hour|day)s? ago")
_AUTHOR = re.compile(r"%a[neNE]")
_SHORT = frozenset({"-s", "--short", "--porcelain"})
#: These print nothing, so a line alone is not theirs.
SILENT = frozenset({"cd", "pushd", "export", "set", "true", ":"})


def plain(output: str) -> str:
    return _COLOUR.sub("", output)


def refused(output: str) -> bool:
    """Whether git says that it did not do what it was asked."""
    return bool(_REFUSED.search(output))


def stated_branch(command: Command, call: Sequence[Command], output: str) -> str:
    """`call` is all the commands that may have printed something."""
    verb, *operands = command.args if command.program == "git" else ("checkout",)
    flags = command.flags
    if "--show-current" in flags or (
        operands == ["HEAD"]
        and (verb, True)
        in {("rev-parse", "--abbrev-ref" in flags), ("symbolic-ref", "--short" in flags)}
    ):
        line = _own_line(command, call, output)
        return line if _ALONE.fullmatch(line) and line != "HEAD" else ""
    found = _BRANCH_LINES[verb].findall(output) if verb in _BRANCH_LINES else ()
    # No name holds two dots or ends in one, so that is where git's own text goes on.
    return "".join(found[-1]).partition("..")[0].rstrip(".") if found else ""


def _own_line(command: Command, call: Sequence[Command], output: str) -> str:
    """The one line that a command printed, where its place in the output is certain."""
    lines = output.strip().split("\n")
    if len(call) == 1:
        return lines[0].strip() if len(lines) == 1 else ""
    return (lines[0] if command is call[0] else lines[-1] if command is call[-1] else "").strip()


def stated_remotes(command: Command, call: Sequence[Command], output: str) -> dict[str, str]:
    match command.args:
        case ("remote",) if "--verbose" in command.flags:
            # A remote's address for pushing is listed last, and so it is the one kept.
            return {name: repo_name(url) for name, url, _ in _REMOTE.findall(output)}
        case ("remote", "get-url", name):
            pass
        case ("config", *_, key) if key.startswith("remote.") and key.endswith(".url"):
            name = key[len("remote.") : -len(".url")]
        case _:
            return {}
    line = _own_line(command, call, output)
    return {name: repo} if " " not in line and (repo := repo_name(line)) else {}


def stated_worktrees(command: Command, output: str) -> Iterator[tuple[str, str]]:
    """Each worktree's folder and branch, the main checkout first."""
    if command.args == ("worktree", "list"):
        for found in _WORKTREE.finditer(output):
            yield found[1] or found[3], found[2] or found[4] or ""


def moved_by_others(command: Command, output: str) -> list[str]:
    """The branches that have commits on the remote which did not come from here."""
    verb = command.args[0]
    if verb == "push":
        # A branch's first push is refused only if the name is someone else's.
        return (_TAKEN if "--set-upstream" in command.flags else _BEHIND).findall(output)
    return _FETCHED.findall(output) if verb in ("fetch", "pull") else []


def others_work(command: Command, output: str, user: str) -> list[str]:
    """The remote branches shown with unmerged or recent commits, none of them by the user."""
    verb, *operands = command.args or ("",)
    if verb == "branch" and "--no-merged" in command.flags:
        return _UNMERGED.findall(output, 0, 4000)
    named = _REMOTE_BRANCH.fullmatch(operands[0][:600]) if verb == "log" and operands else None
    text = output[:4000].lower()
    if not named or ".." in named[2] or not text.strip() or refused(text):
        return []
    if _BY_AN_AGENT.search(text) or (user and user.lower() in re.findall(r"\w+", text)):
        return []
    recent = _RECENT.search(text) and (_AUTHOR.search(command.text) or "author:" in text)
    return [named[2]] if named[1] or recent else []


def states_no_changes(command: Command, call: Sequence[Command], output: str) -> bool:
    """Whether a whole, unfiltered `git status` lists nothing."""
    if command.args != ("status",) or any(other.program != "git" for other in call):
        return False
    if _SHORT.isdisjoint(command.flags):
        return bool(_CLEAN.search(output)) and not _CHANGED.search(output)
    lines = output.strip().splitlines()
    # Some agents send no output, so an empty one states nothing.
    return len(call) == 1 and len(lines) == 1 and lines[0].startswith("## ")
