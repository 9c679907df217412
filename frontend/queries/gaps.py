"""Says where a search cannot see, so that finding nothing is not taken for "it never happened"."""

from datetime import UTC, datetime
from typing import Any

from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Model
from django.utils import timezone
from django.utils.text import get_text_list

from audit.ingest.entries import first_id_at
from audit.integrity import checkpoints
from audit.models import Checkpoint, Erasure, Record, RecordAction, RecordCheckout
from audit.redaction.secrets import find_shapes
from policies.tenants.access import teams_for
from policies.tenants.models import Member, Role

#: The filters that read a payload, and what each looks for.
_IN_PAYLOADS = {
    "q": "text",
    "path": "path",
    "host": "host reached",
    "repo": "repository",
    "branch": "branch",
}
#: The migration that began each index, the filters that read it, and its table.
_INDEXES: tuple[tuple[str, tuple[str, str], type[Model]], ...] = (
    ("0004_record_actions", ("action", "target"), RecordAction),
    ("0005_record_checkouts", ("repo", "branch"), RecordCheckout),
)
_ALWAYS = datetime.fromtimestamp(0, UTC)


def gaps_in(member: Member, chosen: dict[str, Any], *, of_calls: bool = False) -> list[str]:
    """A sentence for each reason why matches may be missing. Only calls lose their text."""
    gaps = [_expired_records(member, chosen)]
    if any(find_shapes(chosen.get("q", "").encode(errors="replace"))):
        gaps.append("Secrets are not stored, so no search finds one. A reviewer can look it up.")
    if of_calls:
        if needs := [what for name, what in _IN_PAYLOADS.items() if name in chosen]:
            by = get_text_list(list(needs), "or")
            gaps += [_expired_text(member, chosen, by), _never_stored(member, chosen, by)]
        gaps += [_not_indexed(member, chosen, *index) for index in _INDEXES]
    return list(filter(None, gaps))


def gaps_in_lookup(member: Member) -> list[str]:
    """Fingerprints are on the records, so they are found where text is not."""
    gaps = [_expired_records(member, {})]
    if Erasure.objects.filter(org_id=member.organization_id).exists():
        gaps.append("There has been an erasure, and the records that it erased are not found.")
    if not member.holds(Role.AUDITOR):
        gaps.append("Only your own records and those of your role's teams were searched.")
    return list(filter(None, gaps))


def _expired_records(member: Member, chosen: dict[str, Any]) -> str:
    marker = checkpoints.marker(member.organization_id, Checkpoint.Kind.RECORDS)
    if marker and (start := _start_after(member, marker.seq)) > chosen.get("since", _ALWAYS):
        return f"Retention has removed the records from before {_shown(start)}."
    return ""


def _expired_text(member: Member, chosen: dict[str, Any], by: str) -> str:
    marker = checkpoints.marker(member.organization_id, Checkpoint.Kind.PAYLOADS)
    records = Record.objects.filter(org_id=member.organization_id)
    last = marker and records.filter(seq=marker.seq).first()
    if last and last.at >= chosen.get("since", _ALWAYS):
        return (
            f"Retention has removed the text of the records up to {_shown(last.at)},"
            f" so those cannot be found by {by}."
        )
    return ""


def _never_stored(member: Member, chosen: dict[str, Any], by: str) -> str:
    teams = teams_for(member)
    if not member.holds(Role.AUDITOR):
        teams = teams.filter(id__in=[member.team_id, *member.teams_as(Role.AUDITOR)])
    if "team" in chosen:
        teams = teams.filter(slug=chosen["team"])
    switched_off = Record.objects.filter(
        org_id=member.organization_id,
        event="team.updated",
        kind=Record.Kind.CHANGE,
        at__gte=chosen.get("since", _ALWAYS),
        payload__body__contains='"metadata_only":false',
    )
    ids = [
        change.team_id
        for change in switched_off.select_related("payload")
        if change.content["before"].get("metadata_only")
    ]
    if slugs := [team.slug for team in teams if team.metadata_only or team.id in ids]:
        return (
            f"Calls made while a team stored metadata only may not be found by {by}."
            f" That concerns: {', '.join(slugs)}."
        )
    return ""


def _not_indexed(
    member: Member,
    chosen: dict[str, Any],
    migration: str,
    filters: tuple[str, str],
    index: type[Model],
) -> str:
    if not (asked := [name for name in filters if name in chosen]):
        return ""
    applied = MigrationRecorder.Migration.objects.filter(app="audit", name=migration)
    upgraded = applied.values_list("applied", flat=True).first() or _ALWAYS
    if chosen.get("since", _ALWAYS) >= upgraded:
        return ""
    org_id, first = member.organization_id, first_id_at(upgraded)
    older = Record.objects.filter(org_id=org_id, kind=Record.Kind.HOOK, id__lt=first)
    indexed = index._default_manager.filter(org_id=org_id, record_id__lt=first)
    if older.exists() and not indexed.exists():
        by = get_text_list(list(asked), "or")
        return f"Records from before the upgrade of {_shown(upgraded)} cannot be found by {by}."
    return ""


def _start_after(member: Member, seq: int) -> datetime:
    kept = Record.objects.filter(org_id=member.organization_id, seq__gt=seq).order_by("seq")
    return kept.values_list("at", flat=True).first() or timezone.now()


def _shown(moment: datetime) -> str:
    return f"{timezone.localtime(moment):%Y-%m-%d %H:%M %Z}"
