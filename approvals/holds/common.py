"""What the steps of approvals, exceptions, reports and freezes have in common."""

from dataclasses import dataclass
from uuid import UUID

from django.core.exceptions import ValidationError

from audit.ingest.entries import column_text
from audit.redaction.organizations import redactor_of
from policies.tenants.models import Member, Team

TEXT_LIMIT = 2000


class AlreadyDecided(Exception):
    """Someone or something got there first."""


@dataclass(frozen=True, slots=True)
class Person:
    """Who a step is recorded under, when it is their agent that takes it."""

    user_id: UUID
    email: str


def team_of(team_id: UUID | None, member: Member) -> Team | None:
    """The team that a record names, if the member's organization still has it."""
    return member.organization.teams.filter(pk=team_id).first() if team_id else None


def clean_text(text: str, author: Member) -> str:
    """A person's note, fit to be stored and shown to a model."""
    if len(text) > TEXT_LIMIT:
        raise ValidationError(f"Keep the text within {TEXT_LIMIT:,} characters.")
    return column_text(redactor_of(author.organization_id).derived(text.strip()), 2 * TEXT_LIMIT)
