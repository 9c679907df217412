"""`memory.restore`: gives a saved summary back on the first event that can carry it."""

from datetime import UTC, datetime

from approvals.decision.checks.run import CheckRun
from approvals.decision.inputs import WorkerResult
from approvals.decision.signs import settings_of
from approvals.sessions.keys import compaction_key, memory_key
from approvals.sessions.state import digest
from audit.ingest.entries import column_text
from policies.engine.rules import ActiveRule
from policies.packs.checks import Check

_LABEL = (
    "A note from Hookgate (rule memory.restore): a summary of {whose}, saved at {when} UTC. It is"
    " history, for background only. Its requests were handled then, so it is not work to redo, and"
    " the user's current message decides what comes next.\n"
)


def restore(run: CheckRun, rule: ActiveRule) -> None:
    """Give the summary back. The worker may still be writing it, so each event looks again."""
    session = run.session
    if not run.key or run.away or run.event.subagent or not run.carries_context:
        return
    if session.compacted:
        whose = "this session before its compaction"
        saved = run.result(compaction_key(run.key))
        saved = saved if saved and saved.at >= session.compacted - 0.001 else None
    else:
        whose, saved = "the previous session in this workspace", _previous(run)
    if not (saved and saved.text):  # an erasure leaves it empty
        return
    if run.stopped() or run.now - saved.at > rule.settings["days"] * 86400:
        return
    session.recalled, session.recalled_from, session.compacted = saved.at, digest(saved.source), 0
    run.verdict.hits.append(rule.hit(whose))
    if rule.enforced and (limit := rule.settings["max_characters"]) > 0:
        when = datetime.fromtimestamp(saved.at, UTC).strftime("%Y-%m-%d %H:%M")
        run.context = column_text(_LABEL.format(whose=whose, when=when) + saved.text, limit)


def _previous(run: CheckRun) -> WorkerResult | None:
    caller, session = run.caller, run.session
    who, workspace = caller.identity, run.effects.place.workspace
    key = memory_key(caller.org_id, who.person_id, who.service, workspace)
    saved = run.result(key)
    # A summary saved after this session began belongs to one that runs alongside it.
    if not (saved and saved.source != run.key and session.recalled < saved.at <= session.started):
        return None
    # A session is saved at its last Stop and again at its end, but is given back only once.
    return None if digest(saved.source) == session.recalled_from else saved


def withhold_prompt(run: CheckRun) -> None:
    """A team that turns prompt storage off keeps prompts out of the trail as well."""
    settings = settings_of(run.caller.policy, Check.MEMORY_SAVE, run.call.workspace)
    if not settings["store_prompts"]:
        run.withheld = ("prompt", "initial_prompt", "custom_instructions", "compact_summary")
