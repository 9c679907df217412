"""`analysis.unknown-shape` in the gate: marks a known tool whose input has no field we know."""

from approvals.decision.checks.run import CheckRun
from approvals.decision.signs import UNRECOGNISED
from policies.engine.effects import ToolKind, Trouble
from policies.engine.verdicts import Outcome
from policies.packs.checks import Check


def note_unknown_input(run: CheckRun) -> None:
    effects = run.effects
    if effects.kind is ToolKind.FETCH:
        unread = not (effects.hosts or effects.paths or effects.searches)
    else:
        unread = any(one.trouble is Trouble.CUT_SHORT for one in effects.unreadable)
    if unread and not run.call.truncated and (rule := run.rule(Check.UNKNOWN_SHAPE)):
        run.verdict.hits.append(rule.hit(run.event.tool, outcome=Outcome.PASS))
        run.extra[UNRECOGNISED] = True
