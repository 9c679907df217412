"""Keeps the session's history, by which its later calls are read."""

from functools import partial

from approvals.decision.checks.run import CheckRun
from approvals.sessions.histories import seal
from audit.redaction.secrets import mask_secrets
from policies.engine.rules import remember


def after_tool(run: CheckRun) -> None:
    if run.key and not run.away:
        event, mask = run.event, partial(mask_secrets, patterns=run.caller.secret_patterns)
        remember(run.caller.policy, run.call, run.effects, event.output, event.failed, mask)
        run.session.history = seal(run.call.history)
