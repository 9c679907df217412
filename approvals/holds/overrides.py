"""The freezes and exceptions in force, as the gate's snapshot holds them."""

import time
from uuid import UUID

import msgspec

from approvals.holds.exceptions import in_force
from approvals.holds.models import Freeze
from policies.engine.calls import Exemption
from policies.engine.verdicts import Hit, Outcome

FREEZE_RULE = "gate.freeze"


class Frozen(msgspec.Struct, frozen=True):
    scope: str
    reason: str
    team_id: UUID | None = None
    person_id: UUID | None = None
    session: str = ""


class Excused(msgspec.Struct, frozen=True):
    exemption: Exemption
    team_id: UUID
    person_id: UUID | None
    #: Seconds since 1970.
    until: float
    #: It has a limit on its uses, which only the database can keep.
    limited: bool


class Overrides(msgspec.Struct, frozen=True):
    freezes: tuple[Frozen, ...] = ()
    exceptions: tuple[Excused, ...] = ()

    def binding(self, team_id: UUID, person_id: UUID) -> "Overrides":
        """Those that concern this person in this team."""
        return Overrides(
            tuple(one for one in self.freezes if _covers(one, team_id, person_id)),
            tuple(one for one in self.exceptions if _covers(one, team_id, person_id)),
        )

    def freeze_on(self, session: str) -> Hit | None:
        for frozen in self.freezes:
            if frozen.session in ("", session):
                reason = f"This {frozen.scope} is frozen, and no tool can run: {frozen.reason}"
                instead = "Stop, and tell the developer. Only a person can lift a freeze."
                return Hit(FREEZE_RULE, Outcome.DENY, reason, instead=instead, locked=True)
        return None

    def current_exceptions(self, dry_run: bool) -> list[Excused]:
        """In a dry run only locked rules stop anything, so no other exception is used up."""
        return [
            one
            for one in self.exceptions
            if one.until > time.time() and (one.exemption.locked_too or not dry_run)
        ]


def _covers(one: Frozen | Excused, team_id: UUID, person_id: UUID) -> bool:
    return one.team_id in (None, team_id) and one.person_id in (None, person_id)


def load_overrides(org_id: UUID) -> Overrides:
    freezes = [
        # A frozen person stays frozen in any team.
        Frozen(
            one.scope,
            one.reason,
            None if one.person_id else one.team_id,
            one.person_id,
            one.session,
        )
        for one in Freeze.objects.filter(organization_id=org_id, lifted_at=None)
    ]
    exceptions = [
        Excused(
            Exemption(str(one.id), one.rule, one.command, one.path, one.locked_too),
            one.team_id,
            None if one.whole_team else one.requester_id,
            one.expires_at.timestamp() if one.expires_at else 0,
            one.max_uses is not None,
        )
        for one in in_force(org_id).order_by("id")
    ]
    return Overrides(tuple(freezes), tuple(exceptions))
