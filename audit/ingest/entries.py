"""A record on its way to the trail, as the journal holds it."""

import time
import uuid
from datetime import UTC, datetime, timedelta

import msgspec
from uuid_utils import uuid7

_EPOCH = datetime.fromtimestamp(0, UTC)


class SecretNote(msgspec.Struct, frozen=True):
    """That a credential was seen, without its value."""

    kind: str
    fingerprint: str
    part: str


class Entry(msgspec.Struct, kw_only=True, omit_defaults=True):
    """Every text here is already redacted. See `audit.models.Record` for the fields."""

    id: uuid.UUID
    #: Microseconds since 1970.
    at: int
    org_id: uuid.UUID
    kind: str
    event: str
    team_id: uuid.UUID | None = None
    team: str = ""
    person_id: uuid.UUID | None = None
    person: str = ""
    service: str = ""
    client: str = ""
    host: str = ""
    session: str = ""
    subagent: str = ""
    workspace: str = ""
    tool: str = ""
    call_id: str = ""
    input_hash: str = ""
    verdict: str = ""
    enforced: bool = True
    answer: str = ""
    rule: str = ""
    policy_versions: tuple[str, ...] = ()
    duration_us: int = 0
    secrets: list[SecretNote] = []
    summary: str = ""
    paths: tuple[str, ...] = ()
    hosts: tuple[str, ...] = ()
    payload: msgspec.Raw = msgspec.Raw(b"{}")
    #: Not stored with the record. It gives the token its time of last use.
    token_id: uuid.UUID | None = None


def new_id() -> uuid.UUID:
    """A UUIDv7: it carries its time, so ids sort by it."""
    return uuid.UUID(int=uuid7().int)


def first_id_at(moment: datetime) -> uuid.UUID:
    """The least id that can be made at or after this millisecond."""
    return uuid.UUID(int=max(to_microseconds(moment) // 1000, 0) << 80)


def now_us() -> int:
    return time.time_ns() // 1000


def to_datetime(microseconds: int) -> datetime:
    return _EPOCH + timedelta(microseconds=microseconds)


def to_microseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(microseconds=1)


def column_text(text: str, limit: int) -> str:
    """Text that any database takes: PostgreSQL refuses NUL, and very long index keys."""
    text = text.replace("\0", "\u2400")
    return text if len(text) <= limit else text[: limit - 1] + "…"


def one_line(json: str) -> str:
    """JSON leaves three characters as they are at which many readers end a line."""
    if json.isascii():
        return json
    for char in "\x85\u2028\u2029":
        json = json.replace(char, f"\\u{ord(char):04x}")
    return json
