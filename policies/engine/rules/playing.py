"""Plays a made-up session's earlier steps, so that its next call can be judged. Nothing is run."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from policies.engine.calls import Call, SessionView, Step
from policies.engine.effects import Access, ToolKind
from policies.engine.history import Context, History
from policies.engine.learning import take_context
from policies.engine.rules.dependencies import SECRET_READ, UNTRUSTED_TEXT
from policies.engine.rules.evaluation import effects_under, judge
from policies.engine.rules.marking import with_marks
from policies.engine.rules.marks import (
    brings_untrusted_text,
    reads_credentials,
)
from policies.engine.rules.metering import STEP, Meter
from policies.engine.rules.model import PolicySet
from policies.engine.rules.policy import Policy
from policies.engine.rules.remembering import remember
from policies.engine.tools import kind_of

_COST_OF_A_STEP = 200 * STEP


def play(
    policy: Policy,
    call: Call,
    before: Sequence[Step] = (),
    context: Context | None = None,
    session: SessionView | None = None,
    builtin: Sequence[PolicySet] = (),
    mask: Callable[[str], str] = str,
    meter: Meter | None = None,
) -> tuple[Call, SessionView]:
    """The call with the history that the context and the steps leave, and the session after them.

    Every step counts as having run, a moment ago, for the call's asker and in its project.
    `builtin` says which files hold credentials. Raises `OutOfWork` if the meter runs out.
    """
    session, history, meter = session or SessionView(), History(), meter or Meter()
    workspace = call.workspace or call.cwd
    if context:
        take_context(history, context, workspace)
    seen = set(session.seen)
    recent = {kind: list(ages) for kind, ages in session.recent.items()}
    session = replace(session, seen=seen, recent=recent)
    for step in before:
        ran = Call(step.tool, step.input, step.cwd or workspace, workspace, call.client)
        ran.history, ran.asker = history, call.asker
        effects = effects_under(policy, ran)
        meter.spend(_COST_OF_A_STEP + 10 * STEP * len(effects.commands))
        session = with_marks(session, judge(policy, ran, effects, session, meter).marks)
        marks = list(session.marks)
        if not step.failed:
            seen.update(one.path for one in effects.paths if one.access is Access.READ)
            marks += [UNTRUSTED_TEXT] * brings_untrusted_text(effects)
            marks += [SECRET_READ] * reads_credentials(ran, effects, tuple(builtin))
        session.marks = list(dict.fromkeys(marks))
        sent = any(host.sends for host in effects.hosts)
        for kind in (effects.kind.value, *["failed"] * step.failed, *["sent"] * sent):
            recent.setdefault(kind, []).append(0)
        remember(policy, ran, effects, result_of(step), step.failed, mask, meter)
    return replace(call, history=history), session


def result_of(step: Step) -> object:
    """The step's output, in the shape that Claude Code reports it."""
    if kind_of(step.tool) is not ToolKind.READ:
        return {"stdout": step.output}
    lines = len(step.output.splitlines())
    shown = {"content": step.output, "startLine": 1, "numLines": lines, "totalLines": lines}
    return {"type": "text", "file": shown}
