"""The table of checks that answer in the same call, and how one event goes through it."""

import logging
import traceback
from collections.abc import Callable, Sequence

from approvals.checks import context, deferring, facts, memory, quality, shapes, tracking
from approvals.checks.step import Step
from approvals.clients import events
from approvals.mcp import breaker
from approvals.sessions.state import Ages, SeenPaths
from policies.analysis.keys import marks_key
from policies.analysis.signs import SECRET_READ
from policies.engine.calls import SessionView
from policies.engine.rules import ActiveRule, Meter, judge
from policies.engine.verdicts import Note, Outcome

log = logging.getLogger(__name__)

#: A rule's check, which runs while the rule is on; or bookkeeping, which always runs.
Row = tuple[str, Callable[[Step, ActiveRule], None]] | Callable[[Step], None]

_RESTORE: Row = ("memory.restore", memory.restore)
_AFTER_TOOL: Sequence[Row] = (
    tracking.after_tool,
    quality.track_litter,
    ("mcp.health", breaker.after_call),
    ("quality.debug-output", quality.debug_output),
    ("context.loop", context.loop),
    ("context.scope", context.scope),
    _RESTORE,
)
_COMPACTION: Sequence[Row] = (memory.withhold_prompt, tracking.at_compaction)
TABLE: dict[str, Sequence[Row]] = {
    # What denies comes first: a call that is stopped uses up no gate, count or summary.
    events.PRE_TOOL: (
        ("git.commit-quality", quality.commit_quality),
        ("mcp.health", breaker.before_call),
        ("facts.destructive", facts.destructive),
        ("facts.first-edit", facts.first_edit),
        ("context.compact", context.compact),
        shapes.note_unknown_input,
        tracking.before_tool,
        _RESTORE,
    ),
    events.POST_TOOL: _AFTER_TOOL,
    events.TOOL_FAILURE: _AFTER_TOOL,
    events.PROMPT: (memory.withhold_prompt, tracking.at_prompt, _RESTORE),
    events.CONTINUATION: (memory.withhold_prompt,),
    events.STOP: (
        ("quality.unchecked-edits", quality.unchecked_edits),
        ("quality.debug-output", quality.debug_output_at_stop),
        tracking.at_stop,
    ),
    events.SESSION_START: (*_COMPACTION, _RESTORE),
    events.PRE_COMPACT: _COMPACTION,
    events.POST_COMPACT: _COMPACTION,
}


def run(step: Step, meter: Meter | None = None) -> None:
    policy = step.request.caller.policy
    if step.event.name == events.PRE_TOOL:
        step.verdict = judge(policy, step.call, step.effects, _view(step), meter)
        if step.verdict.hits:
            _defer_notes(step)
    active = policy.scope(step.call.workspace).active
    for row in TABLE.get(step.event.name, ()):
        rule = None
        try:
            if not isinstance(row, tuple):
                row(step)
            elif rule := active[row[0]]:
                row[1](step, rule)
        except Exception as error:  # One check's fault must not cancel another's denial.
            _record_fault(step, rule, error)
    if step.notes and (step.carries_context or deferring.defers(step)) and not step.stopped():
        for condition, hit in step.notes:
            if step.session.first_time(f"{hit.rule} {hit.enforced} {condition}"):
                step.verdict.hits.append(hit)
            else:
                step.verdict.notes.append(Note(hit.rule, "The model has been told already."))
    if step.verdict.hits and deferring.defers(step):
        deferring.keep_notes(step)
    elif step.session.owed:
        deferring.give_notes(step)


def _view(step: Step) -> SessionView:
    session, marks, caller = step.session, step.session.marks, step.request.caller
    key = marks_key(caller.org_id, caller.identity.person_id, step.event.session)
    if posted := step.bulletins.get(key, step.now):
        # A rule that is only on trial must not set off one that is enforced.
        dry_run = caller.policy.settings.dry_run
        rules = filter(None, map(step.rule, posted.text.split()))
        found = [rule.id for rule in rules if rule.enforced or dry_run]
        marks = [*marks, *found, *[SECRET_READ] * ("analysis.secret" in found)]
    return SessionView(
        SeenPaths(session),
        marks,
        Ages(session, step.now),
        available=not step.away or bool(session.started),
        exemptions=step.request.exemptions,
    )


def _defer_notes(step: Step) -> None:
    """Those of the packs' own rules that have the setting `once`."""
    for hit in step.verdict.hits[:]:
        is_note = hit.outcome is Outcome.WARN and hit.source == "builtin"
        if is_note and (rule := step.rule(hit.rule)) and rule.settings.get("once"):
            step.verdict.hits.remove(hit)
            step.notes.append((hit.matched, hit))


def _record_fault(step: Step, rule: ActiveRule | None, error: Exception) -> None:
    # An exception's message can quote the agent's text.
    name, kind = rule.id if rule else "session", type(error).__name__
    log.error("%s failed: %s\n%s", name, kind, "".join(traceback.format_tb(error.__traceback__)))
    step.verdict.notes.append(Note(name, f"Failed with {kind}"))
    fails_closed = step.request.caller.policy.settings.on_error == "deny"
    before_tool = step.event.name == events.PRE_TOOL
    if rule and rule.effect.stops and before_tool and (rule.locked or fails_closed):
        reason = "This rule could not be checked, and the policy then stops the call."
        instead = "Try a smaller or simpler call, or tell the user that the rule failed."
        step.verdict.hits.append(rule.hit("", reason, instead, Outcome.DENY))
