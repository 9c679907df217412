"""Keeps the session's history, by which its later calls are read."""

from functools import partial

from approvals.decision.checks.run import CheckRun
from approvals.sessions.histories import seal
from audit.redaction.secrets import mask_secrets
from policies.engine.rules import remember
from policies.engine.verdicts import Note


def after_tool(run: CheckRun) -> None:
    if run.key and not run.away:
        event, mask = run.event, partial(mask_secrets, patterns=run.caller.secret_patterns)
        remember(run.caller.policy, run.call, run.effects, event.output, event.failed, mask)
        run.session.history = seal(run.call.history)


def note_gaps(run: CheckRun) -> None:
    """Says in the trace where the call was read with less than the session has shown."""
    if run.away and run.key:
        text = "The session's state could not be reached, so its earlier calls may not count."
    elif dropped := run.call.history.dropped:
        text = f"Some of what the session has shown was dropped: {', '.join(map(_said, dropped))}."
    else:
        return
    run.verdict.notes.append(Note("session", text))


def _said(table: str) -> str:
    return {"all": "all before a change of key or version", "made": "folders"}.get(table, table)
