"""What an organization's baselines lock."""

from collections.abc import Iterable

from django.core.exceptions import ValidationError

from policies.engine.rules import PolicySet
from policies.engine.rules.dependencies import Locks, locks_of
from policies.engine.rules.index import index_of
from policies.packs import builtin_sets
from policies.sets.compiled import parsed
from policies.tenants.models import Organization


def baselines_of(organization: Organization, besides: str = "") -> list[PolicySet]:
    baselines = organization.policy_sets.filter(baseline=True).exclude(current=None)
    sources = baselines.exclude(name=besides).values_list("current__source", flat=True)
    return list(map(parsed, sources))


def locks_in(baselines: Iterable[PolicySet]) -> Locks:
    return locks_of(index_of(builtin_sets()), tuple(baselines))


def readers_of_text(locks: Locks) -> str:
    """The locked rules that cannot work without stored text, for a sentence."""
    return ", ".join(sorted({*locks.on_stored_text(), *locks.on_stored_text().values()}))


def why_text_is_lacking(organization: Organization, baseline: PolicySet) -> str:
    """Why the set's locks would not hold, if it newly locks a rule whose text a team drops."""
    teams = ", ".join(organization.teams.filter(metadata_only=True).values_list("slug", flat=True))
    if not teams:
        return ""
    wanted = locks_in([*baselines_of(organization, besides=baseline.name), baseline])
    before = locks_in(baselines_of(organization)).on_stored_text()
    if wanted.on_stored_text().keys() <= before.keys():
        return ""
    return (
        f"The lock on {readers_of_text(wanted)} cannot hold without stored text, and these teams"
        f" store metadata only: {teams}. Turn that off for them first, or narrow the lock."
    )


def require_text_for(organization: Organization, baseline: PolicySet) -> None:
    if why := why_text_is_lacking(organization, baseline):
        raise ValidationError(why)
