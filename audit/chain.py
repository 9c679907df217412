"""Stores records as one hash chain per organization."""

import hashlib
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any
from uuid import UUID

import msgspec
from django.db import transaction

from audit import postgres
from audit.entries import Entry, column_text, one_line, to_datetime
from audit.models import Chain, Payload, Record

#: Each record notes the version that hashed it. Changing `COVERED` needs a new version.
CHAIN_VERSION = 1
COVERED = (
    *("id", "org_id", "kind", "event", "team_id", "team", "person_id", "person", "service"),
    *("client", "host", "session", "subagent", "workspace", "tool", "call_id", "input_hash"),
    *("verdict", "enforced", "answer", "rule", "policy_versions", "duration_us", "secrets"),
)
covered = attrgetter(*COVERED)
_canonical = msgspec.json.Encoder(order="sorted").encode


def digest(summary: str, paths: str, hosts: str, body: str) -> bytes:
    return hashlib.sha256(_canonical([summary, paths, hosts, body])).digest()


def link(
    previous: bytes, version: int, seq: int, at: int, payload_digest: str, values: Iterable[Any]
) -> bytes:
    """A record's hash, from its time in microseconds and the values of `COVERED`."""
    return hashlib.sha256(
        previous + _canonical([version, seq, at, payload_digest, *values])
    ).digest()


@transaction.atomic
def append(org_id: UUID, entries: Sequence[Entry]) -> list[Record]:
    """Store the entries that are not stored yet, and return their records."""
    chain, _ = Chain.objects.select_for_update().get_or_create(org_id=org_id)
    fresh = {entry.id: entry for entry in entries}
    for stored in Record.objects.filter(id__in=fresh).values_list("id", flat=True):
        del fresh[stored]
    records, payloads = [], []
    for entry in fresh.values():
        chain.seq += 1
        payload = _payload(entry, chain.seq)
        digested = digest(payload.summary, payload.paths, payload.hosts, payload.body)
        values = [_storable(value) for value in covered(entry)]
        chain.hash = link(
            bytes(chain.hash), CHAIN_VERSION, chain.seq, entry.at, digested.hex(), values
        )
        payloads.append(payload)
        records.append(
            Record(
                **dict(zip(COVERED, values, strict=True)),
                at=to_datetime(entry.at),
                seq=chain.seq,
                payload_digest=digested,
                chain_version=CHAIN_VERSION,
                hash=chain.hash,
            )
        )
    if records:
        postgres.insert(Record, records)
        postgres.insert(Payload, payloads)
        chain.save()
    return records


def _storable(value: Any) -> Any:
    if isinstance(value, str):
        return column_text(value, 2000)
    return msgspec.to_builtins(list(value)) if isinstance(value, list | tuple) else value


def _payload(entry: Entry, seq: int) -> Payload:
    return Payload(
        record_id=entry.id,
        org_id=entry.org_id,
        seq=seq,
        summary=_storable(entry.summary),
        paths=_lines(entry.paths),
        hosts=_lines(entry.hosts),
        # Stored as an export will hold it, so that its digest can be checked there.
        body=one_line(bytes(entry.payload).decode()),
    )


def _lines(names: Iterable[str]) -> str:
    # Short enough, in any script, for an index key.
    return "\n".join(column_text(name.replace("\n", " "), 600) for name in names)
