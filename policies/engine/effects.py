"""What a call would do. Rules match these, so one rule covers every tool, shell and agent."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from policies.engine.history import History, Holds
from policies.engine.paths import UNKNOWN as UNKNOWN
from policies.engine.paths import Place


class ToolKind(StrEnum):
    SHELL = "shell"
    READ = "read"
    WRITE = "write"
    EDIT = "edit"
    DELETE = "delete"
    SEARCH = "search"
    FETCH = "fetch"
    AGENT = "agent"
    MCP = "mcp"
    OTHER = "other"


class Access(StrEnum):
    READ = "read"
    WRITE = "write"
    DELETE = "delete"


class How(StrEnum):
    """The manner of an access, where it tells rules something more."""

    PLAIN = "plain"  # read out, created or replaced whole, or deleted
    APPEND = "append"
    IN_PLACE = "in-place"
    MOVE = "move"  # the source of a move is deleted, and its target written
    COPY = "copy"  # read into another file or an archive, and not shown
    LOAD = "load"  # read by a program as its own settings or key, and not shown
    METADATA = "metadata"  # owner, mode or times only
    FOLDER = "folder"  # a folder is created


@dataclass(frozen=True, slots=True)
class Origin:
    """A place in a script file or a task file."""

    #: On an effect, it is relative to the workspace if the file is in there.
    path: str
    #: Counted from 1. It is 0 where it cannot be known.
    line: int = 1

    def down(self, lines: int) -> "Origin":
        return Origin(self.path, self.line + lines) if self.line and lines else self

    def __str__(self) -> str:
        return f"{self.path}, line {self.line}" if self.line else self.path


@dataclass(slots=True, eq=False)
class Command:
    """One program run. A wrapper and what it wraps are separate commands."""

    #: The name in lower case, without folder or `.exe`. A cmdlet has its full name: `remove-item`.
    program: str
    #: Everything that is not a flag or a flag's value, subcommands included.
    args: tuple[str, ...] = ()
    #: Each flag in its canonical spelling, dashes included, with its values.
    flags: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    #: Variables set for it, or exported earlier in the call.
    env: Mapping[str, str] = field(default_factory=dict)
    #: The command line as it is shown to a person.
    text: str = ""
    cwd: str = ""
    #: The wrappers that start it, outermost first.
    via: tuple[str, ...] = ()
    #: The host, container or pod that it runs in; empty on the developer's machine.
    remote: str = ""
    #: It only starts other commands, which are listed too.
    wrapper: bool = False
    background: bool = False
    #: Its output goes into a variable or another command's arguments, and is not shown.
    captured: bool = False
    #: The program and its arguments as given, after the shell's expansions.
    words: tuple[str, ...] = ()
    #: How many of `args` come before `--`; None without one.
    separator: int | None = None
    #: Where it is written, if that is in a file and not in the call.
    origin: Origin | None = None
    #: It runs tasks whose commands are listed. It is a `wrapper` too, if those are all it runs.
    runs_tasks: bool = False
    #: Its output is sent to the terminal, round any pipe or substitution.
    to_terminal: bool = False
    #: Where else it may run than in `cwd`, after a `cd` in one arm of an `if` or a `case`.
    other_folders: tuple[str, ...] = ()
    #: It is in a branch, or in a function that the call only defines.
    conditional: bool = False
    #: What a pipe, a heredoc or a redirection gives it, as far as that is known.
    stdin: str = ""
    #: The entries of the hash tables that a cmdlet is given: the parameter, the key and the text.
    tables: tuple[tuple[str, str, str], ...] = ()


@dataclass(slots=True)
class PathEffect:
    access: Access
    #: The path as `Place.resolve` gives it. It can hold glob characters and `UNKNOWN`.
    path: str
    how: How = How.PLAIN
    recursive: bool = False
    #: Only the entries under `path` that a filter picks, as with `find -name`.
    filtered: bool = False
    #: The text written, where the call holds it.
    content: str = ""
    command: Command | None = None
    origin: Origin | None = None


@dataclass(slots=True)
class HostEffect:
    #: The name in lower case, without a port.
    host: str
    #: Data goes out, beyond the request for something.
    sends: bool = False
    #: Resolved local paths whose contents go out, by whatever route they got here.
    uploads: tuple[str, ...] = ()
    #: What comes back is run as code.
    executed: bool = False
    command: Command | None = None
    origin: Origin | None = None


@dataclass(slots=True)
class Statement:
    """One statement given to a database client."""

    language: str  # sql, redis or mongo
    #: The verb in lower case: `drop table`, `delete`, `flushall`, `dropdatabase`.
    verb: str
    #: It changes every row: no filter, or one that is always true.
    unbounded: bool = False
    text: str = ""
    command: Command | None = None
    origin: Origin | None = None
    #: In a script, the strings and variables' names that its connection was made from.
    names: tuple[str, ...] = ()


@dataclass(slots=True)
class LibraryCall:
    """A script file's call of an SDK's method, or its HTTP request."""

    #: The method after the attributes that lead to it, as in `client.collections.delete_all`.
    #: For a request, the HTTP method.
    name: str
    #: The address of a request.
    address: str = ""
    options: tuple[tuple[str, str], ...] = ()
    #: The strings and variables' names that its client and its arguments were made from.
    names: tuple[str, ...] = ()
    #: The library, if it is surely the client of a cloud or a code host.
    library: str = ""
    command: Command | None = None
    origin: Origin | None = None


@dataclass(slots=True)
class PackageEffect:
    """A package that is installed, or fetched and run."""

    ecosystem: str  # npm, pypi, crates, rubygems, go, and so on
    #: Empty when a lock file, a requirements file or a bare address stands in for the name.
    name: str = ""
    #: The version, range, tag or revision as written; empty when none is given.
    version: str = ""
    #: The host that it comes from, in lower case. Empty for a local file or the system's mirrors.
    source: str = ""
    command: Command | None = None


class Action(StrEnum):
    DESTROY = "destroy"  # removes or overwrites data, resources or backups; ends processes
    EXPOSE = "expose"  # makes something reachable by the public
    GRANT = "grant"  # gives powerful access, or mints a credential
    REVEAL = "reveal"  # shows a secret to the model
    SEND = "send"  # puts code or data where outsiders can read it
    WEAKEN = "weaken"  # turns off a protection, a check or a log
    CHANGE = "change"
    READ = "read"

    @property
    def harmful(self) -> bool:
        return self is not Action.CHANGE and self is not Action.READ


class Target(StrEnum):
    PRODUCTION = "production"
    LOCAL = "local"
    UNKNOWN = "unknown"


class Basis(StrEnum):
    """Who says that a call is an action."""

    DECLARED = "declared"  # a policy set's `tools`
    CATALOGUE = "catalogue"
    GUESS = "guess"  # the words of the call


@dataclass(slots=True)
class ActionEffect:
    """A command, request, statement or MCP call, read as an action on a target."""

    action: Action
    target: Target
    basis: Basis
    #: What was read.
    text: str
    #: The word that gave the target.
    sign: str = ""
    command: Command | None = None
    #: For a guess, what else in the call speaks for harm, such as `--force`.
    second_sign: str = ""
    #: What its output holds, where that is not shown but goes into a file or another command.
    yields: Holds | None = None
    origin: Origin | None = None


class Content(StrEnum):
    """What the rule key `contains` looks for."""

    SECRET = "secret"
    CUSTOM = "custom"  # of the secrets, only those of the organization's own patterns
    CARD = "card"
    SSN = "ssn"
    IBAN = "iban"
    EMAIL = "email"


@dataclass(slots=True)
class Disclosure:
    """A secret or a piece of personal data in text that is sent. It does not hold the value."""

    content: Content
    #: As redaction names it, such as `github-token`.
    kind: str
    #: The host, or else the program or the tool that is given it.
    to: str
    hosts: tuple[str, ...] = ()
    #: It signs in to its own provider, or goes into a store of secrets.
    credential: bool = False
    #: Set if the text is written to this file instead.
    path: str = ""
    command: Command | None = None


class Trouble(StrEnum):
    CUT_SHORT = "cut-short"
    UNPARSABLE = "unparsable"
    TOO_LARGE = "too-large"
    TOO_DEEP = "too-deep"


@dataclass(slots=True)
class Unreadable:
    """Part of a call that could not be read with confidence."""

    trouble: Trouble
    text: str = ""


@dataclass(slots=True, eq=False)
class ScriptFile:
    """A file, or a task in one, whose text was read because the call runs it."""

    origin: Origin
    language: str
    #: A shell script's lines that do not run are blank.
    text: str
    #: The command that runs it.
    command: Command | None = None
    #: Only what edits have put into it is known.
    partial: bool = False
    #: Why some of it was not read.
    trouble: Trouble | None = None
    #: An earlier call showed it.
    remembered: bool = False


@dataclass(slots=True)
class Contents:
    """What a call leaves in a file."""

    #: It has `UNKNOWN` for each part that cannot be known.
    text: str
    #: The files, and the host, that those parts came from.
    sources: tuple[str, ...] = ()
    host: str = ""


@dataclass(slots=True)
class Effects:
    kind: ToolKind
    place: Place
    commands: list[Command] = field(default_factory=list)
    paths: list[PathEffect] = field(default_factory=list)
    hosts: list[HostEffect] = field(default_factory=list)
    statements: list[Statement] = field(default_factory=list)
    unreadable: list[Unreadable] = field(default_factory=list)
    #: The shell text, for a shell tool.
    script: str = ""
    #: What a search tool or command looks for.
    searches: list[str] = field(default_factory=list)
    #: (server, tool), for an MCP call.
    mcp: tuple[str, str] | None = None
    #: The tool's own arguments, unwrapped and decoded.
    arguments: Mapping[str, object] = field(default_factory=dict)
    packages: list[PackageEffect] = field(default_factory=list)
    #: What the session had shown when the call was read.
    history: History = field(default_factory=History, repr=False, compare=False)
    #: The variables that it leaves exported in its shell. One that it unsets is empty.
    exported: dict[str, str] = field(default_factory=dict, repr=False, compare=False)
    #: What a script leaves in the local files that it writes, and the links that it makes.
    left: dict[str, Contents] = field(default_factory=dict, repr=False, compare=False)
    links: dict[str, str] = field(default_factory=dict, repr=False, compare=False)
    #: The files in `history` whose outlines went into this reading.
    recalled: set[str] = field(default_factory=set, repr=False, compare=False)
    scripts: list[ScriptFile] = field(default_factory=list)
    library_calls: list[LibraryCall] = field(default_factory=list)
    #: Filled in when the call is judged, with the kinds that the policy's rules look for.
    disclosures: list[Disclosure] = field(default_factory=list)
    #: The tool's name, if no agent is known to have it.
    unknown_tool: str = ""
