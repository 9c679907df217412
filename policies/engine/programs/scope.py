"""What a shell remembers from one command to the next, and where it runs."""

import posixpath
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from policies.engine.effects import UNKNOWN
from policies.engine.paths import Place
from policies.engine.programs.budget import Budget

#: Variables whose usual value is safe to assume. `~` is the home folder.
_USUAL = {
    "TMPDIR": "/tmp",
    "TMP": "/tmp",
    "TEMP": "/tmp",
    "RUNNER_TEMP": "/tmp",
    "HOME": "~",
    "USERPROFILE": "~",
    "ZDOTDIR": "~",
    "XDG_CONFIG_HOME": "~/.config",
    "XDG_CACHE_HOME": "~/.cache",
    "XDG_DATA_HOME": "~/.local/share",
    "APPDATA": "~/AppData/Roaming",
    "LOCALAPPDATA": "~/AppData/Local",
    "KUBECONFIG": "~/.kube/config",
    "HISTFILE": "~/.bash_history",
    "SHELL": "/bin/bash",
    "BASH": "/bin/bash",
    "EDITOR": "vi",
    "VISUAL": "vi",
    "IFS": " \t\n",
}
#: The name under which the folders that the shell may be in are kept among the variables.
_ELSEWHERE = "cd or"
_MOST_FOLDERS = 8
_WORKSPACE = {"CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR", "CURSOR_PROJECT_DIR", "GITHUB_WORKSPACE"}
#: A variable that leaves the root, or all that is in it, when it is empty.
_BEFORE_ROOT = re.compile(r"""\$(?:env:|\{)?(\w{1,80})\}?"?[/\\]"?(?![\w$-]|\.\w)""", re.I)


@dataclass(slots=True)
class Scope:
    place: Place
    #: Each variable is an array, with one element if plain. `@` holds the positional parameters.
    variables: dict[str, tuple[str, ...]] = field(default_factory=dict)
    #: The exported variables. Commands share this dict, so only `export` ever changes it in place.
    env: dict[str, str] = field(default_factory=dict)
    via: tuple[str, ...] = ()
    remote: str = ""
    #: In a throwaway container, the local path behind each mounted one. Nothing else there counts.
    mounts: Mapping[str, str] | None = None
    background: bool = False
    #: The stack of `pushd`.
    folders: tuple[Place, ...] = ()
    #: Older variables, shared between forks and never changed in place.
    settled: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    #: What earlier calls exported. Some agents start a new shell for each call, so these never
    #: replace a usual value, and no rule takes them for a command's own `env`.
    inherited: Mapping[str, str] = field(default_factory=dict)

    def fork(self) -> "Scope":
        """The scope of a subshell or a child process."""
        return Scope(
            self.place,
            dict(self.variables),
            self.env,
            self.via,
            self.remote,
            self.mounts,
            self.background,
            self.folders,
            self.settled,
            self.inherited,
        )

    @property
    def other_folders(self) -> tuple[str, ...]:
        """Where else the shell may be, for as long as it stays in this folder."""
        folders = self.variables.get(_ELSEWHERE)
        return folders[1:] if folders and folders[0] == self.place.cwd else ()

    def may_be_in(self, folders: Iterable[str]) -> None:
        here = self.place.cwd
        self.variables[_ELSEWHERE] = tuple(dict.fromkeys((here, *folders)))[:_MOST_FOLDERS]

    def settle(self, budget: Budget) -> None:
        """Moves the plain variables aside, so that a fork need not copy thousands of them."""
        budget.spend(len(self.settled) // 8 + 8 * len(self.variables))
        names = [name for name in self.variables if name.isidentifier()]
        self.settled = {**self.settled, **{name: self.variables.pop(name) for name in names}}

    def doubt_inherited(self, text: str) -> None:
        """Forgets the folders that the text uses as in `$DIR/*`, since they may be unset by now."""
        risky = {name.upper() for name in _BEFORE_ROOT.findall(text)}
        self.inherited = {
            name: value
            for name, value in self.inherited.items()
            if name.upper() not in risky or "://" in value
        }

    def exported(self, earlier: Iterable[str]) -> dict[str, str]:
        """What a later call to the same shell finds changed. An unset variable is empty."""
        return {name: "" for name in earlier if self.lookup(name) == ()} | self.env

    @property
    def user(self) -> str:
        name = posixpath.basename(self.place.home)
        return UNKNOWN if name == "~" else name

    def lookup(self, name: str) -> tuple[str, ...] | None:
        """A variable's elements, or None if they cannot be known."""
        if name in self.variables:
            return self.variables[name]
        if name in self.env:
            return (self.env[name],)
        if name in self.settled:
            return self.settled[name]
        if name == "PWD":
            return (self.place.cwd,)
        if name in _USUAL:
            return (_USUAL[name].replace("~", self.place.home),)
        if name in ("USER", "LOGNAME", "USERNAME"):
            return (self.user,)
        if name in _WORKSPACE:
            return (self.place.workspace,)
        value = self.inherited.get(name, UNKNOWN)
        return None if value == UNKNOWN else (value,)
