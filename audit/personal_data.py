"""What an erasure does to the tables beside the trail."""

from typing import Any

from django.db.models import Q, QuerySet

from audit import models
from audit.erasure.registry import covers, exempt, made_from_it
from audit.erasure.subjects import ERASED, Subject


def _findings(subject: Subject, rows: QuerySet[Any]) -> None:
    about = Q(record_id=subject.record_id) if subject.record_id else Q(person_id=subject.person_id)
    rows.filter(about).update(title=ERASED, details={})


covers(models.Finding, "org_id", person=_findings, record=_findings, related=made_from_it)
covers(models.Verification, "org_id")
covers(models.Destination, "org_id")
exempt(models.Record, models.Payload, models.RecordCheckout, why="`erasure.records` rewrites them.")
exempt(models.RecordSecret, why="`erasure.records` removes the rows of what it erases.")
exempt(models.Erasure, why="It keeps an id and a keyed hash, to recognize records that come late.")
exempt(models.TrailSettings, why="A pattern that was changed would stop hiding what it hides.")
exempt(
    *(models.RecordAction, models.Chain, models.Checkpoint, models.Permit),
    *(models.RefusalCount, models.Cursor),
    why="They hold only ids, counts, hashes and fixed words.",
)
