"""Stores records as one hash chain per organization."""

import hashlib
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from functools import lru_cache
from operator import attrgetter
from typing import Any
from uuid import UUID

import msgspec
from django.db import transaction

from audit import postgres
from audit.erasure.entries import on_arrival
from audit.ingest.entries import Entry, column_text, one_line
from audit.ingest.traces import actions_in, checkout_in, is_erased
from audit.models import Chain, Payload, Record, RecordAction, RecordCheckout, RecordSecret

#: Each record notes the version that hashed it. Changing `COVERED` needs a new version.
CHAIN_VERSION = 1
COVERED = (
    *("id", "org_id", "kind", "event", "team_id", "team", "person_id", "person", "service"),
    *("client", "host", "session", "subagent", "workspace", "tool", "call_id", "input_hash"),
    *("verdict", "enforced", "answer", "rule", "policy_versions", "duration_us", "secrets"),
)
covered = attrgetter(*COVERED)
_canonical = msgspec.json.Encoder(order="sorted").encode

_RECORD_COLUMNS = (*COVERED, "seq", "at", "payload_digest", "chain_version", "hash")
_PAYLOAD_COLUMNS = ("record_id", "org_id", "seq", "summary", "paths", "hosts", "body")
_ACTION_COLUMNS = ("record_id", "org_id", "action", "target")
_CHECKOUT_COLUMNS = ("record_id", "org_id", "repo", "branch")
_SECRET_COLUMNS = ("record_id", "org_id", "fingerprint")
_IDS = [COVERED.index(name) for name in ("org_id", "team_id", "person_id")]
_JSON = [COVERED.index(name) for name in ("policy_versions", "secrets")]
_NAIVE_EPOCH = datetime(1970, 1, 1)  # noqa: DTZ001  (SQLite holds UTC with no zone)
_LONGEST = 2000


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
def append(org_id: UUID, entries: Sequence[Entry]) -> range:
    """Store the entries that are not stored yet, and return their places in the chain.

    Rows are plain values, as making and saving models would cost more than the decisions did.
    """
    chain, _ = Chain.objects.select_for_update().get_or_create(org_id=org_id)
    if chain.has_erasures:
        entries = on_arrival(org_id, entries)
    fresh = {entry.id.hex: entry for entry in entries}
    for stored in postgres.among(Record, fresh):
        del fresh[stored.hex]
    places, last = range(chain.seq + 1, chain.seq + 1 + len(fresh)), bytes(chain.hash)
    records, payloads, actions, checkouts, zone = [], [], [], [], postgres.utc_suffix()
    secrets = []
    for seq, (id, entry) in zip(places, fresh.items(), strict=True):
        texts, values = payload_of(entry), _storable(covered(entry))
        digested = digest(*texts)
        last = link(last, CHAIN_VERSION, seq, entry.at, digested.hex(), values)
        at = f"{_NAIVE_EPOCH + timedelta(0, 0, entry.at)}{zone}"
        row: list[Any] = [id, *values[1:], seq, at, digested, CHAIN_VERSION, last]
        for place in _IDS:
            row[place] = row[place] and _hex(row[place].int)
        for place in _JSON:
            row[place] = _canonical(row[place]).decode() if row[place] else "[]"
        records.append(row)
        payloads.append((id, _hex(entry.org_id.int), seq, *texts))
        for pair in actions_in(texts[-1]):
            actions.append((id, _hex(entry.org_id.int), *pair))
        if any(names := checkout_in(texts[-1])):
            checkouts.append((id, _hex(entry.org_id.int), *(_lines([name]) for name in names)))
        if entry.secrets and not is_erased(texts[-1]):
            for one in {note.fingerprint for note in entry.secrets}:
                secrets.append((id, _hex(entry.org_id.int), one))
    if secrets:
        postgres.insert(RecordSecret, _SECRET_COLUMNS, secrets)
    if checkouts:
        postgres.insert(RecordCheckout, _CHECKOUT_COLUMNS, checkouts)
    if actions:
        postgres.insert(RecordAction, _ACTION_COLUMNS, actions)
    if places:
        postgres.insert(Record, _RECORD_COLUMNS, records)
        postgres.insert(Payload, _PAYLOAD_COLUMNS, payloads)
        Chain.objects.filter(org_id=org_id).update(seq=places[-1], hash=last)
    return places


@lru_cache(maxsize=4096)
def _hex(id: int) -> str:
    return f"{id:032x}"


def _storable(values: Sequence[Any]) -> Sequence[Any]:
    together = _canonical(values)
    if len(together) <= _LONGEST and b"\\u0000" not in together:
        return values
    return [column_text(one, _LONGEST) if isinstance(one, str) else one for one in values]


def payload_of(entry: Entry) -> tuple[str, str, str, str]:
    # The body is stored as an export will hold it, so that its digest can be checked there.
    body = one_line(str(entry.payload, "utf-8"))
    return column_text(entry.summary, _LONGEST), _lines(entry.paths), _lines(entry.hosts), body


def _lines(names: Sequence[str]) -> str:
    if not names:
        return ""
    # Short enough, in any script, for an index key.
    return "\n".join([column_text(name.replace("\n", " "), 600) for name in names])
