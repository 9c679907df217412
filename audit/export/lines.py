"""A record with its payload as plain data: what is verified, exported and pushed."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any
from uuid import UUID

import msgspec
from django.db.models import QuerySet

from audit.ingest.traces import checkout_in, identity_in
from audit.integrity.chain import COVERED
from audit.integrity.signing import ErasureMarker, Statement
from audit.models import Record

FORMAT_VERSION = 1
BATCH = 500
LAST_PLACE = 2**63 - 1


class Line(msgspec.Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """One line of JSON Lines. See `audit.models.Record` for the fields."""

    format_version: int
    id: UUID
    org_id: UUID
    seq: int
    at: datetime
    kind: str
    event: str
    team_id: UUID | None
    team: str
    person_id: UUID | None
    person: str
    service: str
    client: str
    host: str
    session: str
    subagent: str
    workspace: str
    tool: str
    call_id: str
    input_hash: str
    verdict: str
    enforced: bool
    answer: str
    rule: str
    policy_versions: list[str]
    duration_us: int
    secrets: list[dict[str, str]]
    chain_version: int
    payload_digest: str
    hash: str
    #: These four are left out once the payload has expired.
    summary: str | None = None
    paths: list[str] | None = None
    hosts: list[str] | None = None
    payload: msgspec.Raw = msgspec.Raw()
    #: In a whole export: retention's markers on the first line, and checkpoints where they fall.
    checkpoints: list[Statement] = []
    #: Only on a record that an erasure has changed.
    erased: ErasureMarker | None = None

    @property
    def checkout(self) -> tuple[str, str]:
        """The repository and the branch."""
        return checkout_in(str(self.payload, "utf-8"))

    @property
    def identity(self) -> tuple[str, str]:
        """How the caller's identity was established, and by which key or trust rule."""
        found = identity_in(str(self.payload, "utf-8"))
        return found.get("method", ""), found.get("by", "")

    @property
    def content(self) -> dict[str, Any]:
        return msgspec.json.decode(self.payload, type=dict[str, Any]) if self.payload else {}


_OWN = (*COVERED, "seq", "at", "chain_version", "payload_digest", "hash")
_PAYLOAD = [f"payload__{name}" for name in ("summary", "paths", "hosts", "body")]


def lines_of(records: QuerySet[Record]) -> list[Line]:
    lines = []
    for *own, summary, paths, hosts, body, erased in records.values_list(
        *_OWN, *_PAYLOAD, "erased"
    ):
        own[-2:] = [_hex(value) for value in own[-2:]]
        line = Line(format_version=FORMAT_VERSION, **dict(zip(_OWN, own, strict=True)))
        if body is not None:
            line.summary, line.payload = summary, msgspec.Raw(body.encode())
            line.paths = paths.split("\n") if paths else []
            line.hosts = hosts.split("\n") if hosts else []
        if erased is not None:
            line.erased = _marker(erased)
        lines.append(line)
    return lines


def _marker(text: str) -> ErasureMarker:
    try:
        return msgspec.json.decode(text, type=ErasureMarker)
    except ValueError:  # it was tampered with, so it vouches for nothing
        return ErasureMarker(())


def _hex(value: bytes | memoryview | str) -> str:
    # SQLite lets whoever tampers put text in a binary column.
    return value.hex() if isinstance(value, bytes | memoryview) else repr(value)


def batches(org_id: UUID, until: int, after: int | None = None) -> Iterator[list[Line]]:
    """The stored records in chain order. Each batch is a short query, so none holds a lock."""
    records = remaining = Record.objects.filter(org_id=org_id, seq__lte=until).order_by("seq")
    if after is not None:
        remaining = records.filter(seq__gt=after)
    while (first := remaining.values_list("seq", flat=True).first()) is not None:
        stop = min(first + BATCH - 1, until)
        if lines := lines_of(records.filter(seq__range=(first, stop))):
            yield lines
        remaining = records.filter(seq__gt=stop)


def lines_after(org_id: UUID, seq: int, limit: int) -> list[Line]:
    """The records after `seq`. They commit in order under the chain's lock, so none is missed."""
    return lines_of(Record.objects.filter(org_id=org_id, seq__gt=seq).order_by("seq")[:limit])
