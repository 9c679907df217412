"""What approvals, exceptions, reports and freezes share."""

from dataclasses import dataclass
from uuid import UUID

from django.core.exceptions import ValidationError

from approvals.clients.events import PRE_TOOL
from audit.ingest.entries import column_text
from audit.models import Record
from audit.redaction.organizations import redactor_of
from policies.engine.verdicts import Outcome
from policies.sets.yaml_edits import with_line_feeds
from policies.tenants.models import Member, User

TEXT_LIMIT = 2000


class AlreadyDecided(Exception):
    """The request was already decided, or it has expired."""


@dataclass(frozen=True, slots=True)
class Person:
    """The person that an event is recorded under when their agent caused it."""

    user_id: UUID
    email: str


def require_still_here(requester: User, actor: Member) -> None:
    """Removal closes a person's requests, but a gate can open one in the same moment."""
    members = Member.with_services.filter(organization=actor.organization)
    if not members.filter(user=requester, user__is_active=True).exists():
        raise AlreadyDecided(
            f"{requester} has left {actor.organization}, so this can only be refused."
        )


def was_stopped(record: Record) -> bool:
    """Whether a rule stopped the call, or would have but for a dry run."""
    by_rule = record.event == PRE_TOOL and not record.rule.startswith("gate.")
    return by_rule and Outcome(record.verdict).stops


def clean_text(text: str, author: Member) -> str:
    """Check the length of what a person typed, and redact it for storing and showing to a model."""
    text = with_line_feeds(text)
    if len(text) > TEXT_LIMIT:
        raise ValidationError(f"Keep the text within {TEXT_LIMIT:,} characters.")
    return column_text(redactor_of(author.organization_id).derived(text.strip()), 2 * TEXT_LIMIT)
