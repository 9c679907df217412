"""The effects of one call so far, and where each piece of unknown text came from.

Whatever flows through a script is a `str`. A part that cannot be known is `UNKNOWN`, followed by
one private-use character, a tag, for each file or download that it was made from. Tags so follow
the text through pipes, variables, quoting and files with no help, and are stripped at the end.
"""

import re
from collections.abc import Callable, Collection
from itertools import islice

from policies.engine.effects import UNKNOWN, Command, Contents, Effects, HostEffect, Origin, Trouble
from policies.engine.history import KnownFile
from policies.engine.links import follow
from policies.engine.programs.budget import STEP, Budget
from policies.engine.steps import OverLimit

#: Starts the last name of a path that stands for the entries a filter picks: `src/<PICKED>*.o`.
#: With `*` for the name, the filter is not by name. With no name, every entry is picked.
PICKED = "\U0010ffff"
_MOST_JOINED = 20
_FIRST_TAG = 0xF0000
_MOST_LEFT, _TAGS_READ = 100, 1 << 16
_TAG = re.compile("[\U000f0000-\U0010fffe]")
_RESERVED = re.compile("[\U000f0000-\U0010ffff]")
_VERIFIERS = {"sha256sum", "sha512sum", "shasum", "b2sum", "gpg", "cosign", "minisign", "gh"}
_VERIFYING = {"-c", "--check", "--verify", "verify", "verify-blob", "-Vm"}


def plain(text: str) -> str:
    """The text as rules and people see it."""
    return text if text.isascii() else _RESERVED.sub("", text)


def admitted(text: str) -> str:
    """Outside text, with the reserved characters replaced so that it cannot forge a tag."""
    return text if text.isascii() else _RESERVED.sub("\ufffd", text)


def verifies(command: Command) -> bool:
    """Whether it checks files against a checksum or a signature."""
    return command.program in _VERIFIERS and not _VERIFYING.isdisjoint(command.words[1:6])


class Ledger:
    def __init__(self, effects: Effects, budget: Budget, wrappers: Collection[str] = ()) -> None:
        self.effects = effects
        self.history = effects.history
        self.budget = budget
        #: The programs that the organization has declared to start the command in their words.
        self.wrappers = wrappers
        #: The registries that this call has configured, by ecosystem and by name or scope.
        self.registries: dict[tuple[str, str], str] = {}
        #: The repositories and worktrees that this call has made.
        self.checkouts: list[str] = []
        #: The states in which a `trap` has been read. Empty until one is set.
        self.traps: set[object] = set()
        #: What this call has put in each file, by (remote, path).
        self.files: dict[tuple[str, str], str] = {}
        #: The files that `source` has loaded and that no listing of variables has shown yet.
        self.sourced: list[str] = []
        #: The files of which a listing of variables has shown some part.
        self.listed: set[str] = set()
        #: How many branches, and functions that nothing calls, are being read.
        self.doubts = 0
        #: How often `files` has changed.
        self.changes = 0
        #: For the path of each `>(...)`, the function that receives the text written to it.
        self.sinks: dict[str, Callable[[str], object]] = {}
        #: Whether any text may hold a tag or `PICKED`.
        self.tagged = False
        #: The line of a file that is being read; None in the call's own text.
        self.origin: Origin | None = None
        #: The task runners that are being read, each as its folder and words.
        self.running_tasks: set[tuple[str, ...]] = set()
        #: Task files have a budget of their own, so that none can make a call too large.
        self.work_for_tasks = 8000 * STEP
        #: Whether that is within a file which the session remembers.
        self.remembered = False
        #: The file that each known text was taken from, by the text without its last line breaks.
        self._holders: dict[str, Origin] = {}
        self._sources: list[str | HostEffect] = []
        self._file_tags: dict[str, str] = {}
        self._recalled: dict[str, str | None] = {}
        #: The downloads of earlier calls. One becomes an effect of this call only if it is run.
        self._earlier: list[HostEffect] = []
        #: The links that the session knows, with those that this call makes.
        self.links = self.history.links

    admit = staticmethod(admitted)

    def contents_of(self, path: str) -> str:
        if path not in self._file_tags:
            self._file_tags[path] = self.unknown_from(path)
        return self._file_tags[path]

    def held(self, remote: str, path: str) -> str | None:
        """What a file holds, if this call or the session has shown it."""
        if (text := self.files.get((remote, path))) is not None or remote:
            return text
        if self.links and (real := follow(self.links, path)) != path:
            if (text := self.files.get((remote, real))) is not None:
                return text
            path = real
        if path not in self._recalled:
            known = self.history.files.get(path) or self._unpacked(path)
            self._recalled[path] = self._recall(path, known) if known else None
        return self._recalled[path]

    def _unpacked(self, path: str) -> KnownFile | None:
        for folder in path.rsplit("/", 1)[0], path.rsplit("/", 2)[0], path.rsplit("/", 3)[0]:
            if (known := self.history.files.get(folder)) and known.host:
                return KnownFile(host=known.host)
        return None

    def _recall(self, path: str, known: KnownFile) -> str | None:
        if known.outline:
            self.effects.recalled.add(path)
            return known.text
        text = "".join(map(self.contents_of, known.sources))
        if known.host:
            self.budget.spend(len(self.effects.commands))
            if not any(map(verifies, self.effects.commands)):
                self._earlier.append(download := HostEffect(known.host))
                text += self.unknown_from(download)
        return text + self.contents_of(path) if text else None

    def link(self, path: str, target: str) -> None:
        self.budget.spend(len(self.links))
        self.effects.links[path] = target
        self.links = {**self.links, path: target}
        self.files.pop(("", path), None)
        self.changes += 1

    @property
    def knows_files(self) -> bool:
        return bool(self.files or self.history.files)

    def note_holder(self, path: str, text: str, line: int = 1) -> None:
        if (text := text.rstrip("\n")) and not path.startswith("/dev/"):
            self._holders[text] = Origin(path, line)

    def origin_of(self, text: str) -> Origin | None:
        """The file that this text is the contents of, by whatever pipe or variable it came."""
        return self._holders.get(text.rstrip("\n")) if self._holders else None

    def by_file(self, text: str) -> list[str]:
        """The text cut where the contents of files begin and end, as in `cat a.sql b.sql`."""
        pieces = [text]
        for held in list(self._holders)[-_MOST_JOINED:]:
            self.budget.spend(len(text) // 64)
            for at, piece in enumerate(pieces):
                before, found, after = f"\n{piece}\n".partition(f"\n{held}\n")
                if found and not self.origin_of(piece):
                    pieces[at : at + 1] = before[1:], held, after[:-1]
                    break
        return pieces

    def known_paths(self) -> list[str]:
        """The files on the developer's machine of which `held` may know something."""
        self.budget.spend(len(self.files) + len(self.history.files))
        own = (path for remote, path in self.files if not remote)
        return list(dict.fromkeys([*self.history.files, *own]))

    def put(self, remote: str, path: str, content: str, *, append: bool = False) -> None:
        """Notes what a file now holds."""
        text = self.files.pop((remote, path), None)
        self.changes += append or text != content
        if not append:
            text = ""
        elif text is None and (text := self.held(remote, path)) is None:
            text = self.contents_of(path) + "\n"
        # With no other reference to it, the text grows in place and is not copied.
        text += content
        self.files[remote, path] = text

    def unknown_from(self, source: str | HostEffect) -> str:
        tag = _FIRST_TAG + len(self._sources)
        if tag >= ord(PICKED):
            raise OverLimit(Trouble.TOO_LARGE)
        self.tagged = True
        self._sources.append(source)
        return UNKNOWN + chr(tag)

    def derived(self, text: str) -> str:
        """Unknown text made from this text."""
        return UNKNOWN + "".join(self._tags(text))

    def files_in(self, text: str) -> tuple[str, ...]:
        sources = (self._sources[ord(tag) - _FIRST_TAG] for tag in self._tags(text))
        return tuple(source for source in sources if isinstance(source, str))

    def mark_executed(self, text: str) -> None:
        for tag in self._tags(text):
            source = self._sources[ord(tag) - _FIRST_TAG]
            if isinstance(source, HostEffect):
                if not source.executed and any(source is each for each in self._earlier):
                    source.command = next(reversed(self.effects.commands), None)
                    self.effects.hosts.append(source)
                source.executed = True

    def leave_files(self) -> None:
        """Hands over what the files hold at the end. The budget may be spent by then."""
        given = len(self._sources)
        for (remote, path), text in islice(self.files.items(), _MOST_LEFT):
            if remote:
                continue
            tags = () if text.isascii() else dict.fromkeys(_TAG.findall(text, 0, _TAGS_READ))
            found = [self._sources[at] for tag in tags if (at := ord(tag) - _FIRST_TAG) < given]
            self.effects.left[path] = Contents(
                plain(text[:_TAGS_READ]),
                tuple(source for source in found if isinstance(source, str)),
                next((source.host for source in found if isinstance(source, HostEffect)), ""),
            )

    def _tags(self, text: str) -> dict[str, None]:
        if text.isascii():
            return {}
        self.budget.spend(len(text))
        # An escape in a script can spell any character, and so a tag that was never given out.
        given = _FIRST_TAG + len(self._sources)
        return {tag: None for tag in _TAG.findall(text) if ord(tag) < given}

    def strip_tags(self) -> None:
        if not self.tagged:
            return
        environments: dict[int, tuple[object, dict[str, str]]] = {}
        for command in self.effects.commands:
            if not command.text.isascii():
                command.program, command.text = plain(command.program), plain(command.text)
                command.words = tuple(map(plain, command.words))
                command.args = tuple(map(plain, command.args))
                command.flags = {
                    plain(flag): tuple(map(plain, values)) for flag, values in command.flags.items()
                }
            if env := command.env:
                # Many commands share one environment.
                if id(env) not in environments:
                    environments[id(env)] = env, {name: plain(text) for name, text in env.items()}
                command.env = environments[id(env)][1]
