"""Drafts, publishes, rolls back and assigns policy sets."""

import difflib

from django.core.exceptions import ValidationError
from django.db import transaction

from audit.changes import record_change
from policies.effective import known_sets, parsed
from policies.engine.rules import PolicyError, check_policy_set, check_workspace_glob
from policies.models import Assignment, StoredSet, Version
from policies.tenants.access import require
from policies.tenants.models import Member, Organization, Role, Team


def _require_editor(stored: StoredSet, actor: Member | None) -> None:
    """A set is changed by an admin of every team that it binds."""
    if actor is None or actor.holds(Role.ADMIN):
        return
    if stored.baseline or not actor.teams_as(Role.ADMIN):
        require(actor, Role.ADMIN)
    for assignment in stored.assignments.select_related("team"):
        require(actor, Role.ADMIN, assignment.team)


@transaction.atomic
def save_draft(organization: Organization, source: str, *, actor: Member | None) -> StoredSet:
    """Keep the text as the draft of the set that it names. Its tests need not hold yet."""
    organization.announce_change()
    stored, _ = organization.policy_sets.get_or_create(name=parsed(source).name)
    _require_editor(stored, actor)
    stored.draft = source
    stored.save(update_fields=["draft"])
    return stored


@transaction.atomic
def publish(stored: StoredSet, note: str = "", *, actor: Member | None) -> Version:
    """Make the draft the current version, if it is sound and its tests hold.

    A draft that equals the current version adds none.
    """
    stored.organization.announce_change()
    stored.refresh_from_db()
    _require_editor(stored, actor)
    previous = stored.current
    if previous and previous.source == stored.draft:
        return previous
    check_policy_set(parsed(stored.draft), known_sets(stored.organization, besides=stored))
    stored.current = version = stored.versions.create(
        number=previous.number + 1 if previous else 1,
        source=stored.draft,
        author=actor.email if actor else "command line",
        note=note,
    )
    stored.save(update_fields=["current"])
    record_change(
        stored.organization_id,
        actor,
        "policy.published",
        str(version),
        before=previous and {"version": previous.number},
        after={"version": version.number, "note": note, "diff": diff(previous, version)},
    )
    return version


@transaction.atomic
def roll_back(version: Version, note: str = "", *, actor: Member | None) -> Version:
    """Publish an earlier version's text again. Work in the draft is kept."""
    stored = version.policy_set
    stored.organization.announce_change()
    stored.refresh_from_db()
    unpublished = stored.draft if stored.current and stored.draft != stored.current.source else ""
    save_draft(stored.organization, version.source, actor=actor)
    restored = publish(stored, note or f"Roll back to version {version.number}", actor=actor)
    if unpublished:
        save_draft(stored.organization, unpublished, actor=actor)
    return restored


def diff(old: Version | None, new: Version | StoredSet) -> str:
    """A unified diff from a version to another, or to a set's draft."""
    text, label = (
        (new.source, str(new)) if isinstance(new, Version) else (new.draft, f"{new} draft")
    )
    lines = difflib.unified_diff(
        old.source.splitlines() if old else [],
        text.splitlines(),
        str(old or "nothing"),
        label,
        lineterm="",
    )
    return "\n".join(lines)


@transaction.atomic
def set_baseline(stored: StoredSet, baseline: bool, *, actor: Member | None) -> None:
    require(actor, Role.ADMIN)
    stored.organization.announce_change()
    if StoredSet.objects.filter(pk=stored.pk, baseline=not baseline).update(baseline=baseline):
        record_change(
            stored.organization_id,
            actor,
            "policy.baseline",
            stored.name,
            before=not baseline,
            after=baseline,
        )
    stored.baseline = baseline


@transaction.atomic
def assign(
    stored: StoredSet,
    team: Team,
    *,
    workspace_glob: str = "",
    dry_run: bool = False,
    actor: Member | None,
) -> Assignment:
    require(actor, Role.ADMIN, team)
    if stored.organization_id != team.organization_id or stored.current is None:
        raise ValidationError(f"{team.organization} has published no set named {stored}.")
    try:
        check_workspace_glob(workspace_glob)
    except PolicyError as error:
        raise ValidationError(error.problems[0].message) from None
    team.organization.announce_change()
    same = team.assignments.filter(policy_set=stored, workspace_glob=workspace_glob)
    before = same.values("workspace_glob", "dry_run").first()
    assignment, _ = team.assignments.update_or_create(
        policy_set=stored, workspace_glob=workspace_glob, defaults={"dry_run": dry_run}
    )
    if (after := {"workspace_glob": workspace_glob, "dry_run": dry_run}) != before:
        record_change(
            team.organization_id,
            actor,
            "policy.assigned",
            stored.name,
            team=team,
            before=before,
            after=after,
        )
    return assignment


@transaction.atomic
def unassign(stored: StoredSet, team: Team, *, actor: Member | None) -> None:
    require(actor, Role.ADMIN, team)
    team.organization.announce_change()
    assignments = team.assignments.filter(policy_set=stored)
    before = list(assignments.values("workspace_glob", "dry_run"))
    if not before:
        raise ValidationError(f"{stored} is not assigned to {team}.")
    assignments.delete()
    record_change(
        team.organization_id, actor, "policy.unassigned", stored.name, team=team, before=before
    )
