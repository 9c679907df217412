"""`mcp.health` in the gate: deny calls to a failing server, and let one through to try it."""

import math

from approvals.decision.checks.run import CheckRun
from approvals.decision.outages import backoff, error_text, outage_in
from approvals.sessions.keys import recovery_key
from approvals.sessions.state import Breaker, digest, put
from policies.engine.rules import ActiveRule
from policies.engine.verdicts import Outcome

SERVER_LIMIT = 100


def before_call(run: CheckRun, rule: ActiveRule) -> None:
    if not (server := _server(run, rule)) or not (breaker := _breaker(run, server)):
        return
    if run.now >= breaker.retry_at:
        if not run.stopped(rule):
            # This is the trial call. Others wait for its outcome, or until its time is up.
            breaker.on_trial = True
            breaker.retry_at = run.now + rule.settings["backoff_seconds"]
        return
    trial = " A trial call to it is under way." if breaker.on_trial else ""
    reason = (
        f"{rule.rule.reason} Its last call failed ({breaker.cause}).{trial}"
        f" Retry in {math.ceil(breaker.retry_at - run.now)} seconds."
    )
    run.add(rule, rule.hit(server, reason), once=f"{server} {breaker.failed_at}")


def after_call(run: CheckRun, rule: ActiveRule) -> None:
    event, servers = run.event, run.health.servers
    interrupted = event.details.get("is_interrupt") or event.details.get("isInterrupt")
    if not run.effects.mcp or interrupted:
        return
    server = run.effects.mcp[0]
    cause = outage_in(error_text(event.output)) if event.failed else ""
    if cause and server:
        # The worker reconnects from the record, whether or not the state can be kept.
        run.extra["mcp_outage"] = cause
        reason = f"The call failed with an outage ({cause})."
        run.verdict.hits.append(rule.hit(server, reason, "", Outcome.PASS))
    if not _server(run, rule):
        return
    breaker = _breaker(run, server)
    if not cause:
        # Even a tool's own error shows that the server answers, so it ends a trial.
        if breaker and (breaker.on_trial or not event.failed):
            del servers[digest(server.lower())]
        return
    # Calls that were already under way fail together, and are one failure.
    if breaker and event.seconds is not None and run.now - event.seconds < breaker.failed_at:
        return
    failures, settings = breaker.failures + 1 if breaker else 1, rule.settings
    wait = backoff(failures, settings["backoff_seconds"], settings["max_backoff_seconds"])
    failing = Breaker(cause, failures, run.now, run.now + wait)
    put(servers, digest(server.lower()), failing, SERVER_LIMIT)


def _server(run: CheckRun, rule: ActiveRule) -> str:
    """The MCP server that the call uses; empty if there is none, or the store is away."""
    if run.effects.mcp and run.away:
        run.remembers(rule)
    return run.effects.mcp[0] if run.effects.mcp and not run.away else ""


def _breaker(run: CheckRun, server: str) -> Breaker | None:
    if breaker := run.health.servers.get(name := digest(server.lower())):
        recovery = run.result(recovery_key(run.caller.org_id, server))
        if not recovery or recovery.at < breaker.failed_at:
            return breaker
        del run.health.servers[name]
    return None
