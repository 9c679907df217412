"""What applying a policy file would do. It is found by applying it, and rolling that back."""

from dataclasses import dataclass

from django.db import transaction

from policies.sets.applying import Applied, Placement, apply_and_assign, standing, text_of
from policies.sets.compiled import OrgPolicy
from policies.sets.effective import load_org_policy
from policies.sets.publishing import find_set, name_in, require_an_admin, text_diff
from policies.tenants.models import Member, Organization


@dataclass(frozen=True)
class Plan:
    #: What applying would answer.
    applied: Applied
    #: Where the set stands now. Empty if it is new.
    before: str
    diff: str
    published: OrgPolicy
    planned: OrgPolicy


@transaction.atomic
def plan_file(
    organization: Organization,
    source: str,
    placement: Placement,
    *,
    replace_draft: bool = False,
    actor: Member | None,
) -> Plan:
    require_an_admin(actor)
    organization.announce_change()
    stored = find_set(organization.policy_sets.all(), name_in(text_of(source)))
    old, before = (stored.current, standing(stored)) if stored else (None, "")
    published = load_org_policy(organization.id)
    applied = apply_and_assign(
        organization, source, placement, replace_draft=replace_draft, actor=actor
    )
    planned = load_org_policy(organization.id)
    transaction.set_rollback(True)
    number, text = planned.sets[applied.name]
    labels = str(old or "nothing"), f"{applied.name}@{number}"
    return Plan(
        applied, before, text_diff(old.source if old else "", text, *labels), published, planned
    )
