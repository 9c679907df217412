"""Removes an organization's oldest payloads and records, and leaves a signed marker."""

from datetime import datetime, timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import Count, Max

from audit.changes import record_change
from audit.export.lines import BATCH, lines_after
from audit.integrity import checkpoints
from audit.integrity.signing import sign
from audit.integrity.verification import Walk, markers_of
from audit.models import (
    Chain,
    Checkpoint,
    Finding,
    Payload,
    Record,
    RecordAction,
    RecordCheckout,
    RecordSecret,
    TrailSettings,
)

Kind = Checkpoint.Kind
#: The most batches removed in one transaction.
BATCHES = 40


def expire(org_id: UUID, now: datetime) -> bool:
    """Remove one run of expired records or payloads. Returns True if there may be more.

    Raises `Fault` rather than remove records that were tampered with, and the evidence with them.
    """
    today = _midnight(now)
    return _expire_some(org_id, Kind.RECORDS, today) or _expire_some(org_id, Kind.PAYLOADS, today)


def newly_due(stored: TrailSettings, wanted: TrailSettings, now: datetime) -> tuple[int, int]:
    """How many records, and how many others' payloads, a change of settings would remove now."""

    def count(kind: Kind, after: int) -> tuple[int, int]:
        days, before = _days(wanted, kind), _days(stored, kind)
        if days is None or (before is not None and before <= days):
            return 0, after
        cutoff = _midnight(now) - timedelta(days=days)
        due = Record.objects.filter(org_id=stored.org_id, seq__gt=after, at__lt=cutoff)
        if kind == Kind.PAYLOADS:
            due = due.filter(kind=Record.Kind.HOOK)
        found = due.aggregate(count=Count("*"), last=Max("seq"))
        return found["count"], found["last"] or after

    records, last = count(Kind.RECORDS, 0)
    gone = checkpoints.marker(stored.org_id, Kind.PAYLOADS)
    return records, count(Kind.PAYLOADS, max(last, gone.seq if gone else 0))[0]


def remove_all(org_id: UUID) -> None:
    """Remove the whole trail of an organization that is going. Only a signed marker stays."""
    end = Chain.objects.select_for_update().filter(org_id=org_id).first()
    if end:
        checkpoints.store(sign(org_id, Kind.RECORDS, end.seq + 1, bytes(end.hash)))
        _delete(org_id, Kind.RECORDS, 0, end.seq + 1)
        transaction.on_commit(lambda: checkpoints.forget(org_id))


def _midnight(now: datetime) -> datetime:
    return now.replace(hour=0, minute=0, second=0, microsecond=0)


def _expire_some(org_id: UUID, kind: Kind, today: datetime) -> bool:
    days = _days(TrailSettings.objects.filter(org_id=org_id).first(), kind)
    if days is None:
        return False
    markers = markers_of(org_id)
    walk = Walk(checkpoints.trusted_keys())
    walk.start(org_id, markers)
    for marker in markers:
        if marker.kind == kind and marker.seq > walk.seq:
            walk.seq, walk.hash = marker.seq, bytes.fromhex(marker.hash)
    start = walk.seq
    _walk_until(walk, org_id, today - timedelta(days=days))
    if walk.seq == start:
        return False
    checkpoints.advance(org_id)
    with transaction.atomic():
        # The settings are read again under the lock, so a legal hold placed meanwhile wins.
        chosen = TrailSettings.objects.select_for_update().get(org_id=org_id)
        if _days(chosen, kind) != days or markers_of(org_id) != markers:
            return False
        checkpoints.store(sign(org_id, kind, walk.seq, walk.hash))
        _delete(org_id, kind, start, walk.seq)
        what = "records" if kind == Kind.RECORDS else "payloads"
        subject = f"{what} {start + 1} to {walk.seq}"
        record_change(org_id, None, "trail.expired", subject, after={"days": days}, by="retention")
    return True


def _days(chosen: TrailSettings | None, kind: Kind) -> int | None:
    if chosen is None or chosen.legal_hold:
        return None
    return chosen.record_days if kind == Kind.RECORDS else chosen.payload_days


def _walk_until(walk: Walk, org_id: UUID, cutoff: datetime) -> None:
    """Verify records up to the first one after `cutoff`. Only an unbroken run can be removed."""
    for size in (1, *[BATCH] * BATCHES):  # most days, the first record is too young
        for line in lines_after(org_id, walk.seq, size):
            if line.at >= cutoff:
                return
            walk.step(line)


def _delete(org_id: UUID, kind: Kind, after: int, through: int) -> None:
    records = Record.objects.filter(org_id=org_id, seq__gt=after, seq__lte=through)
    if kind == Kind.PAYLOADS:
        records = records.filter(kind=Record.Kind.HOOK)  # changes keep their payloads
    ids = list(records.values_list("id", flat=True))
    for start in range(0, len(ids), BATCH):
        some = ids[start : start + BATCH]
        Payload.objects.filter(record_id__in=some).delete()
        RecordCheckout.objects.filter(record_id__in=some).delete()
        findings = Finding.objects.filter(org_id=org_id, record_id__in=some)
        if kind == Kind.RECORDS:
            RecordAction.objects.filter(record_id__in=some).delete()
            RecordSecret.objects.filter(record_id__in=some).delete()
            Record.objects.filter(id__in=some).delete()
            findings.delete()
        else:
            findings.update(details={})  # they can quote the payload
    if kind == Kind.RECORDS:
        Checkpoint.objects.filter(org_id=org_id, seq__lt=through).delete()
