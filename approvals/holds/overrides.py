"""Reads an organization's freezes and granted exceptions for the gate's snapshot."""

from uuid import UUID

from approvals.decision.overrides import Frozen, Grant, Overrides
from approvals.holds.exceptions import in_force
from approvals.holds.models import Freeze
from policies.engine.calls import Exemption
from policies.tenants.models import Team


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
    granted = in_force(org_id).select_related("approval").defer("approval__body")
    exceptions = [
        Grant(
            Exemption(str(one.id), one.rule, one.command, one.path, one.locked_too),
            one.team_id,
            None if one.whole_team else one.requester_id,
            one.expires_at.timestamp() if one.expires_at else 0,
            one.max_uses is not None,
            one.call_key,
            tuple(one.call_rules),
            one.exact or bool(one.session),
            one.session,
            tuple(one.allowed),
        )
        for one in granted.order_by("id")
    ]
    return Overrides(tuple(freezes), tuple(exceptions))


def overrides_of(team: Team) -> Overrides:
    """The freezes and exceptions that apply to everyone in the team."""
    return load_overrides(team.organization_id).of(team.id, None)
