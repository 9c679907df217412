"""`analysis.unknown-shape` in the gate: marks a known tool whose input has no field we know."""

from approvals.checks.step import Step
from policies.analysis.shapes import RULE, UNRECOGNISED
from policies.engine.effects import ToolKind, Trouble
from policies.engine.verdicts import Outcome


def note_unknown_input(step: Step) -> None:
    effects = step.effects
    if effects.kind is ToolKind.FETCH:
        unread = not (effects.hosts or effects.paths or effects.searches)
    else:
        unread = any(one.trouble is Trouble.CUT_SHORT for one in effects.unreadable)
    if unread and not step.call.truncated and (rule := step.rule(RULE)):
        step.verdict.hits.append(rule.hit(step.event.tool, outcome=Outcome.PASS))
        step.extra[UNRECOGNISED] = True
