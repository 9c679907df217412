"""Lets a call past the rules that approvers have allowed for its session."""

from collections.abc import Sequence
from dataclasses import replace

from approvals.decision.checks.run import CheckRun
from approvals.decision.demands import demand_of
from approvals.decision.overrides import Grant
from policies.engine.calls import SessionView
from policies.engine.rules import Meter, judge


def apply_allowances(
    run: CheckRun, view: SessionView, granted: Sequence[Grant], meter: Meter
) -> None:
    """It is all or nothing, so that a call that is held anyway keeps its request.

    Hits are compared by their terms, since a stricter rule can have an allowed one's id.
    """
    if not (ours := [one for one in granted if one.session and one.session == run.event.session]):
        return
    allowed = {demand for one in ours for demand in one.demands}
    stops = [hit for hit in run.verdict.hits if hit.enforced and hit.outcome.stops]
    if not stops or any(demand_of(hit) not in allowed for hit in stops):
        return
    excused = replace(view, exemptions=[*view.exemptions, *(one.exemption for one in ours)])
    verdict = judge(run.caller.policy, run.call, run.effects, excused, meter)
    if not any(hit.enforced and hit.outcome.stops for hit in verdict.hits):
        run.verdict = verdict
