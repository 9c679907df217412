"""The effects of one call so far, and where each piece of unknown text came from.

Whatever flows through a script is a `str`. A part that cannot be known is `UNKNOWN`, followed by
one private-use character, a tag, for each file or download that it was made from. Tags so follow
the text through pipes, variables, quoting and files with no help, and are stripped at the end.
"""

import re
from collections.abc import Callable, Collection

from policies.engine.effects import UNKNOWN, Effects, HostEffect, Origin, Trouble
from policies.engine.programs.budget import Budget
from policies.engine.steps import OverLimit

#: Starts the last name of a path that stands for the entries a filter picks: `src/<PICKED>*.o`.
#: With `*` for the name, the filter is not by name. With no name, every entry is picked.
PICKED = "\U0010ffff"
_FIRST_TAG = 0xF0000
_TAG = re.compile("[\U000f0000-\U0010fffe]")
_RESERVED = re.compile("[\U000f0000-\U0010ffff]")


def plain(text: str) -> str:
    """The text as rules and people see it."""
    return text if text.isascii() else _RESERVED.sub("", text)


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
        #: How often `files` has changed.
        self.changes = 0
        #: For the path of each `>(...)`, the function that receives the text written to it.
        self.sinks: dict[str, Callable[[str], object]] = {}
        #: Whether any text may hold a tag or `PICKED`.
        self.tagged = False
        #: The line of a file that is being read; None in the call's own text.
        self.origin: Origin | None = None
        self._sources: list[str | HostEffect] = []
        self._file_tags: dict[str, str] = {}

    def admit(self, text: str) -> str:
        """Replace the reserved characters in outside text, so that it cannot forge a tag."""
        return text if text.isascii() else _RESERVED.sub("\ufffd", text)

    def contents_of(self, path: str) -> str:
        if path not in self._file_tags:
            self._file_tags[path] = self.unknown_from(path)
        return self._file_tags[path]

    def held(self, remote: str, path: str) -> str | None:
        """What a file holds, if this call or the session has shown it."""
        if (text := self.files.get((remote, path))) is not None or remote:
            return text
        known = self.history.files.get(path)
        return known.text if known else None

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
        elif text is None:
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
                source.executed = True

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
