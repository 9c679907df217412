"""Where a team's switches meet the organization's locks."""

from collections.abc import Mapping
from typing import Any

from django.core.exceptions import ValidationError

from policies.engine.rules import ActiveRule, Policy
from policies.sets.effective import policy_of
from policies.sets.locking import readers_of_text
from policies.tenants.models import Team

_LOOSENING = {"disabled_rules": "switched off", "trial_rules": "put in dry run"}


def since_needed(active: ActiveRule) -> str:
    return f", since {active.needed_by} depends on it" if active.needed_by else ""


def why_locked(active: ActiveRule) -> str:
    return f"The organization has locked {active.id}{since_needed(active)}."


def require_locks_to_hold(team: Team, before: Mapping[str, Any]) -> None:
    """Refuse what was just changed from `before`, if it goes against a lock.

    An entry that also names other rules is taken for those, and `overruled` tells of the rest.
    """
    policy, refused = policy_of(team), {}
    for name, done in _LOOSENING.items():
        added = [one for one in getattr(team, name) if one not in before.get(name, [one])]
        if whys := [
            f"{why_locked(named[0])} So {entry} cannot be {done}."
            for entry in added
            if (named := _named(policy, entry)) and all(one.locked for one in named)
        ]:
            refused[name] = whys
    if (
        "metadata_only" in before
        and team.metadata_only
        and (names := readers_of_text(policy.locks))
    ):
        refused["metadata_only"] = [
            f"The organization has locked {names}, which cannot work without stored text."
            " So this team cannot store metadata only."
        ]
    if refused:
        raise ValidationError(refused)


def overruled(team: Team) -> list[str]:
    """A sentence for each of the team's switches that does not do what it seems to."""
    policy, found = policy_of(team), []
    locked = [one for one in policy.rules if one.locked]
    for name, done in _LOOSENING.items():
        entries = getattr(team, name)
        if ids := [one.id for one in locked if any(map(one.rule.is_named_by, entries))]:
            found.append(f"Locked by the organization, and so not {done}: {', '.join(ids)}.")
    if team.metadata_only and (names := readers_of_text(policy.locks)):
        found.append(f"Locked, but not in force while this team stores metadata only: {names}.")
    return found


def _named(policy: Policy, entry: str) -> list[ActiveRule]:
    return [one for one in policy.rules if one.rule.is_named_by(entry)]
