"""Limits on what one organization may have, which bound gates' memory and workers' time.

Only growth is refused, so an organization that is past a quota keeps all that it has.
"""

from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet

from policies.tenants.models import Organization


@dataclass
class Quota:
    most: int
    things: str
    advice: str
    holder: str = "An organization"

    def check(self, organization: Organization, existing: QuerySet[Any]) -> None:
        """Refuse one more if there is no room. Call it in the transaction that adds the row.

        The organization stays locked until that ends, so two cannot both take the last place.
        """
        organization.lock()
        count = existing.count()
        self.check_growth(count, count + 1)

    def check_growth(self, before: int, after: int) -> None:
        """Refuse growth past the quota. The caller counted under the organization's lock."""
        if after > max(self.most, before):
            raise ValidationError(
                f"{self.holder} can have {self.most:,} {self.things} at most. {self.advice}",
                code="quota",
            )


TEAMS = Quota(5_000, "teams", "Use one that exists.")
TOKENS = Quota(50_000, "tokens", "Revoke some that are no longer used.")
#: Anyone can make tokens of their own, and must not be able to use up their colleagues' share.
PERSONAL_TOKENS = Quota(2_000, "tokens", "Revoke some that are no longer used.", "A person")
SETS = Quota(2_000, "policy sets", "Add to one that exists, or discard an unpublished one.")
BASELINES = Quota(50, "baseline sets", "Add the rules to one of them.")
RULES = Quota(25_000, "published rules", "Remove some from this set or another.")
POLICY_TEXT = Quota(8 * 2**20, "characters of published policy", "Shorten this set or another.")
ASSIGNMENTS = Quota(50_000, "assignments of sets", "Remove some, or make a common set a baseline.")
TEAM_ASSIGNMENTS = Quota(200, "assignments of sets", "Remove one first.", "A team")
CHANNELS = Quota(5_000, "notification channels", "Remove one first.")
#: Each notice is sent to all of its team's channels, and to all of those for every team.
TEAM_CHANNELS = Quota(50, "notification channels for the same teams", "Remove one first.")
DESTINATIONS = Quota(10, "destinations", "Remove one first.")
TRUST_RULES = Quota(
    1_000, "trust rules", "Remove one, or cover several repositories with a pattern."
)
MCP_SERVERS = Quota(200, "MCP servers", "Remove one first.")
EXCEPTIONS = Quota(5_000, "exceptions in force", "Revoke some, or change the rule.")
FREEZES = Quota(5_000, "freezes on people and sessions", "Lift some, or freeze the team.")
DIRECTORY_USERS = Quota(50_000, "people in its directory", "Delete some who have left.")
DIRECTORY_GROUPS = Quota(5_000, "groups in its directory", "Push only those that are needed.")
