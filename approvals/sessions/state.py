"""What the gate remembers between calls. All of it is bounded, and none of it is a secret.

Commands and prompts are kept only as keyed digests, and the outlines of scripts only encrypted.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cached_property
from typing import Any, TypeVar

import msgspec

from audit.redaction.redactor import fingerprint
from audit.redaction.secrets import find_secrets
from policies.engine.paths import may_hold_password

IDLE_SECONDS = 8 * 3600
PATH_LIMIT = 500
PATH_LENGTH = 1024
#: How many digests each list keeps; older ones are dropped.
LIST_LIMIT = 200
#: How many recent times are kept for each kind of event.
RECENT_LIMIT = 100

# What is known of a path, as bits.
SEEN, EDITED, UNCHECKED, CREATED, GATED, GATED_IN_DRY_RUN, ASKED_FOR = (1 << n for n in range(7))

#: For each key that is to change: its old value, and its new one.
Changes = Mapping[str, tuple[bytes, bytes]]
K = TypeVar("K")
V = TypeVar("V")


def digest(text: str | bytes) -> int:
    return int(fingerprint("session", text.encode() if isinstance(text, str) else text)[:15], 16)


def fit_to_keep(path: str) -> bool:
    return len(path) <= PATH_LENGTH and not (may_hold_password(path) or find_secrets(path.encode()))


def path_key(path: str) -> str:
    return path if fit_to_keep(path) else f"#{digest(path):x}"


def put(entries: dict[K, V], key: K, value: V, limit: int) -> None:
    """Make it the newest entry, and drop the oldest past the limit."""
    entries.pop(key, None)
    entries[key] = value
    if len(entries) > limit:
        del entries[next(iter(entries))]


class Litter(msgspec.Struct, array_like=True):
    """How many debug prints, debugger statements and secrets the edits have left in one file."""

    debug_output: int = 0
    debuggers: int = 0
    secrets: int = 0


class Session(msgspec.Struct, omit_defaults=True, dict=True):
    workspace: str = ""
    started: float = 0
    #: The bulk of the state, which most decisions never unpack.
    packed_paths: msgspec.Raw = msgspec.Raw(msgspec.msgpack.encode({}))
    litter: dict[str, Litter] = {}
    #: Digests of the words searched for, of the latest calls, and of the notes already given.
    searched: list[int] = []
    calls: list[int] = []
    told: list[int] = []
    #: By the digest of a file whose first edit was just denied: that edit's digest, and when.
    batches: dict[int, tuple[int, float]] = {}
    #: Counters: the edits since the last compaction, and the denials by the fact gate.
    counts: dict[str, int] = {}
    marks: list[str] = []
    recent: dict[str, list[float]] = {}
    asked_at_stop: bool = False
    #: Redacted notes that wait for an event on which the agent takes them.
    owed: list[str] = []
    #: When the summary last given back was written, and when an unanswered compaction began.
    recalled: float = 0
    compacted: float = 0
    #: The digest of the session that the last summary came from.
    recalled_from: int = 0
    #: There has been no prompt or result since the last compaction began.
    compacting: bool = False
    #: What its calls have shown, as `histories.seal` gives it.
    history: bytes = b""
    #: What the agent last said of each. Some say it only at the session's start.
    model: str = ""
    permission_mode: str = ""
    #: Its token totals at the end of its last turn.
    usage: dict[str, int] = {}
    #: The marks that rules in dry run have set.
    trial_marks: list[str] = []
    #: By the digest of a call that waits for a person: its marks, each with whether it is enforced.
    pending_marks: dict[int, list[tuple[str, bool]]] = {}
    #: Digests of the files in which secrets were masked.
    masked_in: list[int] = []

    @cached_property
    def paths(self) -> dict[str, int]:
        """The bits known of each path, by `path_key`, with the least recently used first."""
        return msgspec.msgpack.decode(self.packed_paths, type=dict[str, int])

    @property
    def read_bits(self) -> int:
        """The bits that count as a read. Until an agent reports a read's result, asking counts."""
        return SEEN if "read" in self.recent else SEEN | ASKED_FOR

    def has(self, path: str, bits: int) -> bool:
        return bool(self.paths.get(path_key(path), 0) & bits)

    def flag(self, path: str, bits: int) -> None:
        key = path_key(path)
        put(self.paths, key, self.paths.get(key, 0) | bits, PATH_LIMIT)

    def paths_with(self, bits: int) -> list[str]:
        return [path for path, held in self.paths.items() if held & bits]

    def first_time(self, condition: str) -> bool:
        if (key := digest(condition)) in self.told:
            return False
        self.told = [*self.told[1 - LIST_LIMIT :], key]
        return True

    def happened(self, kind: str, now: float) -> None:
        self.recent[kind] = [*self.recent.get(kind, [])[1 - RECENT_LIMIT :], now]

    def mark(self, mark: str) -> None:
        if mark not in self.marks:
            self.marks.append(mark)


class Breaker(msgspec.Struct):
    """An MCP server that is failing."""

    cause: str
    failures: int
    failed_at: float
    retry_at: float
    on_trial: bool = False


class Health(msgspec.Struct, omit_defaults=True):
    """The failing MCP servers of one developer or one team."""

    #: Each server's circuit breaker, by the digest of its name.
    servers: dict[int, Breaker] = {}


Packed = TypeVar("Packed", Session, Health)
_DECODERS: dict[type, Callable[[bytes], Any]] = {
    kind: msgspec.msgpack.Decoder(kind).decode for kind in (Session, Health)
}
_encode = msgspec.msgpack.Encoder().encode
_EMPTY = _encode({})


def unpack(kind: type[Packed], stored: bytes) -> Packed:
    """Decode stored state. What another version wrote in another shape is dropped, not raised."""
    try:
        state: Packed = _DECODERS[kind](stored) if stored else kind()
    except msgspec.DecodeError:
        return kind()
    return state


def pack(state: Session | Health) -> bytes:
    if isinstance(state, Session) and "paths" in vars(state):
        state.packed_paths = msgspec.Raw(_encode(state.paths))
    packed = _encode(state)
    return b"" if packed == _EMPTY else packed


class SeenPaths(Collection[str]):
    """A lazy view of the paths read. Few rules ask for it or for `Ages`, so neither is built."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def __contains__(self, path: object) -> bool:
        return isinstance(path, str) and self._session.has(path, self._session.read_bits)

    def __iter__(self) -> Iterator[str]:
        return iter(self._session.paths_with(self._session.read_bits))

    def __len__(self) -> int:
        return sum(1 for _ in self)


class Ages(Mapping[str, Collection[float]]):
    def __init__(self, session: Session, now: float) -> None:
        self._times, self._now = session.recent, now

    def __getitem__(self, kind: str) -> list[float]:
        return [self._now - at for at in self._times[kind]]

    def __iter__(self) -> Iterator[str]:
        return iter(self._times)

    def __len__(self) -> int:
        return len(self._times)
