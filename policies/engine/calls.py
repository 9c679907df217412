"""What the engine is asked about."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from policies.engine.history import History

#: The names under which a session's tokens are counted.
TOKEN_TOTALS = (
    *("input_tokens", "output_tokens"),
    *("cache_read_input_tokens", "cache_creation_input_tokens"),
)


class Asker(NamedTuple):
    """Who makes a call, how and when. Whatever is not known is empty."""

    email: str = ""
    groups: tuple[str, ...] = ()
    #: The team's slug.
    team: str = ""
    #: These two are the agent's word, in its own spelling.
    permission_mode: str = ""
    model: str = ""
    #: In seconds since 1970.
    now: float = 0


_NOBODY = Asker()


@dataclass(slots=True)
class Call:
    """One tool call, under the name and with the input that the agent gave it."""

    tool: str
    input: Any
    cwd: str = ""
    #: The project root. Empty means `cwd`.
    workspace: str = ""
    client: str = "generic"
    #: (server, tool), where the client says so apart from the tool's name.
    mcp: tuple[str, str] | None = None
    #: The client cut the input short: `input` is then the start of its JSON text.
    truncated: bool = False
    #: What the session has shown before this call.
    history: History = field(default_factory=History)
    asker: Asker = _NOBODY
    #: It is no tool's call but the developer's prompt, which only rules with `event: prompt` see.
    prompt: bool = False
    #: The organization's own.
    secret_patterns: tuple[str, ...] = ()
    #: It may come from the trail, so a mark such as `[redacted:card]` counts as what it stands for.
    redacted: bool = False


def prompt_call(text: str, cwd: str = "", workspace: str = "", client: str = "generic") -> Call:
    return Call("prompt", {"prompt": text}, cwd, workspace, client, prompt=True)


@dataclass(frozen=True, slots=True)
class Step:
    """A call that a made-up session made earlier, and what it printed."""

    tool: str
    input: Any
    output: str = ""
    #: Empty means the project's root.
    cwd: str = ""
    failed: bool = False


@dataclass(frozen=True, slots=True)
class Exemption:
    """A granted exception, as the engine takes it.

    It acts as an `unless` on one rule. With no command or path, it excuses the rule wholly.
    """

    id: str
    rule: str
    command: str = ""
    path: str = ""
    locked_too: bool = False


@dataclass(slots=True)
class SessionView:
    """What the session has done so far, as far as rules can test it."""

    #: Resolved paths that the session has read, and that therefore exist.
    seen: Collection[str] = ()
    #: The session's marks, such as "secret-read" or "untrusted-text".
    marks: Collection[str] = ()
    #: For each kind of event, how many seconds ago each recent one was.
    recent: Mapping[str, Collection[float]] = field(default_factory=dict)
    #: False when the state could not be fetched; rules that need it step aside.
    available: bool = True
    exemptions: Sequence[Exemption] = ()
    #: Its tokens by the names in `TOKEN_TOTALS`, as of the end of its last turn.
    usage: Mapping[str, int] = field(default_factory=dict)
    #: The marks that rules in dry run have set, which only rules in dry run see.
    trial_marks: Collection[str] = ()
