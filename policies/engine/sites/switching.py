"""What git commands do to checkouts: their branches, their remotes, and new ones."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

from policies.engine.checkouts import repo_name, root_of, standing
from policies.engine.effects import UNKNOWN, Access, Command, Effects
from policies.engine.history import Checkout
from policies.engine.paths import within
from policies.engine.sites.edits import may_edit
from policies.engine.sites.pushes import branch_name, known, refspecs
from policies.engine.sites.site import Site, repos_of

_Value = TypeVar("_Value")
#: How many remotes, upstreams and created branches a checkout keeps, and checkouts a call.
MOST = 20
_LONGEST_NAME = 255
_LONGEST_SCRIPT = 8000
_QUOTED = re.compile(r"""'[^']{0,500}'|"[^"]{0,500}\"""")
_SWITCH = r"git (?:-C \S{1,300} )?(?:checkout|switch)\b"
#: After one of these, either the one switch or the other has happened, or the script has ended.
_FALLBACK = re.compile(
    rf"{_SWITCH}[^;|\n]{{0,300}}+\|\| *+(?:{_SWITCH}|(?:\{{[^}}]{{0,200}}?)?(?:exit|return)\b)"
)
_OPTIONAL = re.compile(
    rf"{_SWITCH}(?>>&|&>|[^;&|\n]){{0,300}}+\|\||\|\|[ ({{]{{0,9}}{_SWITCH}"
    rf"|(?:\b(?:then|else)\b|\(\) ?\{{|\bcase )(?s:(?!\b(?:fi|esac)\b).){{0,400}}?{_SWITCH}"
)
#: The script goes on after git has refused a new branch, or makes it only if it is not there.
_GOES_ON = re.compile(
    r"git (?:checkout|switch|branch)\b(?>>&|[^;&|\n]){0,300}+\|\|(?! *+(?:exit|return))"
)
_FILE = re.compile(r"\A[./:]|[*?\[\\ ]|/\Z|\.[A-Za-z]++(?<!\.x)\Z")
_KINDS = ("feature/", "feat/", "fix/", "bugfix/", "hotfix/", "chore/", "dependabot/", "renovate/")
_MAYBE_FILE = re.compile(r"[A-Z]\w*file|[A-Z]{6,}|src|lib|app|apps|docs|tests?|packages|config")
_DETACHED = re.compile(r"[~^]|@\{|\A(?:[0-9a-f]{7,40}|\w*_HEAD|(?:origin|upstream|refs|tags)/.*)\Z")
_REMOTE_URL = re.compile(r"remote\.(.+)\.(?:push)?url", re.I)


class Checkouts:
    """The session's checkouts as a call goes on. The history itself is left as it is."""

    def __init__(self, effects: Effects) -> None:
        self._effects = effects
        #: By root, those that the call has changed.
        self.changed: dict[str, Checkout] = {}
        #: The roots of the clones and worktrees that it has made, and of those that it has removed.
        self.made: list[str] = []
        self.removed: list[str] = []
        self._just_switched = False
        self._staged: set[str] = set()

    def site(self, folder: str) -> Site:
        root = self._root(folder)
        checkout = self._at(root)
        return Site(folder, checkout.branches or ("",), repos_of(checkout), checkout, root)

    def follow(self, command: Command, folder: str) -> None:
        """Takes in a command that works in this folder."""
        if command.remote or not command.args or "--help" in command.flags:
            return
        act = None
        if command.program == "git" and "--dry-run" not in command.flags:
            act = _VERBS.get(command.args[0])
        elif command.program in ("gh", "glab"):
            act = _HOSTED.get(command.args[:2])
        if act:
            act(self, command, self.site(folder))
        self._just_switched = act is Checkouts._checkout

    def put(self, root: str, checkout: Checkout) -> None:
        if len(self.changed) < MOST or root in self.changed or root in self._known:
            self.changed[root] = checkout

    @property
    def _known(self) -> Mapping[str, Checkout]:
        return self._effects.history.checkouts

    def _root(self, folder: str) -> str:
        """Where nothing says otherwise, the project is one checkout."""
        place = self._effects.place
        in_project = place.confined and within(folder, place.workspace)
        root = root_of(folder, (*self._known, *self.changed))
        return root or (place.workspace if in_project else folder)

    def _at(self, root: str) -> Checkout:
        checkout = self.changed.get(root) or standing(self._effects.history, root)
        return (
            replace(checkout, committed=False) if checkout.committed and self._edits else checkout
        )

    @cached_property
    def _edits(self) -> bool:
        return may_edit(self._effects)

    @cached_property
    def _deleted(self) -> set[str]:
        return {effect.path for effect in self._effects.paths if effect.access is Access.DELETE}

    @cached_property
    def _script(self) -> str:
        return _QUOTED.sub("_", self._effects.script[:_LONGEST_SCRIPT])

    @cached_property
    def _switches_are_optional(self) -> bool:
        return bool(_OPTIONAL.search(_FALLBACK.sub("", self._script)))

    def _switch(self, site: Site, *names: str, sure: bool = True) -> None:
        checkout = self._at(site.root)
        either = self._just_switched and "||" in self._script
        stays = checkout.branches if either or not sure or self._switches_are_optional else ()
        first, *others = [name if len(name) <= _LONGEST_NAME else "" for name in names] or [""]
        doubts = tuple(dict.fromkeys((*others, *stays)))[-MOST:]
        self.put(
            site.root,
            replace(checkout, branch=first, shown="", doubts=doubts, previous=checkout.branches),
        )

    def _create(self, site: Site, name: str, start: str = "") -> None:
        """A branch that starts from its namesake on a remote is someone's work already."""
        if not name or len(name) > _LONGEST_NAME or UNKNOWN in name + start:
            return
        if start.endswith(f"/{name}") or start == "FETCH_HEAD":
            return
        if _GOES_ON.search(self._script):
            return
        for root in filter(None, (site.root, site.checkout.main)):
            checkout = self._at(root)
            if name not in checkout.created:
                self.put(root, replace(checkout, created=(*checkout.created, name)[-MOST:]))

    def _checkout(self, command: Command, site: Site) -> None:
        flags, operands = command.flags, command.args[1:]
        first = operands[0] if operands else ""
        switch = command.args[0] == "switch"
        if new := _value(command, "-b", "--create", "--orphan"):
            self._create(site, new, first)
            self._switch(site, known(new))
        elif reset := _value(command, "-B", "--force-create"):
            self._switch(site, known(reset))
        elif "--detach" in flags:
            self._switch(site)
        elif len(operands) != 1 or first in ("HEAD", "@") or self._names_a_file(command, site):
            return
        elif first in ("-", "@{-1}"):
            self._switch(site, *site.checkout.previous)
        elif "--track" in flags:
            self._switch(site, known(first.removeprefix("refs/remotes/").partition("/")[2]))
        elif _DETACHED.search(first):
            self._switch(site)
        else:
            # A script's text is not at hand, to tell whether the switch is in an `if`.
            sure = not command.origin and (switch or not _MAYBE_FILE.fullmatch(first))
            self._switch(site, known(first), sure=sure)

    def _names_a_file(self, command: Command, site: Site) -> bool:
        verb, word = command.args
        if command.separator == 1 or "--patch" in command.flags:
            return verb == "checkout"
        if verb == "switch" or word in site.checkout.created or word.startswith(_KINDS):
            return False
        return bool(_FILE.search(word[-_LONGEST_NAME:])) or (
            f"{site.folder}/{word}" in self._effects.history.files
        )

    def _branch(self, command: Command, site: Site) -> None:
        flags, names, checkout = command.flags, command.args[1:], site.checkout
        if upstream := _value(command, "--set-upstream-to"):
            remote, _, there = upstream.partition("/")
            self._track(site, names or checkout.branches, remote, there)
        elif "--move" in flags or "-M" in flags:
            old = names[0] if len(names) > 1 else checkout.branch
            if names and old in checkout.created:
                self._create(site, names[-1])
            if len(names) == 1 or (names and old in checkout.branches):
                self._switch(site, known(names[-1]))
        elif "--delete" in flags or "-D" in flags:
            # It stays the session's own, since its copy on the remote is often deleted next.
            upstreams = {name: to for name, to in checkout.upstreams.items() if name not in names}
            self.put(site.root, replace(checkout, upstreams=upstreams))
        elif names and flags.keys() <= {"-C", "-c", "--quiet", "--no-track"}:
            self._create(site, names[0], "".join(names[1:2]))

    def _track(self, site: Site, names: tuple[str, ...], remote: str, there: str) -> None:
        checkout = self._at(site.root)
        remote = "https://" + repo_name(remote) if ":" in remote else remote
        added = dict.fromkeys(filter(None, names[:MOST]), (remote, known(there)))
        self.put(site.root, replace(checkout, upstreams=_newest(checkout.upstreams | added)))

    def _push(self, command: Command, site: Site) -> None:
        if "--set-upstream" not in command.flags or len(command.args) < 2:
            return
        for source, there in refspecs(command)[:MOST] or [("HEAD", "HEAD")]:
            for name in site.checkout.branches if source in ("HEAD", "@") else (source,):
                to = name if there in ("HEAD", "@") else branch_name(there)
                self._track(site, (name,), command.args[1], to)

    def _remote(self, command: Command, site: Site) -> None:
        verb, name, value, *_ = (*command.args[1:], "", "", "")
        remotes, shown = dict(site.checkout.remotes), dict(site.checkout.shown_remotes)
        if verb in ("add", "set-url") and value and "--delete" not in command.flags:
            shown.pop(name, None)
            # With a second address, a push goes to both. `add` refuses a name that is taken.
            if name in remotes and (verb == "add" or "--add" in command.flags):
                shown[name] = remotes[name]
            remotes[name] = repo_name(value)
        elif verb in ("remove", "rename"):
            for table in (remotes, shown):
                if (repo := table.pop(name, None)) is not None and value:
                    table[value] = repo
        else:
            return
        checkout = replace(site.checkout, remotes=_newest(remotes), shown_remotes=_newest(shown))
        if name == "origin" and not checkout.former_origin:
            checkout.former_origin = repos_of(site.checkout, name)[0]
        self.put(site.root, checkout)

    def _config(self, command: Command, site: Site) -> None:
        key, value, *_ = (*command.args[1 + (command.args[1:2] == ("set",)) :], "", "")
        if value and len(key) <= _LONGEST_NAME and (remote := _REMOTE_URL.fullmatch(key)):
            self._remote(replace(command, args=("remote", "set-url", remote[1], value)), site)

    def _clone(self, command: Command, site: Site) -> None:
        hosted = command.program != "git"
        source, folder, *_ = (*command.args[1 + hosted :], "", "")
        if not source:
            return
        address = f"https://github.com/{source}" if hosted and ":" not in source else source
        name = re.split(r"[/:\\]", source.rstrip("/").removesuffix(".git").rstrip("/"))[-1]
        if not folder and ("--mirror" in command.flags or "--bare" in command.flags):
            name += ".git"
        remotes = {_value(command, "--origin") or "origin": repo_name(address)}
        branch = known(_value(command, "--branch"))
        self._make(site, folder or name, Checkout(branch, remotes))

    def _worktree(self, command: Command, site: Site) -> None:
        verb, folder, start, *_ = (*command.args[1:], "", "", "")
        if verb == "remove" and folder:
            self.removed.append(root := self._resolve(site, folder))
            self.made = [other for other in self.made[-MOST:] if other != root]
        if verb != "add" or not folder:
            return
        name = _value(command, "-b", "-B") or start or folder.rstrip("/").rpartition("/")[2]
        if {"--detach", "-d"} & command.flags.keys() or (name == start and _DETACHED.search(name)):
            name = ""
        if "-b" in command.flags:
            self._create(site, name, start)
        fresh = self._at(site.root).as_worktree(site.root)
        self._make(site, folder, replace(fresh, branch=known(name)))

    def _make(self, site: Site, folder: str, checkout: Checkout) -> None:
        root = self._resolve(site, folder)
        # Git refuses a folder that has anything in it.
        taken = root in self._known and root not in self.removed and root not in self._deleted
        if UNKNOWN not in root and not taken and not within(self._effects.place.workspace, root):
            self.put(root, checkout)
            self.made.append(root)
            self.removed = [other for other in self.removed[-MOST:] if other != root]

    def _resolve(self, site: Site, folder: str) -> str:
        return self._effects.place.at(site.folder).resolve(folder)

    def _init(self, command: Command, site: Site) -> None:
        root = self._resolve(site, "".join(command.args[1:2]) or ".")
        if root in self._effects.history.made:
            self._make(site, root, Checkout(known(_value(command, "--initial-branch"))))

    def _add(self, command: Command, site: Site) -> None:
        whole = site.folder == site.root and command.args[1:] == (".",)
        if whole or ("--all" in command.flags and not command.args[1:]):
            self._staged.add(site.root)

    def _commit(self, command: Command, site: Site) -> None:
        everything = ("--all" in command.flags or site.root in self._staged) and not command.args[
            1:
        ]
        if everything and not self._edits and "||" not in self._script:
            self.put(site.root, replace(site.checkout, committed=True))

    def _rebase(self, command: Command, site: Site) -> None:
        if len(command.args) == 3 and command.args[2] != "HEAD":
            self._switch(site, known(command.args[2]))

    def _symbolic_ref(self, command: Command, site: Site) -> None:
        if len(command.args) == 3 and command.args[1] == "HEAD":
            self._switch(site, branch_name(command.args[2]))

    def _stash(self, command: Command, site: Site) -> None:
        if command.args[1:2] == ("branch",) and command.args[2:]:
            self._create(site, command.args[2])
            self._switch(site, known(command.args[2]))

    def _pull_request(self, command: Command, site: Site) -> None:
        self._switch(site)


def _value(command: Command, *flags: str) -> str:
    return next((values[-1] for flag in flags if (values := command.flags.get(flag))), "")


def _newest(table: dict[str, _Value]) -> dict[str, _Value]:
    return dict(list(table.items())[-MOST:])


_Act = Callable[[Checkouts, Command, Site], None]
_VERBS: dict[str, _Act] = {
    "checkout": Checkouts._checkout,
    "switch": Checkouts._checkout,
    "branch": Checkouts._branch,
    "push": Checkouts._push,
    "remote": Checkouts._remote,
    "config": Checkouts._config,
    "clone": Checkouts._clone,
    "worktree": Checkouts._worktree,
    "init": Checkouts._init,
    "add": Checkouts._add,
    "commit": Checkouts._commit,
    "rebase": Checkouts._rebase,
    "symbolic-ref": Checkouts._symbolic_ref,
    "stash": Checkouts._stash,
}
_HOSTED: dict[tuple[str, ...], _Act] = {
    ("pr", "checkout"): Checkouts._pull_request,
    ("mr", "checkout"): Checkouts._pull_request,
    ("repo", "clone"): Checkouts._clone,
}
