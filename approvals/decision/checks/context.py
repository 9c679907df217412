"""Notes on how the session is going: its length, loops and scope."""

from approvals.decision.checks.run import CheckRun
from approvals.sessions.state import EDITED, LIST_LIMIT
from policies.engine.rules import ActiveRule


def compact(run: CheckRun, rule: ActiveRule) -> None:
    # A subagent has a context of its own.
    if not run.edits or run.event.subagent or run.stopped() or not run.remembers(rule):
        return
    edits = run.session.counts["edits"] = run.session.counts.get("edits", 0) + 1
    past, every = edits - rule.settings["edits"], rule.settings["every"]
    if past == 0 or (past > 0 and every > 0 and past % every == 0):
        run.add(rule, rule.hit(reason=f"That makes {edits} edits. {rule.rule.reason}"))


def loop(run: CheckRun, rule: ActiveRule) -> None:
    if not run.remembers(rule):
        return
    window = min(max(rule.settings["window"], 1), LIST_LIMIT)
    calls = run.session.calls = [*run.session.calls, run.digest][-window:]
    if (times := calls.count(run.digest)) >= rule.settings["repeats"]:
        reason = f"{rule.rule.reason} This one was {times} of the last {len(calls)}."
        run.add(rule, rule.hit(run.event.tool, reason), once=str(run.digest))


def scope(run: CheckRun, rule: ActiveRule) -> None:
    if run.edits and run.remembers(rule):
        files = len(run.session.paths_with(EDITED))
        if files > rule.settings["files"]:
            reason = f"This session has edited {files} files. {rule.rule.reason}"
            run.add(rule, rule.hit(reason=reason), once="scope")
