"""What an erasure does to policy sets: a rule that named the person names their pseudonym."""

from typing import Any

from django.db.models import F, QuerySet

from audit.erasure.registry import covers
from audit.erasure.subjects import ERASED, Subject
from policies.models import Assignment, StoredSet, Version


def _drafts(subject: Subject, rows: QuerySet[Any]) -> None:
    """An editor that is open on the old text must not save it back."""
    rows.filter(subject.maybe_in("draft")).update(revision=F("revision") + 1)


def _notes(subject: Subject, rows: QuerySet[Any]) -> None:
    rows.filter(author=subject.address).exclude(note="").update(note=ERASED)


covers(StoredSet, "organization_id", person=_drafts)
covers(Version, "policy_set__organization_id", person=_notes)
covers(Assignment, "team__organization_id")
