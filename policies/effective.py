"""Works out the policy that each team is under, from what the database holds."""

from collections import defaultdict
from functools import lru_cache
from uuid import UUID

import msgspec

from audit.models import TrailSettings
from policies.engine.rules import (
    Layer,
    Policy,
    PolicySet,
    TeamSettings,
    compile_policy,
    load_policy_set,
)
from policies.models import Assignment, StoredSet
from policies.packs import builtin_sets
from policies.tenants.models import Organization, Team


class LayerData(msgspec.Struct, frozen=True):
    set_name: str
    baseline: bool = False
    workspace_glob: str = ""
    dry_run: bool = False


class TeamData(msgspec.Struct, frozen=True):
    slug: str
    settings: TeamSettings
    layers: tuple[LayerData, ...]
    metadata_only: bool = False


class OrgPolicy(msgspec.Struct, frozen=True):
    """All that is needed to judge an organization's calls, as plain data that can be saved."""

    #: Each set's current version number and text.
    sets: dict[str, tuple[int, str]]
    teams: dict[UUID, TeamData]
    #: What the organization wants redacted besides the built-in shapes.
    secret_patterns: tuple[str, ...] = ()

    def policy_for(self, team_id: UUID) -> Policy:
        team = self.teams[team_id]
        layers = tuple((layer, *self.sets[layer.set_name]) for layer in team.layers)
        return _compiled(team.settings, layers)


@lru_cache(maxsize=1024)
def parsed(source: str) -> PolicySet:
    return load_policy_set(source)


@lru_cache(maxsize=4096)
def _compiled(settings: TeamSettings, layers: tuple[tuple[LayerData, int, str], ...]) -> Policy:
    """Teams with the same switches and sets share one compiled policy."""
    return compile_policy(
        builtin_sets(),
        [
            Layer(
                parsed(source),
                version=number,
                baseline=layer.baseline,
                workspace_glob=layer.workspace_glob,
                dry_run=layer.dry_run,
            )
            for layer, number, source in layers
        ],
        settings,
    )


def load_org_policy(org_id: UUID) -> OrgPolicy:
    # Assignments are read first: a set that one names was published before it was made.
    assigned: defaultdict[UUID, list[LayerData]] = defaultdict(list)
    assignments = Assignment.objects.filter(
        team__organization_id=org_id, policy_set__baseline=False
    )
    for team_id, name, glob, dry_run in assignments.order_by("id").values_list(
        "team_id", "policy_set__name", "workspace_glob", "dry_run"
    ):
        assigned[team_id].append(LayerData(name, workspace_glob=glob, dry_run=dry_run))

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
        for team in Team.objects.filter(organization_id=org_id)
    }
    trail = TrailSettings.objects.filter(org_id=org_id).first()
    return OrgPolicy(sets, teams, tuple(trail.secret_patterns) if trail else ())


def current_org_policy(org_id: UUID) -> OrgPolicy:
    """For what asks often: it is loaded again only once the organization has changed."""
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
