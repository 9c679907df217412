"""Rewrites stored records for an erasure, and signs what is left of each.

A record keeps its hash, so the chain and every checkpoint stay as they were.
"""

from functools import reduce
from operator import or_
from uuid import UUID

import msgspec
from django.db.models import Func, Q, TextField, Value
from django.db.models.functions import Coalesce

from audit.erasure.entries import erased
from audit.erasure.subjects import Subject
from audit.export.lines import Line, lines_of
from audit.ingest.entries import Entry, to_microseconds
from audit.ingest.traces import checkout_in, is_erased
from audit.integrity import chain, checkpoints
from audit.integrity.signing import ErasureMarker, sign_erasure
from audit.integrity.triggers import ERASABLE
from audit.integrity.verification import Fault, Walk, hash_of
from audit.models import Checkpoint, Payload, Permit, Record, RecordCheckout, RecordSecret

#: One step looks through at most this many records, and rewrites at most that many.
SPAN, BATCH = 5000, 300
_TEXTS = (
    *("person", "service", "host", "session", "subagent", "workspace", "tool", "call_id"),
    *(f"payload__{name}" for name in ("summary", "paths", "hosts", "body")),
)


def erase_some(subject: Subject, after: int, through: int) -> tuple[int, int]:
    """Take one step, in the caller's transaction. Returns the place reached and a count."""
    records = Record.objects.filter(org_id=subject.org_id, seq__lte=through).order_by("seq")
    first = records.filter(seq__gt=after).values_list("seq", flat=True).first()
    if first is None:
        return through, 0
    reached = min(first + SPAN - 1, through)
    parts = [Coalesce(name, Value(""), output_field=TextField()) for name in _TEXTS]
    # `Concat` nests its parts, too deeply for SQLite's parser.
    texts = Func(*parts, template="(%(expressions)s)", arg_joiner=" || ", output_field=TextField())
    span = records.filter(seq__range=(first, reached))
    span = span.alias(texts=texts)
    lines = lines_of(span.filter(_bearing_on(subject))[:BATCH])
    if len(lines) == BATCH:
        reached = lines[-1].seq
    before = _hashes_before(subject.org_id, lines)
    Permit.objects.bulk_create(Permit(line.id) for line in lines)
    keys = checkpoints.trusted_keys()
    count = sum(_rewrite(line, subject, before.get(line.seq - 1, b""), keys) for line in lines)
    Permit.objects.filter(pk__in=[line.id for line in lines]).delete()
    return reached, count


def _bearing_on(subject: Subject) -> Q:
    if subject.person_id:
        return Q(person_id=subject.person_id) | subject.maybe_in("texts")
    quoting = reduce(or_, (Q(payload__body__contains=id) for id in subject.related))
    return Q(id=subject.record_id) | Q(kind=Record.Kind.CHANGE) & quoting


def _hashes_before(org_id: UUID, lines: list[Line]) -> dict[int, bytes]:
    rows = Record.objects.filter(org_id=org_id, seq__in=[line.seq - 1 for line in lines])
    hashes = {seq: bytes(hash) for seq, hash in rows.values_list("seq", "hash")}
    if expired := checkpoints.marker(org_id, Checkpoint.Kind.RECORDS):
        hashes[expired.seq] = bytes.fromhex(expired.hash)
    return hashes


def _rewrite(line: Line, subject: Subject, previous: bytes, keys: set[str]) -> bool:
    old = Entry(
        **{name: getattr(line, name) for name in chain.COVERED},
        at=to_microseconds(line.at),
        summary=line.summary or "",
        paths=tuple(line.paths or ()),
        hosts=tuple(line.hosts or ()),
        payload=line.payload or msgspec.Raw(b"{}"),
    )
    if (new := erased(old, subject)) == old:
        return False
    texts = chain.payload_of(new)
    # The old digest would let someone test a guess at the text.
    digest = chain.digest(*texts)
    columns = {name: getattr(new, name) for name in ERASABLE if name in chain.COVERED}
    left = msgspec.structs.replace(line, **columns, payload_digest=digest.hex())
    by = (*(line.erased.by if line.erased else ()), subject.id)
    if _is_whole(line, previous, keys):
        marker = sign_erasure(by, line.hash, hash_of(left, previous))
    else:  # a signature would make good what someone tampered with
        marker = ErasureMarker(by)
    Record.objects.filter(id=line.id).update(
        **columns, payload_digest=digest, erased=msgspec.json.encode(marker).decode()
    )
    named = dict(zip(("summary", "paths", "hosts", "body"), texts, strict=True))
    Payload.objects.filter(record_id=line.id).update(**named)
    if line.secrets and is_erased(texts[-1]):
        RecordSecret.objects.filter(record_id=line.id).delete()
    if any(was := line.checkout) and (now := checkout_in(texts[-1])) != was:
        indexed = RecordCheckout.objects.filter(record_id=line.id)
        if any(now):
            indexed.update(repo=now[0], branch=now[1])
        else:
            indexed.delete()
    return True


def _is_whole(line: Line, previous: bytes, keys: set[str]) -> bool:
    walk = Walk(keys)
    # A payload that is missing stays missing, so verification can still judge that.
    walk.seq, walk.hash, walk.bare = line.seq - 1, previous, line.seq
    try:
        walk.step(line)
    except Fault:
        return False
    return True
