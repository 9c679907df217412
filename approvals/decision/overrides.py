"""The freezes and granted exceptions in force, as the gate's snapshot holds them."""

from collections.abc import Collection
from uuid import UUID

import msgspec

from approvals.decision.demands import Demand
from policies.engine.calls import Exemption
from policies.engine.verdicts import Hit, Outcome

FREEZE_RULE = "gate.freeze"


class Frozen(msgspec.Struct, frozen=True):
    scope: str
    reason: str
    team_id: UUID | None = None
    person_id: UUID | None = None
    session: str = ""


class Grant(msgspec.Struct, frozen=True):
    """An approved exception: what it exempts, for whom, and until when."""

    exemption: Exemption
    team_id: UUID
    person_id: UUID | None
    #: When it ends, in seconds since 1970.
    until: float
    #: It has a limit on its uses, which only the database can keep.
    limited: bool
    #: The key of the call that it was asked for, and the rules that stopped that call.
    call_key: str = ""
    call_rules: tuple[str, ...] = ()
    #: It covers that call or `session` alone, so `exemption` does not apply to others.
    exact: bool = False
    #: For an allowance: its session, and the demands that its approvers met.
    session: str = ""
    demands: tuple[Demand, ...] = ()

    def for_the_call(self) -> list[Exemption]:
        id, locked_too = self.exemption.id, self.exemption.locked_too
        return [Exemption(id, rule, locked_too=locked_too) for rule in self.call_rules]


class Overrides(msgspec.Struct, frozen=True):
    freezes: tuple[Frozen, ...] = ()
    exceptions: tuple[Grant, ...] = ()

    def of(self, team_id: UUID, person_id: UUID | None) -> "Overrides":
        """Those that concern this person in this team."""
        return Overrides(
            tuple(one for one in self.freezes if _covers(one, team_id, person_id)),
            tuple(one for one in self.exceptions if _covers(one, team_id, person_id)),
        )

    def without(self, exception_ids: Collection[str]) -> "Overrides":
        kept = [one for one in self.exceptions if one.exemption.id not in exception_ids]
        return Overrides(self.freezes, tuple(kept))

    def freeze_on(self, session: str) -> Hit | None:
        for frozen in self.freezes:
            if frozen.session in ("", session):
                reason = f"This {frozen.scope} is frozen, and no tool can run: {frozen.reason}"
                instead = "Stop, and tell the developer. Only a person can lift a freeze."
                return Hit(FREEZE_RULE, Outcome.DENY, reason, instead=instead, locked=True)
        return None

    def current_exceptions(self, dry_run: bool, now: float) -> list[Grant]:
        """In a dry run only locked rules stop anything, so no other exception is used up."""
        return [
            one
            for one in self.exceptions
            if one.until > now and (one.exemption.locked_too or not dry_run)
        ]


def _covers(one: Frozen | Grant, team_id: UUID, person_id: UUID | None) -> bool:
    return one.team_id in (None, team_id) and one.person_id in (None, person_id)
