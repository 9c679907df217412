"""What a fault of the service's own means for the call."""

import logging
import traceback

from approvals.clients.events import PRE_TOOL, Event
from approvals.gate import metrics
from approvals.gate.judging import Judged
from approvals.gate.limits import RateLimit
from approvals.gate.refusals import FAULT, Refusal
from approvals.gate.requests import Request
from policies.engine.effects import Effects, ToolKind
from policies.engine.paths import Place
from policies.engine.verdicts import Hit, Outcome, Verdict

log = logging.getLogger(__name__)
#: A full disk fails every call, and a traceback for each would fill the log's disk too.
_logged = RateLimit(1)


def note_fault(request: Request, event: Event, judged: Judged, error: Exception) -> None:
    """Follow the team's `on_error`. A fault never cancels a rule's denial."""
    log_fault(error)
    judged.faults.append(f"Hookgate failed with {type(error).__name__}.")
    if event.name != PRE_TOOL:
        return
    unchecked = judged.verdict is None and request.caller.policy.has_locks
    if unchecked or request.caller.policy.settings.on_error == "deny":
        deny(request, judged, FAULT)


def deny(request: Request, judged: Judged, why: Refusal) -> None:
    """A dry run lets the call through, unless a locked rule never got to see it."""
    unchecked = judged.verdict is None and request.caller.policy.has_locks
    enforced = unchecked or not request.caller.policy.settings.dry_run
    judged.verdict = judged.verdict or verdict_of()
    judged.verdict.hits.append(Hit(why.rule, Outcome.DENY, why.reason, enforced=enforced))
    judged.approved = judged.approved and not enforced


def log_fault(error: Exception) -> None:
    if isinstance(error, OSError):  # the journal is the only file that a call touches
        metrics.failed("journal")
        if _logged.allows(error.errno):
            log.error("Calls are answered without a record, as the journal failed: %s", error)
    else:
        metrics.failed("other")
        # Its message could quote the agent's text.
        where = "".join(traceback.format_tb(error.__traceback__))
        log.error("A hook failed: %s\n%s", type(error).__name__, where)


def verdict_of(*hits: Hit) -> Verdict:
    """For a call that the engine did not judge."""
    return Verdict(Effects(ToolKind.OTHER, Place.of("")), list(hits))
