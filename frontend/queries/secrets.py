"""Looking up a secret, as the page and the API do it. The value goes no further than memory."""

import re
from dataclasses import dataclass
from uuid import UUID

from django.core.exceptions import PermissionDenied, ValidationError
from django.views.decorators.debug import sensitive_variables

from audit.changes import record_change
from audit.lookup import Lookup, Sighting
from audit.models import RecordSecret
from audit.redaction.organizations import redactor_of
from audit.redaction.pasted import LONGEST, spellings, values_in
from audit.redaction.redactor import fingerprint
from audit.redaction.secrets import find_shapes
from frontend.queries.gaps import gaps_in_lookup
from policies.tenants.access import decisions_for
from policies.tenants.models import Member, Role

_FINGERPRINTS = re.compile(r"[0-9a-f]{32}(?:[\s,]+[0-9a-f]{32}){0,49}")
_MASK = re.compile(r"\[?masked:[\w-]+:([0-9a-f]{6})[0-9a-f]{4}\]?")


@dataclass
class Answer:
    sightings: list[Sighting]
    #: Those under which the sightings note the secret.
    fingerprints: list[str]
    next: UUID | None
    notices: list[str]


def may_look_up(member: Member) -> bool:
    return member.holds(Role.AUDITOR) or bool(member.teams_as(Role.AUDITOR))


def require_reader(member: Member) -> None:
    if not may_look_up(member):
        raise PermissionDenied("This needs the auditor or the reviewer role.")


@sensitive_variables()
def look_up(member: Member, secret: str, given: str, after: UUID | None = None) -> Answer:
    """Find a secret or the `given` fingerprints, and record that. No error repeats either."""
    require_reader(member)
    org_id, secret, given = member.organization_id, secret.strip(), given.strip()
    if bool(secret) == bool(given):
        raise ValidationError("Give either a secret or a fingerprint.")
    if len(secret) > LONGEST:
        raise ValidationError({"secret": f"Give at most {LONGEST:,} characters."})
    if given or _MASK.fullmatch(secret):
        lookup = Lookup(org_id, decisions_for(member), _named(org_id, given or secret))
    else:
        lookup = _by_value(member, secret)
    sightings, following = lookup.page(after)
    matched = sorted({note["fingerprint"] for one in sightings for note in one.notes})
    # What was given as a fingerprint and is none may be a secret, so it is not kept either.
    subject = matched or [fingerprint(str(org_id), (secret or given).encode(errors="replace"))]
    facts = {"by": "value" if secret else "fingerprint", "records": len(sightings)}
    record_change(
        org_id, member, "secret.looked_up", " ".join(subject), after=facts | {"found": matched}
    )
    return Answer(sightings, matched, following, gaps_in_lookup(member))


@sensitive_variables()
def secret_in(member: Member, text: str) -> str:
    """The fingerprint of a secret in what was typed into a search, which cannot find it."""
    if not (text := text.strip()[:LONGEST]):
        return ""
    org_id, data = member.organization_id, text.encode(errors="replace")
    if found := next(find_shapes(data), None):
        return fingerprint(str(org_id), data[found.start : found.end])
    # Words and host names are searched for as text, even if they were once a password.
    if len(text) < 12 or not any(map(str.isdigit, text)) or " " in text or "." in text:
        return ""
    whole = fingerprint(str(org_id), data)
    held = RecordSecret.objects.filter(org_id=org_id, fingerprint=whole).values("record_id")
    return whole if decisions_for(member).filter(id__in=held[:100]).exists() else ""


def _by_value(member: Member, secret: str) -> Lookup:
    org_id = member.organization_id
    values = values_in(secret, redactor_of(org_id))
    forms = {fingerprint(str(org_id), form) for value in values for form in spellings(value)}
    return Lookup(org_id, decisions_for(member), forms, values)


def _named(org_id: UUID, text: str) -> set[str]:
    """A mask that the model was given holds the start of a fingerprint."""
    text = text.strip("\"'`").lower()
    if mask := _MASK.fullmatch(text):
        ends = mask[1].ljust(32, "0"), mask[1].ljust(32, "f")
        index = RecordSecret.objects.filter(org_id=org_id, fingerprint__range=ends)
        return set(index.values_list("fingerprint", flat=True).distinct())
    if not _FINGERPRINTS.fullmatch(text):
        raise ValidationError({"fingerprint": "A fingerprint is 32 hexadecimal digits."})
    return set(text.replace(",", " ").split())
