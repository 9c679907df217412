"""Stores records as one hash chain per organization, and checks it."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

import msgspec
from django.db import transaction

from audit.entries import Entry, to_datetime, to_microseconds
from audit.models import Chain, Payload, Record

#: Each record notes the version that hashed it. Changing `_COVERED` needs a new version.
CHAIN_VERSION = 1
_COVERED = (
    *("id", "org_id", "kind", "event", "team_id", "team", "person_id", "person", "service"),
    *("client", "host", "session", "subagent", "workspace", "tool", "call_id", "verdict"),
    *("enforced", "answer", "rule", "policy_versions", "duration_us", "secrets"),
)
_canonical = msgspec.json.Encoder(order="sorted").encode


def digest(summary: str, body: str) -> bytes:
    return hashlib.sha256(_canonical([summary, body])).digest()


def link(previous: bytes, record: Record) -> bytes:
    covered = [
        record.chain_version,
        record.seq,
        to_microseconds(record.at),
        bytes(record.payload_digest).hex(),
        *(getattr(record, name) for name in _COVERED),
    ]
    return hashlib.sha256(previous + _canonical(covered)).digest()


@transaction.atomic
def append(org_id: UUID, entries: Sequence[Entry]) -> list[Record]:
    """Store the entries that are not stored yet, and return their records."""
    chain, _ = Chain.objects.select_for_update().get_or_create(org_id=org_id)
    fresh = {entry.id: entry for entry in entries}
    for stored in Record.objects.filter(org_id=org_id, id__in=fresh).values_list("id", flat=True):
        del fresh[stored]
    records, payloads = [], []
    for entry in fresh.values():
        body = bytes(entry.payload).decode()
        chain.seq += 1
        record = Record(
            **{name: getattr(entry, name) for name in _COVERED},
            at=to_datetime(entry.at),
            seq=chain.seq,
            payload_digest=digest(entry.summary, body),
            chain_version=CHAIN_VERSION,
        )
        record.secrets = msgspec.to_builtins(entry.secrets)
        record.hash = chain.hash = link(bytes(chain.hash), record)
        records.append(record)
        payloads.append(
            Payload(record_id=entry.id, org_id=org_id, summary=entry.summary, body=body)
        )
    if records:
        Record.objects.bulk_create(records)
        Payload.objects.bulk_create(payloads)
        chain.save()
    return records


@dataclass(frozen=True)
class Checked:
    """How many records were found whole, and what is wrong with the next, if anything."""

    records: int
    fault: str = ""


def verify(org_id: UUID) -> Checked:
    end = Chain.objects.filter(org_id=org_id).first() or Chain(org_id=org_id)
    records = Record.objects.filter(org_id=org_id, seq__lte=end.seq).select_related("payload")
    previous, count = b"", 0
    for record in records.order_by("seq").iterator(chunk_size=500):
        name = f"record {record.seq} ({record.id})"
        if record.seq != count + 1:
            return Checked(count, f"record {count + 1} was removed: the next is {name}")
        if link(previous, record) != bytes(record.hash):
            return Checked(count, f"{name} was changed or moved")
        if not hasattr(record, "payload"):
            return Checked(count, f"the payload of {name} was removed")
        if digest(record.payload.summary, record.payload.body) != bytes(record.payload_digest):
            return Checked(count, f"the payload of {name} was changed")
        previous, count = bytes(record.hash), count + 1
    if (count, previous) != (end.seq, bytes(end.hash)):
        return Checked(count, f"the chain should end at record {end.seq}, but ends at {count}")
    return Checked(count)
