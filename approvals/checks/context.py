"""Notes on how the session is going: its length, loops and scope."""

from approvals.checks.step import Step
from approvals.sessions.state import EDITED, LIST_LIMIT
from policies.engine.rules import ActiveRule


def compact(step: Step, rule: ActiveRule) -> None:
    # A subagent has a context of its own.
    if not step.edits or step.event.subagent or step.stopped() or not step.remembers(rule):
        return
    edits = step.session.counts["edits"] = step.session.counts.get("edits", 0) + 1
    past, every = edits - rule.settings["edits"], rule.settings["every"]
    if past == 0 or (past > 0 and every > 0 and past % every == 0):
        step.add(rule, rule.hit(reason=f"That makes {edits} edits. {rule.rule.reason}"))


def loop(step: Step, rule: ActiveRule) -> None:
    if not step.remembers(rule):
        return
    window = min(max(rule.settings["window"], 1), LIST_LIMIT)
    calls = step.session.calls = [*step.session.calls, step.digest][-window:]
    if (times := calls.count(step.digest)) >= rule.settings["repeats"]:
        reason = f"{rule.rule.reason} This one was {times} of the last {len(calls)}."
        step.add(rule, rule.hit(step.event.tool, reason), once=str(step.digest))


def scope(step: Step, rule: ActiveRule) -> None:
    if step.edits and step.remembers(rule):
        files = len(step.session.paths_with(EDITED))
        if files > rule.settings["files"]:
            reason = f"This session has edited {files} files. {rule.rule.reason}"
            step.add(rule, rule.hit(reason=reason), once="scope")
