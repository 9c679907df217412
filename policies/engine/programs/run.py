"""One run of a program, as the tables see it: its arguments, and the things that it can do."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Protocol

from policies.engine.effects import UNKNOWN, Access, Command, HostEffect, How, Origin, PathEffect
from policies.engine.links import follow
from policies.engine.paths import within
from policies.engine.programs.budget import STEP
from policies.engine.programs.ledger import PICKED, Ledger, plain
from policies.engine.programs.scope import Scope
from policies.engine.programs.syntax import Syntax

_STREAM = re.compile(r"/dev/(?:null|zero|u?random|stdout|stderr|tty|fd/.*)|/proc/self/fd/.*")
_STDIN = ("-", "/dev/stdin", "/dev/fd/0", "/proc/self/fd/0")
_MOST_ORIGINALS = 10
#: Where a named volume is taken to lie.
VOLUMES = "/var/lib/docker/volumes"
_SOCKET = re.compile(r"/dev/(?:tcp|udp)/([^/]+)/")
_AUTHORITY = re.compile(r"(?:[A-Za-z][\w+.-]{0,31}:/{1,3}|//)?([^/?#\\]*)")


class Shell(Protocol):
    """What runs the commands and scripts that a program starts. Both give their output."""

    ledger: Ledger

    def launch(self, words: Sequence[str], scope: Scope, stdin: str) -> str: ...

    def script(
        self,
        language: str,
        text: str,
        scope: Scope,
        stdin: str,
        by: Command | None,
        origin: Origin | None = None,
    ) -> str: ...


@dataclass(frozen=True, slots=True)
class Program:
    """A row of the tables. `act` records what a run does, and gives its output."""

    act: Callable[["Run"], str]
    syntax: Syntax = field(default_factory=Syntax)


def host_of(address: str) -> str:
    """The host in a URL, or in `user@host:port`."""
    found = _AUTHORITY.match(plain(address).strip())
    host = found[1].rpartition("@")[2] if found else ""
    host = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    return host.lower().rstrip(".") or "localhost"


class Run:
    __slots__ = ("args", "command", "flags", "ledger", "scope", "shell", "stdin", "words")

    def __init__(self, shell: Shell, scope: Scope, command: Command | None, stdin: str) -> None:
        self.shell = shell
        self.ledger = shell.ledger
        self.scope = scope
        self.command = command
        self.stdin = stdin
        self.words = command.words if command else ()
        self.args = command.args if command else ()
        self.flags = command.flags if command else {}

    def has(self, *flags: str) -> bool:
        return not self.flags.keys().isdisjoint(flags)

    def values(self, *flags: str) -> list[str]:
        found: list[str] = []
        for flag in flags:
            found += self.flags.get(flag, ())
        return found

    def value(self, *flags: str) -> str:
        values = self.values(*flags)
        return values[-1] if values else ""

    def resolve(self, word: str) -> str:
        return self.scope.place.resolve(plain(word))

    def passed_on(self) -> str:
        """The output of a program that is not understood: unknown, but made from its input."""
        if not self.ledger.tagged:
            return UNKNOWN
        self.ledger.budget.spend(len(self.stdin) // 16)
        return self.ledger.derived(self.stdin + "".join(self.words))

    def read(self, word: str, how: How = How.PLAIN, recursive: bool = False) -> str:
        """Records a read, and gives the contents as far as they are known."""
        if word in _STDIN:
            return self.stdin
        if socket := _SOCKET.match(word):
            return self.reach(socket[1])
        path = self.touch(Access.READ, word, how, recursive)
        written = self.written(word)
        if written is not None:
            self.ledger.budget.spend(len(written) // 4)
            if how is How.PLAIN and written[:1] == UNKNOWN and not plain(written).strip(UNKNOWN):
                # Showing a copy of a file shows the file.
                for original in self.ledger.files_in(written)[:_MOST_ORIGINALS]:
                    if original != path:
                        self.touch(Access.READ, original)
            return written
        if path and self.ledger.links and not self.scope.remote:
            real = follow(self.ledger.links, path)
            return self.ledger.contents_of(path) + self.ledger.contents_of(real) * (real != path)
        return self.ledger.contents_of(path) if path else UNKNOWN if word != "/dev/null" else ""

    def environment(self) -> str:
        """A listing of the variables, which shows what the files loaded with `source` hold."""
        sourced, self.ledger.sourced = self.ledger.sourced, []
        listing = self.ledger.contents_of("/proc/self/environ") + "".join(map(self.read, sourced))
        values = [*self.scope.env.values(), *map("".join, self.scope.variables.values())]
        self.ledger.budget.spend(len(values))
        self.ledger.listed.update(self.ledger.files_in("".join(values)))
        return listing

    def upload(self, word: str, recursive: bool = False) -> str:
        """As `read`, for a file that is sent: it is named even if this call wrote it."""
        contents = self.read(word, How.COPY, recursive)
        if recursive and (self.ledger.files or self.ledger.history.files):
            contents += self._staged_in(word)
        if self.written(word) is None or _STREAM.fullmatch(word):
            return contents
        return contents + self.ledger.contents_of(self.resolve(word))

    def _staged_in(self, word: str) -> str:
        """What the copies and dumps in a folder were made from, but for those that are left out."""
        ledger, folder = self.ledger, self.resolve(word).removesuffix("/*")
        if self.scope.remote or word in _STDIN:
            return ""
        # A project is deployed whole with its own `.env`, however that was made.
        copies_count = not within(self.scope.place.workspace, folder)
        left_out = [glob[:200].strip("/") for glob in self.values("--exclude")[:20]]
        found = ""
        for path in ledger.known_paths():
            if path == folder or not within(path, folder):
                continue
            ledger.budget.spend(STEP * (1 + len(left_out)))
            names = [path[len(folder) + 1 :], *path[len(folder) + 1 :].split("/")[:20]]
            if any(fnmatchcase(name, glob) for glob in left_out for name in names):
                continue
            known = ledger.history.files.get(path)
            found += ledger.contents_of(path) if known and known.holds else ""
            if copies_count and not (known and known.outline):
                sources = ledger.files_in(ledger.held("", path) or "")
                found += "".join(ledger.contents_of(each) for each in sources if each != path)
        return found

    def worth_reading(self, text: str) -> bool:
        """Whether a script's text is worth reading. Wholly unknown text is only marked as run."""
        if plain(text).strip(UNKNOWN + " \n"):
            return True
        self.ledger.mark_executed(text)
        return False

    def written(self, word: str) -> str | None:
        """What this call has put in a file, or else what the session knows it to hold."""
        ledger = self.ledger
        if not (ledger.files or ledger.history.files):
            return None
        path = self.resolve(word)
        text = ledger.held(self.scope.remote, path)
        if text is None and self.scope.mounts is not None:
            path = self.local(path)
            text = ledger.held("", path)
        if text:
            ledger.note_holder(path, text)
        elif "*" in path and path.endswith(".sql") and not self.scope.remote:
            return self._matching(path)
        return text

    def _matching(self, glob: str) -> str | None:
        """The known files that a glob picks, among whatever others it does."""
        ledger, texts = self.ledger, []
        for path in ledger.known_paths():
            same_depth = path.count("/") == glob.count("/")
            if same_depth and fnmatchcase(path, glob) and (text := ledger.held("", path)):
                ledger.note_holder(path, text)
                texts.append(text)
        return "\n".join([*texts, ledger.contents_of(glob)]) if texts else None

    def write(self, word: str, content: str = UNKNOWN, how: How = How.PLAIN) -> None:
        if sink := self.ledger.sinks.get(word):
            sink(content)
        elif socket := _SOCKET.match(word):
            self.reach(socket[1], content or UNKNOWN)
        else:
            self.touch(Access.WRITE, word, how, content=content)

    def touch(
        self,
        access: Access,
        word: str,
        how: How = How.PLAIN,
        recursive: bool = False,
        *,
        filtered: bool = False,
        content: str | None = None,
    ) -> str:
        """Records an access and gives the resolved path; empty where the word names no file."""
        if not word or word in _STDIN:
            return ""
        if PICKED in word:
            folder, _, name = word.partition(PICKED)
            if not name and access is Access.DELETE:
                return self.touch(access, folder + "*", how, recursive=True)
            if name in ("", "*"):
                filtered = bool(name) or how is not How.METADATA
                return self.touch(access, folder or ".", how, recursive=True, filtered=filtered)
            # Reading or editing some files of a folder says little about the folder.
            if access is Access.DELETE or how is How.METADATA:
                self.touch(access, folder or ".", how, recursive=True, filtered=True)
            filtered = any(char in name for char in "*?[")
        path = self.resolve(word)
        budget = self.ledger.budget
        budget.spend(STEP + len(path))
        real = self._behind_links(word, path, access, how) if self.ledger.links else path
        # The content of an edit in place is the editing script, not the file's new text.
        if content is not None and how is not How.IN_PLACE:
            self.ledger.put(self.scope.remote, real, content, append=how is How.APPEND)
        budget.spend(len(content or "") // 4)
        if _STREAM.fullmatch(path):
            self.ledger.files.pop((self.scope.remote, "/dev/null"), None)
            return ""
        linked = real != path
        if not (path := self.local(path)):
            return ""
        shown = plain(content) if content else ""
        effect = PathEffect(
            access, path, how, recursive, filtered, shown.strip(UNKNOWN) and shown, self.command
        )
        effect.origin = self.ledger.origin
        self.ledger.effects.paths.append(effect)
        # Output may have lied about a link, so the path counts under both names.
        if linked:
            self.ledger.effects.paths.append(replace(effect, path=real))
        if self.scope.mounts and access is not Access.READ and not within(path, VOLUMES):
            self.ledger.effects.paths.append(replace(effect, command=self._mounter()))
        return path

    def _mounter(self) -> Command | None:
        """The command that started this container. What changes in a mount, it changes outside."""
        commands = self.ledger.effects.commands
        self.ledger.budget.spend(len(commands))
        return next((each for each in reversed(commands) if each.remote != self.scope.remote), None)

    def _behind_links(self, word: str, path: str, access: Access, how: How) -> str:
        """Deleting, moving or replacing a link leaves its target alone, unless a slash follows."""
        if self.scope.remote:
            return path
        self.ledger.budget.spend(8 * min(len(path), 4096))
        relinks = self.command is not None and self.command.program == "ln"
        of_itself = access is Access.DELETE or how is How.MOVE or relinks
        return follow(self.ledger.links, path, not of_itself or word.endswith(("/", "/.", "\\")))

    def local(self, path: str) -> str:
        """The lasting path behind a resolved one; empty if it is only in a throwaway container."""
        mounts = self.scope.mounts
        if mounts is None:
            return path
        self.ledger.budget.spend(len(mounts))
        inside = max((folder for folder in mounts if within(path, folder)), key=len, default="")
        return inside and self.resolve(f"{mounts[inside]}/{path[len(inside) :]}")

    def reach(self, address: str, sent: str = "") -> str:
        """Records a connection over which `sent` goes out, and gives what comes back."""
        self.ledger.budget.spend(STEP)
        uploads = self.ledger.files_in(sent + address)
        effect = HostEffect(host_of(address), bool(sent or uploads), uploads, command=self.command)
        effect.origin = self.ledger.origin
        self.ledger.effects.hosts.append(effect)
        return self.ledger.unknown_from(effect)

    def child(self, folder: str = "", *, wrapper: bool = False) -> Scope:
        """The scope of what this program starts."""
        self.ledger.budget.spend(len(self.scope.variables))
        scope = self.scope.fork()
        if self.command:
            self.command.wrapper |= wrapper
            scope.via += (plain(self.command.program),)
        if folder:
            scope.place = scope.place.at(plain(folder))
        return scope

    def process(self, file: str, args: Sequence[str], *, wrapper: bool = False) -> Scope:
        """The scope of a script that this program runs with these arguments."""
        scope = self.child(wrapper=wrapper)
        # Only exported variables reach a child, and the others could hold anything there.
        name = (self.resolve(file) if file else UNKNOWN,)
        scope.variables, scope.settled = {"@": tuple(args), "0": name, "BASH_SOURCE": name}, {}
        return scope

    def remote_child(self, remote: str, folder: str = "") -> Scope:
        """The scope on another machine, where neither the folder nor the variables are known."""
        scope = self.child(UNKNOWN)
        scope.remote, scope.variables, scope.env = plain(remote) or UNKNOWN, {}, {}
        scope.mounts, scope.settled, scope.inherited = None, {}, {}
        if folder:
            scope.place = scope.place.at(plain(folder))
        return scope

    def start(self, words: Sequence[str], scope: Scope, stdin: str | None = None) -> str:
        if not words:
            return ""
        with self.ledger.budget:
            return self.shell.launch(words, scope, self.stdin if stdin is None else stdin)

    def script(
        self,
        language: str,
        text: str,
        scope: Scope | None = None,
        stdin: str | None = None,
        origin: Origin | None = None,
    ) -> str:
        """Runs the text. If it is part of a file, `origin` is where its first line stands."""
        stdin = self.stdin if stdin is None else stdin
        with self.ledger.budget:
            scope = scope or self.child()
            return self.shell.script(language, text, scope, stdin, self.command, origin)
