"""What a script in a language other than Bash does, before its paths are resolved.

Each language's reader turns text into steps. The shell reader applies them in order, so a
program started from PowerShell or Python goes through the same tables as one started from Bash.
Paths are as written, with `~` for the home folder and `UNKNOWN` for what cannot be known.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import msgspec

from policies.engine.effects import (
    Access,
    Command,
    How,
    LibraryCall,
    Statement,
    Trouble,
    Unreadable,
)

#: The deepest nesting that a reader follows.
MAX_DEPTH = 32
#: A variable by which a script is told to go ahead. Nobody leaves one set, so it is taken as unset.
GO_AHEAD = re.compile(r"(?:^|_)(?:FORCE|CONFIRM(?:ED)?|APPLY|EXECUTE|YES|REALLY)(?:_|$)")


class OverLimit(Exception):
    def __init__(self, trouble: Trouble) -> None:
        self.trouble = trouble


class Source(msgspec.Struct, frozen=True):
    """How a script that stands in a file was started."""

    path: str
    #: None if they cannot be known.
    args: tuple[str, ...] | None
    env: Mapping[str, str]
    #: The text is only what edits have put into the file.
    partial: bool = False
    #: Gives another file's resolved path and its text, if the whole of it is known.
    find: Callable[[str], tuple[str, str] | None] = lambda path: None
    #: Gives the names by which the other known Python files could be imported.
    modules: Callable[[], list[str]] = list


@dataclass(slots=True)
class Line:
    """The steps that follow are written on this line of the file, counted from 1."""

    number: int
    #: Set if that is a file which the script has imported.
    path: str = ""


@dataclass(slots=True)
class Include:
    """A file that is read as part of the script, as with psql's `\\i`."""

    language: str
    path: str
    names: tuple[str, ...] = ()
    #: The path starts from the script's folder, and not from the current one.
    beside: bool = False


@dataclass(slots=True)
class Launch:
    """A program started with these words."""

    words: tuple[str, ...]
    env: Mapping[str, str] = field(default_factory=dict)
    stdin: str | None = None
    #: Files whose contents reach its input or arguments.
    fed_files: tuple[str, ...] = ()
    #: URLs whose contents reach its input or arguments.
    fed_urls: tuple[str, ...] = ()


@dataclass(slots=True)
class Script:
    """Text that is run: `bash`, or a language that `languages.read_steps` knows."""

    language: str
    text: str
    #: For statements, the strings and variables' names that their connection was made from.
    names: tuple[str, ...] = ()


@dataclass(slots=True)
class Builtin:
    """A cmdlet or a `cmd` built-in, already parsed. The steps that it causes name it."""

    command: Command


@dataclass(slots=True)
class FileStep:
    access: Access
    path: str
    how: How = How.PLAIN
    recursive: bool = False
    filtered: bool = False
    content: str = ""
    command: Command | None = None
    #: For a write, the file that it is a copy of, or that it is a link to.
    copy_of: str = ""
    link_to: str = ""


@dataclass(slots=True)
class Request:
    url: str
    sends: bool = False
    uploads: tuple[str, ...] = ()
    executed: bool = False
    #: The file that the response is saved to.
    saved_to: str = ""
    command: Command | None = None


@dataclass(slots=True)
class ChangeFolder:
    path: str


@dataclass(slots=True)
class Export:
    """The variables that a shell's script leaves set."""

    env: Mapping[str, str]


Step = (
    Launch
    | Script
    | Builtin
    | FileStep
    | Request
    | ChangeFolder
    | Export
    | Statement
    | Unreadable
    | Line
    | Include
    | LibraryCall
)
