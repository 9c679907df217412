"""The redactor for text that reaches us other than through the gate."""

from uuid import UUID

from audit.models import TrailSettings
from audit.redaction.redactor import Redactor


def redactor_of(org_id: UUID) -> Redactor:
    """A redactor that also applies the organization's own patterns and personal kinds."""
    chosen = TrailSettings.objects.filter(org_id=org_id).first()
    if chosen is None:
        return Redactor(str(org_id))
    return Redactor(str(org_id), tuple(chosen.secret_patterns), tuple(chosen.redact_personal))
