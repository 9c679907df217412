"""Judges a scenario under a team's published policy, and with a draft. It stores nothing."""

from dataclasses import dataclass, replace
from functools import partial

from approvals.holds.overrides import overrides_of
from approvals.simulation.sessions import Judgement, caller_under, judge_in
from policies.engine.verdicts import Outcome
from policies.models import StoredSet
from policies.packs.checks import CHECKS
from policies.scenarios.scenario import Scenario
from policies.sets.drafts import follows, with_draft
from policies.sets.effective import load_org_policy
from policies.sets.publishing import require_an_admin
from policies.tenants.models import Member, Team


@dataclass
class Trial:
    published: Judgement
    draft: Judgement | None = None
    #: The team does not follow the draft's set, and was judged as if it did.
    as_if_assigned: bool = False

    @property
    def expectation(self) -> str:
        """The verdict as a test would expect it. Tests leave out the checks on the session."""
        hits = (self.draft or self.published).trace.get("hits", ())
        outcomes = (Outcome(hit["outcome"]) for hit in hits if hit["rule"] not in CHECKS)
        return min(outcomes, key=lambda one: one.rank, default=Outcome.PASS).value


def try_call(
    scenario: Scenario, team: Team, draft: StoredSet | None = None, *, actor: Member
) -> Trial:
    if draft:
        require_an_admin(actor)
    asker = scenario.call.asker._replace(team=team.slug)
    scenario = replace(scenario, call=replace(scenario.call, asker=asker))
    published, overrides = load_org_policy(team.organization_id), overrides_of(team)
    under = partial(caller_under, overrides=overrides, patterns=published.secret_patterns)
    trial = Trial(judge_in(under(published.source_for(team.id)), scenario))
    if draft:
        drafted = with_draft(published, draft.name, draft.draft, draft.baseline)
        trial.draft = judge_in(under(drafted.source_for(team.id)), scenario)
        trial.as_if_assigned = not follows(published, team.id, draft.name)
    return trial
