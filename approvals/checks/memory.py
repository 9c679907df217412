"""`memory.restore`: gives a saved summary back on the first event that can carry it."""

from datetime import UTC, datetime

from approvals.checks.step import Step
from approvals.sessions.bulletins import Posted
from approvals.sessions.state import digest
from audit.entries import column_text
from policies.analysis.keys import compaction_key, memory_key
from policies.analysis.signs import settings_of
from policies.engine.rules import ActiveRule

_LABEL = (
    "A note from Hookgate (rule memory.restore): a summary of {whose}, saved at {when} UTC. It is"
    " history, for background only. Its requests were handled then, so it is not work to redo, and"
    " the user's current message decides what comes next.\n"
)


def restore(step: Step, rule: ActiveRule) -> None:
    """The worker may still be writing the summary, so every event looks until one has come."""
    session = step.session
    if not step.key or step.away or step.event.subagent or not step.carries_context:
        return
    if session.compacted:
        whose = "this session before its compaction"
        saved = step.bulletins.get(compaction_key(step.key), step.now)
        saved = saved if saved and saved.at >= session.compacted - 0.001 else None
    else:
        whose, saved = "the previous session in this workspace", _previous(step)
    if not saved or step.stopped() or step.now - saved.at > rule.settings["days"] * 86400:
        return
    session.recalled, session.recalled_from, session.compacted = saved.at, digest(saved.source), 0
    step.verdict.hits.append(rule.hit(whose))
    if rule.enforced and (limit := rule.settings["max_characters"]) > 0:
        when = datetime.fromtimestamp(saved.at, UTC).strftime("%Y-%m-%d %H:%M")
        step.context = column_text(_LABEL.format(whose=whose, when=when) + saved.text, limit)


def _previous(step: Step) -> Posted | None:
    caller, session = step.request.caller, step.session
    who, workspace = caller.identity, step.effects.place.workspace
    key = memory_key(caller.org_id, who.person_id, who.service, workspace)
    saved = step.bulletins.get(key, step.now)
    # One saved since this session began is from another that runs beside it.
    if not (saved and saved.source != step.key and session.recalled < saved.at <= session.started):
        return None
    # A session is saved at its last Stop, and again at its end.
    return None if digest(saved.source) == session.recalled_from else saved


def withhold_prompt(step: Step) -> None:
    """A team that turns prompt storage off keeps prompts out of the trail as well."""
    settings = settings_of(step.request.caller.policy, "memory.save", step.call.workspace)
    if not settings["store_prompts"]:
        for name in ("prompt", "initial_prompt", "custom_instructions", "compact_summary"):
            step.event.details.pop(name, None)
