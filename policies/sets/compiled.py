"""An organization's policy as plain data, and the cache of what is compiled from it."""

from functools import lru_cache
from typing import NamedTuple
from uuid import UUID

import msgspec

from policies.engine.rules import (
    Layer,
    Policy,
    PolicySet,
    TeamSettings,
    compile_policy,
    load_policy_set,
)
from policies.packs import builtin_sets
from policies.tenants.settings import StoredSettings


class LayerData(msgspec.Struct, frozen=True):
    set_name: str
    baseline: bool = False
    workspace_glob: str = ""
    dry_run: bool = False
    repo_glob: str = ""


class TeamData(msgspec.Struct, frozen=True):
    slug: str
    settings: StoredSettings
    layers: tuple[LayerData, ...]
    metadata_only: bool = False


class PolicySource(NamedTuple):
    """One team's policy before it is compiled. In this form it can be sent to another process."""

    settings: TeamSettings
    #: Each set as it is assigned, with its version number and its text.
    layers: tuple[tuple[LayerData, int, str], ...] = ()


class OrgPolicy(msgspec.Struct, frozen=True):
    """All that is needed to judge an organization's calls, as plain data that can be saved."""

    #: Each set's current version number and text.
    sets: dict[str, tuple[int, str]]
    teams: dict[UUID, TeamData]
    #: What the organization wants redacted besides the built-in shapes.
    secret_patterns: tuple[str, ...] = ()
    redact_personal: tuple[str, ...] = ()

    def source_for(self, team_id: UUID) -> PolicySource:
        team = self.teams[team_id]
        layers = tuple((layer, *self.sets[layer.set_name]) for layer in team.layers)
        return PolicySource(team.settings, layers)

    def policy_for(self, team_id: UUID) -> Policy:
        return compiled(self.source_for(team_id))


@lru_cache(maxsize=1024)
def parsed(source: str) -> PolicySet:
    return load_policy_set(source)


@lru_cache(maxsize=4096)
def compiled(source: PolicySource) -> Policy:
    """Compile a team's policy. Teams with the same switches and sets share the result."""
    return compile_policy(
        builtin_sets(),
        [
            Layer(
                parsed(text),
                version=number,
                baseline=layer.baseline,
                workspace_glob=layer.workspace_glob,
                dry_run=layer.dry_run,
                repo_glob=layer.repo_glob,
            )
            for layer, number, text in source.layers
        ],
        source.settings,
    )
