"""Makes a set's test of a recorded call, or of one that was tried in the playground."""

from dataclasses import replace
from time import time

from django.core.exceptions import ValidationError
from django.db import transaction

from audit.models import Record
from policies.engine.rules import Policy, PolicyError, TeamSettings, load_policy_set
from policies.models import StoredSet
from policies.scenarios.paring import pared
from policies.scenarios.recorded import Recalled, recall
from policies.scenarios.scenario import Scenario
from policies.sets.compiled import PolicySource, compiled
from policies.sets.drafts import check, edit_draft
from policies.sets.effective import load_org_policy
from policies.sets.publishing import claim
from policies.sets.rule_edits import with_test
from policies.tenants.models import Member, Team


def recalled(record: Record) -> Recalled | None:
    return recall(record, _policy_over(record))


def scenario_for_a_test(record: Record) -> Scenario | None:
    """The call with what it needs of its session, if the whole of the call was kept."""
    policy = _policy_over(record)
    if (found := recall(record, policy)) is None:
        return None
    members = Member.objects.filter(organization_id=record.org_id)
    return pared(found.scenario.with_groups(members), policy)


def _policy_over(record: Record) -> Policy:
    published = load_org_policy(record.org_id)
    if record.team_id in published.teams:
        return published.policy_for(record.team_id)
    return compiled(PolicySource(TeamSettings()))


@transaction.atomic
def add_test(
    stored: StoredSet, scenario: Scenario, team: Team, expect: str, *, actor: Member
) -> None:
    """Adds it to the draft's own tests, if it holds there.

    It names the team and the present time only if it does not hold without them.
    """
    claim(stored, None, actor)
    call, asker = scenario.call, scenario.call.asker
    named = replace(call, asker=asker._replace(team=team.slug, now=asker.now or time()))
    for one in (scenario, replace(scenario, call=named)):
        source = with_test(stored.draft, None, one.as_test(expect))
        try:
            line = load_policy_set(source).tests[0].line
        except PolicyError as error:
            raise ValidationError(f"The call cannot be written as a test. {error}") from None
        if not (faults := [p for p in check(source, actor=actor).problems if p.line == line]):
            edit_draft(stored, source, revision=stored.revision, actor=actor)
            return
    raise ValidationError(
        "It was not saved. A test sees only its own set and the built-in rules, and none of a"
        f" team's switches or exceptions. {faults[0].message}"
    )
