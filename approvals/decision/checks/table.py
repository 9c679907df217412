"""The table of checks that answer in the same call, and how one event goes through it."""

from collections.abc import Callable, Sequence

from approvals.clients import events
from approvals.decision.checks import (
    allowances,
    context,
    exact,
    facts,
    history,
    late_notes,
    marks,
    mask_results,
    mask_writes,
    mcp,
    memory,
    quality,
    tracking,
    unknown_input,
)
from approvals.decision.checks.run import CheckRun
from approvals.decision.overrides import Grant
from approvals.sessions.keys import marks_key
from approvals.sessions.state import Ages, SeenPaths
from policies.engine.calls import SessionView
from policies.engine.rules import ActiveRule, Meter, judge
from policies.engine.rules.dependencies import SECRET_READ
from policies.engine.verdicts import Note, NoteKind, Outcome
from policies.packs.checks import Check

#: A rule's check, which runs while the rule is on; or bookkeeping, which always runs.
Row = tuple[Check, Callable[[CheckRun, ActiveRule], None]] | Callable[[CheckRun], None]

_RESTORE: Row = (Check.MEMORY_RESTORE, memory.restore)
_AFTER_TOOL: Sequence[Row] = (
    (Check.MASK, mask_results.mask),
    tracking.after_tool,
    marks.after_tool,
    history.after_tool,
    quality.track_litter,
    (Check.MCP_HEALTH, mcp.after_call),
    (Check.DEBUG_OUTPUT, quality.debug_output),
    (Check.LOOP, context.loop),
    (Check.SCOPE, context.scope),
    _RESTORE,
)
_COMPACTION: Sequence[Row] = (memory.withhold_prompt, tracking.at_compaction)
TABLE: dict[str, Sequence[Row]] = {
    # Checks that deny come first, so that a stopped call uses up no count or summary.
    events.PRE_TOOL: (
        (Check.MASK, mask_writes.keep_real_values),
        (Check.COMMIT_QUALITY, quality.commit_quality),
        (Check.MCP_HEALTH, mcp.before_call),
        (Check.DESTRUCTIVE, facts.destructive),
        (Check.FIRST_EDIT, facts.first_edit),
        (Check.COMPACT, context.compact),
        unknown_input.note_unknown_input,
        history.note_gaps,
        tracking.before_tool,
        marks.before_tool,
        _RESTORE,
    ),
    events.POST_TOOL: _AFTER_TOOL,
    events.TOOL_FAILURE: _AFTER_TOOL,
    events.PROMPT: (memory.withhold_prompt, tracking.at_prompt, marks.at_prompt, _RESTORE),
    events.CONTINUATION: (memory.withhold_prompt,),
    events.STOP: (
        (Check.UNCHECKED_EDITS, quality.unchecked_edits),
        (Check.DEBUG_OUTPUT, quality.debug_output_at_stop),
        tracking.at_stop,
    ),
    events.SESSION_START: (*_COMPACTION, _RESTORE),
    events.PRE_COMPACT: _COMPACTION,
    events.POST_COMPACT: _COMPACTION,
}


def run_checks(run: CheckRun, meter: Meter | None) -> None:
    policy, run.meter = run.caller.policy, meter
    if run.event.name == events.PROMPT:
        run.verdict = judge(policy, run.call, run.effects, _view(run, ()), meter)
    elif run.event.name == events.PRE_TOOL:
        overrides, meter = run.caller.overrides, meter or Meter()
        granted = overrides.exceptions and overrides.current_exceptions(
            policy.settings.dry_run, run.now
        )
        view = _view(run, granted)
        run.verdict = judge(policy, run.call, run.effects, view, meter)
        if run.verdict.hits:
            if granted:
                allowances.apply_allowances(run, view, granted, meter)
            exact.apply_exact(run, view, granted, meter)
            _defer_notes(run)
    active = policy.scope(run.call.workspace, run.call.history.repos).active
    for row in TABLE.get(run.event.name, ()):
        rule = None
        try:
            if not isinstance(row, tuple):
                row(run)
            elif rule := active[row[0]]:
                row[1](run, rule)
        except Exception as error:  # One check's fault must not cancel another's denial.
            _record_fault(run, rule, error)
    if run.notes and (run.carries_context or late_notes.defers(run)) and not run.stopped():
        for condition, hit in run.notes:
            if run.session.first_time(f"{hit.rule} {hit.enforced} {condition}"):
                run.verdict.hits.append(hit)
            else:
                run.verdict.notes.append(Note(hit.rule, "The model has been told already."))
    if run.verdict.hits and late_notes.defers(run):
        late_notes.keep_notes(run)
    elif run.session.owed:
        late_notes.give_notes(run)


def _view(run: CheckRun, granted: Sequence[Grant]) -> SessionView:
    session, held, caller = run.session, run.session.marks, run.caller
    key = marks_key(caller.org_id, caller.identity.person_id, run.event.session)
    if posted := run.result(key):
        # A finding by a rule in dry run must not trigger a rule that is enforced.
        dry_run = caller.policy.settings.dry_run
        rules = filter(None, map(run.rule, posted.text.split()))
        found = [rule.id for rule in rules if rule.enforced or dry_run]
        held = [*held, *found, *[SECRET_READ] * (Check.SECRET in found)]
    return SessionView(
        SeenPaths(session),
        held,
        Ages(session, run.now),
        available=not run.away or bool(session.started),
        exemptions=[one.exemption for one in granted if not one.exact],
        usage=session.usage,
        trial_marks=session.trial_marks,
    )


def _defer_notes(run: CheckRun) -> None:
    """Hold back the notes of built-in rules that have the setting `once`."""
    for hit in run.verdict.hits[:]:
        is_note = hit.outcome is Outcome.WARN and hit.source == "builtin"
        if is_note and (rule := run.rule(hit.rule)) and rule.settings.get("once"):
            run.verdict.hits.remove(hit)
            run.notes.append((hit.matched, hit))


def _record_fault(run: CheckRun, rule: ActiveRule | None, error: Exception) -> None:
    run.errors.append(error)
    name, kind = rule.id if rule else "session", type(error).__name__
    run.verdict.notes.append(Note(name, f"Failed with {kind}", NoteKind.FAILED))
    fails_closed = run.caller.policy.settings.on_error == "deny"
    before_tool = run.event.name == events.PRE_TOOL
    if rule and rule.effect.stops and before_tool and (rule.locked or fails_closed):
        reason = "This rule could not be checked, and the policy then stops the call."
        instead = "Try a smaller or simpler call, or tell the user that the rule failed."
        run.verdict.hits.append(rule.hit("", reason, instead, Outcome.DENY))
