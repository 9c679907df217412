"""Some agents drop a note that is sent with a prompt or before a tool, so it is sent later."""

from approvals.clients.events import NOTE, PRE_TOOL, PROMPT, STOP
from approvals.decision.checks.run import CheckRun
from audit.ingest.entries import column_text
from policies.engine.verdicts import Outcome

NOTE_LIMIT, NOTE_LENGTH = 5, 2000


def defers(run: CheckRun) -> bool:
    return run.event.name in (PRE_TOOL, PROMPT) and not run.carries_context


def keep_notes(run: CheckRun) -> None:
    """Save the call's notes for later, without the matched text: the state holds no command."""
    if run.stopped():
        return
    owed = run.session.owed
    about = "the last prompt, to tell the user" if run.call.prompt else "the call just made"
    for hit in run.verdict.hits:
        if hit.outcome is Outcome.WARN and hit.enforced:
            note = f"{NOTE} (rule {hit.rule}) on {about}. {hit.reason}"
            note += f"\nInstead: {hit.instead}" if hit.instead else ""
            if (note := column_text(run.caller.redactor().derived(note), NOTE_LENGTH)) not in owed:
                owed.append(note)
    del owed[:-NOTE_LIMIT]


def give_notes(run: CheckRun) -> None:
    # At Stop a note would send the agent back to work.
    if run.carries_context and run.event.name != STOP:
        run.context = "\n\n".join(filter(None, [*run.session.owed, run.context]))
        run.session.owed = []
