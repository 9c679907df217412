"""Exceptions for one exact call: honouring them, and noting what one would have to cover."""

from collections.abc import Sequence
from dataclasses import replace

from approvals.decision.call_keys import call_key
from approvals.decision.checks.run import CheckRun
from approvals.decision.overrides import Grant
from policies.engine.calls import Exemption, SessionView
from policies.engine.rules import Meter, evaluate, judge
from policies.engine.verdicts import Hit, Verdict


def apply_exact(run: CheckRun, view: SessionView, granted: Sequence[Grant], meter: Meter) -> None:
    """For a call that has hits. If it stays stopped, its record gets what an exception needs."""

    def judged_with(more: Sequence[Exemption]) -> Verdict:
        excused = replace(view, exemptions=[*view.exemptions, *more])
        return judge(run.caller.policy, run.call, run.effects, excused, meter)

    if not _stops(run.verdict):
        return
    if not (key := call_key(run.caller.org_id, run.event, run.verdict)):
        return
    keys = run.call_keys = [key, *_key_before_reading(run, view, meter)]
    exact = [each for one in granted if one.call_key in keys for each in one.for_the_call()]
    if exact:
        run.verdict = judged_with(exact)
    stops = _stops(run.verdict)
    # A hit that matched nothing is a failure to check the call, which no exception excuses.
    if not (stops and all(hit.matched for hit in stops)):
        return
    if run.verdict.gave_way:
        behind = judged_with([*exact, *(Exemption("", hit.rule, locked_too=True) for hit in stops)])
        stops += [hit for hit in _stops(behind) if hit.matched and hit.enforced]
    run.extra["exact"] = {"key": key, "rules": sorted({hit.rule for hit in stops})}


def _key_before_reading(run: CheckRun, view: SessionView, meter: Meter) -> list[str]:
    """An agent that looks at a script between a denial and its retry has not changed the call."""
    history = run.effects.history
    only_read = {path for path in run.effects.recalled if not history.files[path].written}
    if not only_read:
        return []
    files = {path: known for path, known in history.files.items() if path not in only_read}
    call = replace(run.call, history=replace(history, files=files))
    verdict = evaluate(run.caller.policy, call, view, meter)
    return [] if verdict.cut_off else [call_key(run.caller.org_id, run.event, verdict)]


def _stops(verdict: Verdict) -> list[Hit]:
    """What stops the call, or else would but for a dry run."""
    stops = [hit for hit in verdict.hits if hit.outcome.stops]
    return [hit for hit in stops if hit.enforced] or stops
