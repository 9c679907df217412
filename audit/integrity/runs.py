"""Verifies a chain in the background, a step at a time: daily, and when someone asks."""

from datetime import timedelta
from uuid import UUID, uuid4

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from audit.ingest.entries import column_text
from audit.integrity.verification import Place, verify_some
from audit.models import Chain, Finding, Verification

RULE = "trail.broken"
EVERY = timedelta(days=1)
#: The batches of records in one step.
BATCHES = 20


def start(org_id: UUID, by: str = "", unless_within: timedelta = timedelta()) -> None:
    """Start a run, unless one is running. The sweep gives it to a worker."""
    now = timezone.now()
    fresh = {"started_at": now, "started_by": by, "running": True, "seq": 0}
    Verification.objects.get_or_create(org_id=org_id, defaults=fresh)
    idle = Verification.objects.filter(org_id=org_id, running=False)
    (idle.filter(started_at__lte=now - unless_within) if unless_within else idle).update(**fresh)


def due() -> list[UUID]:
    recent = Q(running=True) | Q(started_at__gt=timezone.now() - EVERY)
    others = Chain.objects.exclude(org_id__in=Verification.objects.filter(recent).values("org_id"))
    return list(others.values_list("org_id", flat=True))


def running() -> list[UUID]:
    return list(Verification.objects.filter(running=True).values_list("org_id", flat=True))


def step(org_id: UUID) -> bool:
    """Check the next records. True if there are more, and no other worker got ahead meanwhile."""
    run = Verification.objects.filter(org_id=org_id, running=True).first()
    if run is None:
        return False
    found = verify_some(org_id, Place(run.seq, run.hash, run.signed), BATCHES)
    unmoved = Verification.objects.filter(
        org_id=org_id, running=True, started_at=run.started_at, seq=run.seq
    )
    if isinstance(found, Place):
        return bool(unmoved.update(**found._asdict()))
    fault, through = column_text(found.fault, 400), found.expired + found.records
    # A chain stays broken, and only its first fault is found. So only an earlier one is news.
    is_news = fault and (not run.fault or through < run.whole_through)
    with transaction.atomic():
        stored = unmoved.update(
            running=False,
            finished_at=timezone.now(),
            fault=fault,
            records=found.records,
            whole_through=through,
        )
        if stored and is_news:
            _finding(org_id, fault).save()
    return False


def _finding(org_id: UUID, fault: str) -> Finding:
    return Finding(
        org_id=org_id,
        key=uuid4().hex,
        at=timezone.now(),
        rule=RULE,
        severity=Finding.Severity.CRITICAL,
        title=f"The audit trail is broken: {fault}",
        record_id=Finding.NO_RECORD,
    )
