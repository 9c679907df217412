"""Exceptions for one exact call: honouring them, and noting what one would have to cover."""

from collections.abc import Sequence
from dataclasses import replace

from approvals.decision.call_keys import call_keys
from approvals.decision.checks.run import CheckRun
from approvals.decision.overrides import Grant
from policies.engine.calls import Exemption, SessionView
from policies.engine.rules import Meter, judge
from policies.engine.verdicts import Hit, Verdict


def apply_exact(run: CheckRun, view: SessionView, granted: Sequence[Grant], meter: Meter) -> None:
    """For a call that has hits. If it stays stopped, its record gets what an exception needs."""

    def judged_with(more: Sequence[Exemption]) -> Verdict:
        excused = replace(view, exemptions=[*view.exemptions, *more])
        return judge(run.caller.policy, run.call, run.effects, excused, meter)

    if not _stops(run.verdict):
        return
    keys = call_keys(run.caller.org_id, run.event, run.verdict)
    exact = [each for one in granted if one.call_key in keys for each in one.for_the_call()]
    if exact:
        run.verdict = judged_with(exact)
    stops = _stops(run.verdict)
    # A hit that matched nothing is a failure to check the call, which no exception excuses.
    if not (keys and stops and all(hit.matched for hit in stops)):
        return
    if run.verdict.gave_way:
        behind = judged_with([*exact, *(Exemption("", hit.rule, locked_too=True) for hit in stops)])
        stops += [hit for hit in _stops(behind) if hit.matched and hit.enforced]
    run.extra["exact"] = {"key": keys[0], "rules": sorted({hit.rule for hit in stops})}


def _stops(verdict: Verdict) -> list[Hit]:
    """What stops the call, or else would but for a dry run."""
    stops = [hit for hit in verdict.hits if hit.outcome.stops]
    return [hit for hit in stops if hit.enforced] or stops
