"""The files that git reads and changes by name, the hosts it reaches and the commands it starts."""

import re
from collections.abc import Callable

from policies.engine.checkouts import root_of
from policies.engine.effects import UNKNOWN, Access, How
from policies.engine.history import Checkout
from policies.engine.paths import Zone, within
from policies.engine.programs.budget import STEP
from policies.engine.programs.git_syntax import GIT
from policies.engine.programs.ledger import PICKED, plain
from policies.engine.programs.run import Program, Run
from policies.engine.sites import Sites

_URL = re.compile(r"(?!file:)[a-z+]+://|[\w.-]+@[\w.-]+:")
#: Prefixes the name under which an alias set in this call is kept among the variables.
_ALIAS = "git alias."
_GOES_ON = re.compile(r"\b(?:clone|worktree add) [^;&|\n]{0,300}(?:;|\n|\|\|)")
#: What follows runs in the folder that `cd` failed to leave.
_CD_FAILED = re.compile(r"\bcd [^;&|\n]{0,300}\|\|(?![ {]*(?:exit|return))")
_HANDS_ON = re.compile(r"[(`|]")
_LONGEST_SCRIPT = 4000
_MOST_FOLLOWED = 200
_REWRITES = {"reset", "clean", "checkout", "switch", "restore", "filter-repo", "filter-branch"}


def _git(run: Run) -> str:
    if not run.args or run.has("--help"):
        return UNKNOWN
    aliases = dict(setting.partition("=")[::2] for setting in run.values("-c"))
    verb = run.args[0]
    alias = aliases.get(f"alias.{verb}") or "".join(run.scope.variables.get(_ALIAS + verb, ()))
    if not alias and _ALIAS + verb not in run.scope.variables and not run.scope.remote:
        alias = run.ledger.history.git_aliases.get(verb.lower(), "")
    if alias and verb not in _VERBS and verb not in GIT.root.subcommands:
        rest = " ".join(run.words[run.words.index(verb) + 1 :]) if verb in run.words else ""
        scope = run.child()
        scope.variables[_ALIAS + verb] = ()
        for folder in run.values("-C"):
            scope.place = scope.place.at(plain(folder))
        return run.script(
            "bash", f"{alias[1:] if alias[0] == '!' else 'git ' + alias} {rest}", scope
        )
    act = _VERBS.get(verb)
    if verb in _REWRITES:
        _note_scratch(run)
    if not act:
        return UNKNOWN
    if act is not _config:
        for folder in run.values("-C"):
            run.scope = run.scope.fork()
            run.scope.place = run.scope.place.at(plain(folder))
            run.ledger.budget.spend(len(run.scope.place.cwd) + len(run.scope.variables))
    return act(run) or UNKNOWN


def _note_scratch(run: Run) -> None:
    """Records work on a throwaway checkout as work on its folder, which rules can excuse."""
    place = run.scope.place
    for folder in run.values("-C"):
        place = place.at(plain(folder))
        run.ledger.budget.spend(len(place.cwd))
    if run.has("--git-dir", "--work-tree") or {"GIT_DIR", "GIT_WORK_TREE"} & run.scope.env.keys():
        return
    if _CD_FAILED.search(run.ledger.effects.script[:_LONGEST_SCRIPT]):
        return
    history = run.ledger.history
    run.ledger.budget.spend(len(run.ledger.checkouts) + len(history.made) + len(history.checkouts))
    made = any(within(place.cwd, checkout) for checkout in run.ledger.checkouts)
    if history.made.get(root := root_of(place.cwd, history.checkouts)) == "git":
        # A worktree's files are its own, but its history is the main checkout's too.
        shared = run.args[0].startswith("filter-") and history.checkouts.get(root, Checkout()).main
        made |= not (shared or run.scope.remote)
    if UNKNOWN not in place.cwd and (made or place.zone(place.cwd) is Zone.TEMPORARY):
        run.touch(Access.WRITE, place.cwd, How.FOLDER)


def _note_checkout(run: Run, folder: str) -> None:
    # If the folder were the workspace, git would refuse it and the work in it would still be there.
    # So it would in any other folder that exists, unless the script stops at the refusal.
    script = run.ledger.effects.script[:_LONGEST_SCRIPT]
    goes_on = _GOES_ON.search(script) and "set -e" not in script
    if not goes_on and not within(run.scope.place.workspace, path := run.resolve(folder)):
        run.ledger.checkouts.append(path)


def _worktree(run: Run) -> None:
    if run.args[1:2] == ("add",) and run.args[2:]:
        _note_checkout(run, run.args[2])


def _paths(run: Run, first: int = 1) -> tuple[str, ...]:
    """The operands that are paths. Without `--`, only the disk can tell them from revisions."""
    separator = run.command.separator if run.command else None
    if separator is not None:
        return run.args[separator:]
    return tuple(arg for arg in run.args[first:] if "." in arg.replace("..", ""))


def _show(run: Run) -> str:
    summary = run.has(
        "--stat", "--name-only", "--name-status", "--numstat", "--shortstat", "--quiet"
    )
    if summary or (run.args[0] == "log" and not run.has("--patch")):
        return UNKNOWN
    first = 2 if run.args[0] == "grep" and not run.has("-e") else 1
    if run.args[0] == "grep":
        run.ledger.effects.searches += map(plain, run.values("-e") or run.args[1:2])
    paths = (
        path.rpartition(":")[2] for path in _paths(run, first) if path[:2] not in (":!", ":^", ":(")
    )
    return run.ledger.derived("".join(map(run.read, paths)))


def _restore(run: Run) -> None:
    if run.has("-b", "-B") or (run.has("--staged") and not run.has("--worktree")):
        return
    for path in run.args[1:] if run.args[0] == "restore" else _paths(run):
        if path != "." and UNKNOWN not in path:
            run.touch(Access.WRITE, path, How.COPY)


def _rm(run: Run) -> None:
    for path in () if run.has("--cached", "--dry-run") else run.args[1:]:
        run.touch(Access.DELETE, path, recursive=run.has("-r"))


def _mv(run: Run) -> None:
    if len(run.args) > 2 and not run.has("--dry-run"):
        for path in run.args[1:-1]:
            run.touch(Access.DELETE, path, How.MOVE)
        run.touch(Access.WRITE, run.args[-1], How.MOVE)


def _add(run: Run) -> None:
    for path in _paths(run):
        run.touch(Access.READ, path, How.COPY)


def _connect(run: Run) -> None:
    for arg in run.args[1:]:
        if _URL.match(arg):
            run.reach(arg, UNKNOWN if run.args[0] == "push" else "")
    if run.args[0] == "clone" and len(run.args) > 2:
        run.touch(Access.WRITE, run.args[2], How.FOLDER)
        _note_checkout(run, run.args[2])


def _apply(run: Run) -> None:
    if not run.has("--check", "--stat"):
        for path in run.args[1:] or ("-",):
            run.script("patch", plain(run.read(path, How.LOAD)))


def _config(run: Run) -> None:
    name, value, *_ = (*run.args[1 + (run.args[1:2] == ("set",)) :], "", "")
    if name.startswith("alias.") and value:
        run.scope.variables[f"git {name}"] = (value,)


def _starts(run: Run) -> None:
    scripts = run.values("--exec", "--tree-filter", "--index-filter")
    if run.args[1:2] in (("foreach",), ("run",)):
        scripts.append(" ".join(run.args[2:]))
    else:
        _connect(run)
    for script in scripts:
        run.script("bash", script)


def _ls_files(run: Run) -> str:
    run.ledger.tagged = True
    if run.args[1:]:
        return "".join(f"{PICKED}{path}\n" if "*" in path else f"{path}\n" for path in run.args[1:])
    if run.flags.keys() - {"-z", "-C"}:
        return UNKNOWN  # which files are changed or untracked, only the disk knows
    return f"{run.scope.place.cwd if run.has('-C') else '.'}/{PICKED}\n"


def _current_branch(run: Run) -> str:
    """For `git push origin "$(git branch --show-current)"`."""
    asked = run.has("--show-current") or (
        run.args[1:] == ("HEAD",) and run.has("--abbrev-ref", "--short")
    )
    effects = run.ledger.effects
    # A call's only command hands its output to no other.
    alone = len(effects.commands) == 1 and not _HANDS_ON.search(effects.script[:_LONGEST_SCRIPT])
    if not asked or alone or not run.command or len(effects.commands) > _MOST_FOLLOWED:
        return UNKNOWN
    sites = Sites(effects, lambda steps: run.ledger.budget.spend(steps * STEP // 10))
    names = sites.of_command(run.command).branches
    # Of several that it may be, the one that rules are likeliest to guard.
    name = next((name for name in names if name in ("main", "master")), names[0])
    return f"{name}\n" if name else UNKNOWN


def _rev_parse(run: Run) -> str:
    if run.has("--abbrev-ref"):
        return _current_branch(run)
    workspace = run.scope.place.workspace
    if run.scope.remote or run.has("-C"):
        return UNKNOWN
    root = root_of(run.scope.place.cwd, run.ledger.history.checkouts)
    if root and not within(workspace, root) and run.has("--show-toplevel"):
        return f"{root}\n"
    if run.has("--git-dir", "--git-common-dir", "--absolute-git-dir", "--git-path"):
        return "/".join([workspace, ".git", *run.args[1:2]]) + "\n"
    return f"{workspace}\n" if run.has("--show-toplevel") else UNKNOWN


_VERBS: dict[str, Callable[[Run], str | None]] = {
    **dict.fromkeys(("show", "diff", "log", "blame", "cat-file", "grep"), _show),
    **dict.fromkeys(("checkout", "restore"), _restore),
    **dict.fromkeys(("clone", "fetch", "pull", "push", "ls-remote"), _connect),
    **dict.fromkeys(("rebase", "submodule", "bisect", "filter-branch"), _starts),
    "add": _add,
    "worktree": _worktree,
    "rm": _rm,
    "mv": _mv,
    "apply": _apply,
    "config": _config,
    "ls-files": _ls_files,
    "rev-parse": _rev_parse,
    **dict.fromkeys(("branch", "symbolic-ref"), _current_branch),
}

PROGRAMS = {"git": Program(_git, GIT)}
