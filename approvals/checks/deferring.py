"""Some agents drop a note that comes before a tool. Theirs waits for the tool's result."""

from approvals.checks.step import Step
from approvals.clients.events import NOTE, PRE_TOOL, STOP
from audit.entries import column_text
from audit.redaction import Redactor
from policies.engine.verdicts import Outcome

NOTE_LIMIT, NOTE_LENGTH = 5, 2000


def defers(step: Step) -> bool:
    return step.event.name == PRE_TOOL and not step.carries_context


def keep_notes(step: Step) -> None:
    """Without what each rule matched, since the session's state holds no command."""
    if step.stopped():
        return
    caller, owed = step.request.caller, step.session.owed
    for hit in step.verdict.hits:
        if hit.outcome is Outcome.WARN and hit.enforced:
            note = f"{NOTE} (rule {hit.rule}) on the call just made. {hit.reason}"
            note += f"\nInstead: {hit.instead}" if hit.instead else ""
            redactor = Redactor(str(caller.org_id), caller.snapshot.policy.secret_patterns)
            if (note := column_text(redactor.derived(note), NOTE_LENGTH)) not in owed:
                owed.append(note)
    del owed[:-NOTE_LIMIT]


def give_notes(step: Step) -> None:
    # At Stop a note would send the agent back to work.
    if step.carries_context and step.event.name != STOP:
        step.context = "\n\n".join(filter(None, [*step.session.owed, step.context]))
        step.session.owed = []
