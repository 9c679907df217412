"""Makes teams, and changes many at once."""

from collections.abc import Sequence
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Count, Prefetch, Q, QuerySet

from audit.changes import record_change
from policies.engine.rules import Profile
from policies.models import Assignment, StoredSet
from policies.sets import publishing
from policies.teams.switches import set_switches
from policies.tenants import quotas
from policies.tenants.access import require, teams_for
from policies.tenants.models import Member, Organization, Role, Team


def teams_in_full(member: Member) -> QuerySet[Team]:
    """The member's teams, each with its `size` and the sets that are assigned to it."""
    assigned = Assignment.objects.filter(policy_set__baseline=False).select_related("policy_set")
    sets = Prefetch("assignments", assigned.order_by("policy_set__name", "id"))
    return (
        teams_for(member)
        .annotate(size=Count("members", filter=~Q(members__joined_by=Member.Way.SERVICE)))
        .prefetch_related(sets)
        .order_by("slug")
    )


def published_sets(organization: Organization) -> QuerySet[StoredSet]:
    return organization.policy_sets.exclude(current=None).defer("draft", "applied")


@transaction.atomic
def create_team(
    organization: Organization,
    slug: str,
    profile: str = Profile.STANDARD.value,
    dry_run: bool = True,
    *,
    actor: Member | None,
) -> Team:
    """Create a team. It starts in dry run, so its admins first see what would be stopped."""
    require(actor, Role.ADMIN)
    organization.announce_change()
    slug = slug.strip().lower()
    team = Team(organization=organization, slug=slug, profile=profile, dry_run=dry_run)
    team.clean_fields()
    if organization.teams.filter(slug=slug).exists():
        raise ValidationError({"slug": f"There is a team named {slug} already."})
    quotas.TEAMS.check(organization, organization.teams.all())
    team.save()
    record_change(organization.id, actor, "team.created", slug, team=team, after=team.settings)
    return team


@transaction.atomic
def change_teams(
    teams: Sequence[str], *, assign: str = "", unassign: str = "", actor: Member, **switches: Any
) -> list[Team]:
    """Change every team that is named, or none. `assign` and `unassign` name policy sets."""
    organization = actor.organization
    organization.announce_change()
    slugs = {slug.strip().lower() for slug in teams}
    found = list(teams_for(actor).filter(slug__in=slugs))
    if missing := sorted(slugs - {team.slug for team in found}):
        raise ValidationError({"teams": f"There is no team named {missing[0]}."})
    for team in found:
        require(actor, Role.ADMIN, team)
    if not (switches or assign or unassign):
        raise ValidationError("Choose something to change.")
    added = _set_named(organization, assign, "assign")
    removed = _set_named(organization, unassign, "unassign")
    if added and added == removed:
        raise ValidationError(f"{added} cannot be both added and removed.")
    for team in found:
        set_switches(team, switches, actor=actor)
        if added:
            _add(added, team, actor)
        if removed and team.assignments.filter(policy_set=removed).exists():
            publishing.unassign(removed, team, actor=actor)
    return found


def _add(stored: StoredSet, team: Team, actor: Member) -> None:
    """Have the team follow the set everywhere, and end no dry run of it."""
    rows = list(team.assignments.filter(policy_set=stored))
    if all(one.where for one in rows):
        publishing.assign(stored, team, dry_run=any(one.dry_run for one in rows), actor=actor)


def _set_named(organization: Organization, name: str, field: str) -> StoredSet | None:
    if not name:
        return None
    stored = publishing.find_set(published_sets(organization), name)
    if stored is None:
        raise ValidationError({field: f"No set named {name} is published."})
    if stored.baseline:
        raise ValidationError({field: f"{stored} is a baseline, which applies to every team."})
    return stored
