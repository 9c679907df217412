"""A team's settings as snapshots and replays save them. Decisions use them, so no Django here."""

from dataclasses import dataclass

from policies.engine.rules import RULES_VERSION, TeamSettings


def newest_rules() -> int:
    """A function, so that a new version of the built-in rules needs no migration."""
    return RULES_VERSION


@dataclass(frozen=True, slots=True)
class StoredSettings(TeamSettings):
    #: Settings that were saved without a version come from the first release.
    accepted: int = 1
