"""Exporting and configuring an organization's trail."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import re2
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from audit.changes import record_change
from audit.export.formats import WholeTrail
from audit.ingest.refusals import refusals_since
from audit.integrity import checkpoints, runs
from audit.integrity.signing import Statement, public_key
from audit.models import Checkpoint, TrailSettings, Verification
from audit.redaction.personal import PERSONAL
from audit.redaction.secrets import own_patterns
from policies.tenants.access import require
from policies.tenants.models import Member, Organization, Role

RETENTION = ("record_days", "payload_days", "legal_hold")
MOST_DAYS, MOST_PATTERNS, PATTERN_LENGTH = 36_500, 50, 500
#: A pattern that finds a secret in these would take the meaning out of every record.
_ORDINARY = b"git status && ls -la src/app.py | head -20"


def export_whole(organization: Organization, format: str, *, actor: Member | None) -> WholeTrail:
    require(actor, Role.AUDITOR)
    record_change(organization.id, actor, "trail.exported", "whole trail", after={"format": format})
    return WholeTrail(organization.id)


def start_verifying(*, actor: Member) -> None:
    require(actor, Role.AUDITOR)
    runs.start(actor.organization_id, actor.email)


def verification_for(member: Member) -> Verification:
    require(member, Role.AUDITOR)
    found = Verification.objects.filter(org_id=member.organization_id).first()
    return found or Verification(org_id=member.organization_id, running=False)


def settings_of(organization: Organization) -> TrailSettings:
    found = TrailSettings.objects.filter(org_id=organization.id).first()
    return found or TrailSettings(org_id=organization.id)


def secret_patterns_of(organization: Organization | None) -> tuple[str, ...]:
    return tuple(settings_of(organization).secret_patterns) if organization else ()


@transaction.atomic
def set_trail(
    organization: Organization, changes: dict[str, Any], *, actor: Member | None
) -> TrailSettings:
    require(actor, Role.OWNER if changes.keys() & set(RETENTION) else Role.ADMIN)
    organization.announce_change()
    chosen, _ = TrailSettings.objects.select_for_update().get_or_create(org_id=organization.id)
    if "redact_personal" in changes:  # in one order, so that the same kinds are no change
        changes = changes | {
            "redact_personal": [k for k in PERSONAL if k in changes["redact_personal"]]
        }
    after = {name: new for name, new in changes.items() if new != getattr(chosen, name)}
    before = {name: getattr(chosen, name) for name in after}
    for name, new in after.items():
        setattr(chosen, name, new)
    if chosen.record_days and (chosen.payload_days or 0) > chosen.record_days:
        raise ValidationError({"payload_days": "Payloads cannot outlive their records."})
    if problems := _pattern_problems(chosen.secret_patterns):
        raise ValidationError({"secret_patterns": problems})
    if after:
        chosen.save()
        if "secret_patterns" in after:  # a pattern can spell out the very secret that it hides
            for side in (before, after):
                side["secret_patterns"] = f"{len(side['secret_patterns'])} in all"
        record_change(
            organization.id, actor, "trail.updated", "settings", before=before, after=after
        )
    return chosen


def _pattern_problems(patterns: list[str]) -> list[str]:
    if len(patterns) > MOST_PATTERNS or any(len(one) > PATTERN_LENGTH for one in patterns):
        return [f"Give at most {MOST_PATTERNS} patterns of {PATTERN_LENGTH} characters each."]
    problems = []
    for number, pattern in enumerate(patterns, 1):
        try:
            (compiled,) = own_patterns((pattern,))
        except re2.error as error:
            why = error.args[0].decode(errors="replace")
            problems.append(f"Pattern {number} is not valid RE2: {why}.")
        else:
            if compiled.search(_ORDINARY) or compiled.search(b""):
                problems.append(f"Pattern {number} matches ordinary text. Make it narrower.")
            elif "\\A" in pattern or "\\z" in pattern:
                problems.append(f"Pattern {number} needs ^ and $ in place of \\A and \\z.")
    return problems


@dataclass
class Status:
    public_key: str
    checkpoint: Statement | None
    #: Why the chain's end could not be signed. Only `verify` reads every record.
    fault: str
    expired_through: int
    #: Requests refused in the last day without a record each, by reason.
    refused: dict[str, int]
    #: How many anonymous requests, which belong to no organization, were refused in that day.
    refused_anonymous: int


def status_for(member: Member) -> Status:
    require(member, Role.AUDITOR)
    org_id = member.organization_id
    try:
        end, fault = checkpoints.advance(org_id), ""
    except checkpoints.Broken as error:
        end, fault = None, str(error)
    expired = checkpoints.marker(org_id, Checkpoint.Kind.RECORDS)
    since = timezone.now() - timedelta(days=1)
    ours, anonymous = refusals_since(org_id, since), sum(refusals_since(None, since).values())
    return Status(public_key(), end, fault, expired.seq if expired else 0, ours, anonymous)
