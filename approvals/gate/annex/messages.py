"""What a gate and its annex say to each other. Both ends are ours, so messages are pickled."""

import pickle
import struct
from typing import NamedTuple
from uuid import UUID

from approvals.clients.events import Answer
from approvals.gate.snapshot import Identity, OrgSnapshot
from approvals.sessions.stores import Changes
from audit.entries import Entry
from policies.engine.verdicts import Hit

LENGTH = struct.Struct("!I")
#: What the gate may have been told in some other way than by its environment. They are sent first.
SETTINGS = ("SECRET_KEY", "HOOKGATE_URL")


def framed(message: object) -> bytes:
    data = pickle.dumps(message)
    return LENGTH.pack(len(data)) + data


class Opening(NamedTuple):
    """Starts a call, whose body follows it. The reply is `Opened`, and None ends the call."""

    client: str
    #: Cut down to the caller's team, exceptions and freezes.
    org: OrgSnapshot
    identity: Identity
    host: str
    workspace: str
    size: int
    id: UUID
    at: int
    started: int


class Opened(NamedTuple):
    keys: list[str]
    queue: str


class Attempt(NamedTuple):
    """Judge it against this state. The reply is `Concluded`."""

    stored: dict[str, bytes]
    away: bool


class Lookup(NamedTuple):
    """From the annex, in the middle of an attempt. The reply is that bulletin, or None."""

    key: str
    now: float


class Concluded(NamedTuple):
    """It is all here before the state is changed, so an annex may be lost at any moment."""

    changes: Changes
    entry: Entry
    client: str
    event: str
    answer: Answer
    hits: list[Hit]


class Declined(Exception):
    """The gate has to do this one itself. It can be the reply to anything, and ends the call."""
