"""Raises findings from stored records, each record once."""

import hashlib
from collections.abc import Callable, Iterable
from typing import Any
from uuid import UUID

import msgspec
from django.db.models import QuerySet

from audit import cursors
from audit.ingest.entries import column_text
from audit.models import Finding, Record

BATCH = 2000


def finding_for(
    record: Record, rule: str, severity: str, title: str, *, about: str, **details: Any
) -> Finding:
    """A finding is raised once for each session and thing that it is `about`."""
    scope = [rule, record.person_id, record.session or record.id, about]
    return Finding(
        org_id=record.org_id,
        key=hashlib.sha256(msgspec.json.encode(scope)).hexdigest(),
        at=record.at,
        rule=rule,
        severity=severity,
        title=column_text(title, 500),
        # Details can quote an agent, and PostgreSQL refuses a NUL in JSON too.
        details={
            name: column_text(value, 500) if isinstance(value, str) else value
            for name, value in details.items()
        },
        record_id=record.id,
        team_id=record.team_id,
        team=record.team,
        person_id=record.person_id,
        person=record.person,
        session=record.session,
    )


def raise_findings(findings: Iterable[Finding]) -> None:
    Finding.objects.bulk_create(findings, ignore_conflicts=True)


def analyze_batch(org_id: UUID, reader: str, analyze: Callable[[QuerySet[Record]], None]) -> bool:
    """Give the reader its next records. True if there may be more, and no other worker is on them.

    What it writes and the cursor commit together, so a killed worker loses and doubles nothing.
    """
    with cursors.claimed(org_id, reader) as cursor:
        if cursor is None:
            return False
        after = Record.objects.filter(org_id=org_id, seq__gt=cursor.seq).order_by("seq")
        if places := list(after.values_list("seq", flat=True)[:BATCH]):
            analyze(after.filter(seq__lte=places[-1]))
            cursor.seq = places[-1]
            cursor.save(update_fields=["seq"])
    return len(places) == BATCH
