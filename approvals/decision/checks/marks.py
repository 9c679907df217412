"""Gives the session the marks that rules set, once their call is let through."""

from approvals.decision.checks.run import CheckRun
from approvals.sessions.state import digest, put
from policies.engine.verdicts import Note, Outcome

_PENDING_LIMIT = 40


def before_tool(run: CheckRun) -> None:
    """After a person's yes the gate may hear only the result, so till then the marks wait."""
    verdict = run.verdict
    if not verdict.marks:
        return
    outcome = verdict.binding.outcome if verdict.binding else Outcome.PASS
    marks = list(dict.fromkeys((mark.name, mark.enforced) for mark in verdict.marks))
    kept = bool(run.key) and not run.away
    if kept and not outcome.stops:
        _set(run, marks)
    elif kept and outcome is not Outcome.DENY:
        for key in _keys(run):
            put(run.session.pending_marks, key, marks, _PENDING_LIMIT)
        return
    for mark in verdict.marks:
        if not kept:
            text = f"Did not mark the session {mark}: its state is not available."
        elif outcome is Outcome.DENY:
            text = f"Did not mark the session {mark}: the call is denied."
        else:
            text = f"Marked the session {mark}."
        verdict.notes[verdict.notes.index(mark.note)] = Note(mark.rule, text)


def at_prompt(run: CheckRun) -> None:
    """Nobody can approve a prompt, so one that is stopped leaves no marks waiting."""
    if not run.stopped():
        before_tool(run)


def after_tool(run: CheckRun) -> None:
    if pending := run.session.pending_marks:
        found = [pending.pop(key) for key in _keys(run) if key in pending]
        # Cursor reports a person's no as a failure.
        if found and run.event.details.get("failure_type") != "permission_denied":
            _set(run, found[0])


def _keys(run: CheckRun) -> list[int]:
    """Some agents give a call no id, and some report its result with other input."""
    return [run.digest, *([digest(run.event.call_id)] if run.event.call_id else [])]


def _set(run: CheckRun, marks: list[tuple[str, bool]]) -> None:
    session = run.session
    for name, enforced in marks:
        if enforced:
            session.mark(name)
        elif name not in session.trial_marks:
            session.trial_marks.append(name)
