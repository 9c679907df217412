"""Works out the policy that each team is under, from what the database holds."""

from collections import defaultdict
from functools import lru_cache
from uuid import UUID

from audit.models import TrailSettings
from policies.engine.rules import (
    Policy,
    PolicySet,
)
from policies.models import Assignment, StoredSet
from policies.packs import builtin_sets
from policies.sets.compiled import LayerData, OrgPolicy, TeamData, parsed
from policies.tenants.models import Organization, Team


def load_org_policy(org_id: UUID) -> OrgPolicy:
    # Assignments are read first: a set that one names was published before it was made.
    assigned: defaultdict[UUID, list[LayerData]] = defaultdict(list)
    assignments = Assignment.objects.filter(
        team__organization_id=org_id, policy_set__baseline=False
    )
    for team_id, name, glob, dry_run, repo_glob in assignments.order_by("id").values_list(
        "team_id", "policy_set__name", "workspace_glob", "dry_run", "repo_glob"
    ):
        assigned[team_id].append(
            LayerData(name, workspace_glob=glob, dry_run=dry_run, repo_glob=repo_glob)
        )

    sets, baseline = {}, []
    stored_sets = StoredSet.objects.filter(organization_id=org_id).defer("draft")
    for stored in stored_sets.select_related("current"):
        if stored.current:
            sets[stored.name] = (stored.current.number, stored.current.source)
            if stored.baseline:
                baseline.append(LayerData(stored.name, baseline=True))

    teams = {
        team.id: TeamData(
            team.slug, team.settings, (*baseline, *assigned[team.id]), team.metadata_only
        )
        for team in Team.objects.filter(organization_id=org_id).select_related("organization")
    }
    trail = TrailSettings.objects.filter(org_id=org_id).first()
    if trail is None:
        return OrgPolicy(sets, teams)
    return OrgPolicy(sets, teams, tuple(trail.secret_patterns), tuple(trail.redact_personal))


def current_org_policy(org_id: UUID) -> OrgPolicy:
    """The organization's policy, cached until its revision changes."""
    revisions = Organization.objects.filter(id=org_id).values_list("revision", flat=True)
    return _as_of(org_id, revisions.first())


@lru_cache(maxsize=256)
def _as_of(org_id: UUID, revision: int | None) -> OrgPolicy:
    return load_org_policy(org_id)


def policy_of(team: Team) -> Policy:
    return load_org_policy(team.organization_id).policy_for(team.id)


def known_sets(organization: Organization, besides: StoredSet | None = None) -> list[PolicySet]:
    """The sets whose rule ids the organization can name."""
    published = organization.policy_sets.select_related("current")
    own = [parsed(one.current.source) for one in published if one.current and one != besides]
    return [*builtin_sets(), *own]
