"""What approvals, exceptions, reports and freezes share: an error, an actor and note handling."""

from dataclasses import dataclass
from uuid import UUID

from django.core.exceptions import ValidationError

from audit.ingest.entries import column_text
from audit.redaction.organizations import redactor_of
from policies.tenants.models import Member

TEXT_LIMIT = 2000


class AlreadyDecided(Exception):
    """The request was already decided, or it has expired."""


@dataclass(frozen=True, slots=True)
class Person:
    """The person that an event is recorded under when their agent caused it."""

    user_id: UUID
    email: str


def clean_text(text: str, author: Member) -> str:
    """Check the length of what a person typed, and redact it for storing and showing to a model."""
    if len(text) > TEXT_LIMIT:
        raise ValidationError(f"Keep the text within {TEXT_LIMIT:,} characters.")
    return column_text(redactor_of(author.organization_id).derived(text.strip()), 2 * TEXT_LIMIT)
