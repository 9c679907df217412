"""The first-run checklist. Each step is read from what has happened, and never ticked by hand."""

from dataclasses import dataclass

from django.db import transaction

from audit.changes import record_change
from audit.models import Record
from audit.rollups.models import TRIAL_SESSIONS, Sighting
from policies.onboarding.models import Onboarding
from policies.tenants.access import require
from policies.tenants.models import Member, Role

#: The team that the service's first run makes. Nobody chose it, so it does not count as made.
FIRST_TEAM = "default"


@dataclass(frozen=True)
class Checklist:
    made_a_team: bool
    connected_an_agent: bool
    saw_a_decision: bool
    left_dry_run: bool
    hidden: bool

    @property
    def done(self) -> int:
        steps = (self.made_a_team, self.connected_an_agent, self.saw_a_decision, self.left_dry_run)
        return sum(steps)

    @property
    def shown(self) -> bool:
        return self.done < 4 and not self.hidden


def checklist_for(member: Member) -> Checklist:
    require(member, Role.ADMIN)
    org_id = member.organization_id
    in_dry_run = set(
        member.organization.teams.exclude(slug=FIRST_TEAM).values_list("dry_run", flat=True)
    )
    decisions = Record.objects.filter(org_id=org_id, event="PreToolUse")
    decided = decisions.exclude(session__startswith=TRIAL_SESSIONS).exists()
    return Checklist(
        made_a_team=bool(in_dry_run),
        connected_an_agent=decided or Sighting.objects.filter(org_id=org_id).exists(),
        saw_a_decision=decided,
        left_dry_run=decided and False in in_dry_run,
        hidden=Onboarding.objects.filter(organization=org_id, checklist_hidden=True).exists(),
    )


@transaction.atomic
def hide_checklist(hidden: bool, *, actor: Member) -> None:
    require(actor, Role.ADMIN)
    row, _ = Onboarding.objects.select_for_update().get_or_create(organization=actor.organization)
    if row.checklist_hidden != hidden:
        row.checklist_hidden = hidden
        row.save(update_fields=["checklist_hidden"])
        event = "checklist.hidden" if hidden else "checklist.shown"
        record_change(actor.organization_id, actor, event, "first-run checklist")
