"""`memory.save`: a session's summary, for the gate to give back later."""

from collections.abc import Iterator, Mapping
from datetime import timedelta
from typing import Any

from approvals.analysis.activity import latest
from approvals.analysis.models import WorkerResultRow
from approvals.analysis.tally import END, STOP, Stored, Tally
from approvals.analysis.worker_results import worker_result
from approvals.decision.signs import is_compaction, settings_of
from approvals.sessions.keys import compaction_key, memory_key
from policies.engine.paths import Place
from policies.packs.checks import Check

_LISTED = 15


def save(stored: Stored, key: str) -> Iterator[WorkerResultRow]:
    record = stored.record
    if record.subagent or record.event in ("PreToolUse", "PostToolUse"):
        return
    compaction = is_compaction(record.event, stored.details)
    if not (compaction or record.event in (STOP, END)):
        return
    rule = stored.rule(Check.MEMORY_SAVE)
    if not (rule and (text := summary(stored.tally, rule.settings))):
        return
    days = settings_of(stored.policy, Check.MEMORY_RESTORE, record.workspace)["days"]
    lasts = timedelta(days=min(max(days, 0), 365))
    if compaction:
        yield worker_result(compaction_key(key), record.at, min(lasts, timedelta(days=1)), text)
    if record.workspace and record.person_id:
        workspace = Place.of(record.workspace).workspace
        place = memory_key(record.org_id, record.person_id, record.service, workspace)
        yield worker_result(place, record.at, lasts, text, source=key)


def summary(tally: Tally, settings: Mapping[str, Any]) -> str:
    """The session's summary. It is empty if nothing happened, so no earlier one is replaced."""
    prompts = latest(tally.prompts, settings["prompts"]) if settings["store_prompts"] else []
    denials = [
        f"{rule}{f' ({times} times)' if times > 1 else ''}{call and ': '}{call}"
        for rule, (times, call) in tally.denials.items()
    ]
    check = tally.check and f"{tally.check[0]} ({'passed' if tally.check[1] else 'failed'})"
    files = latest(tally.files, settings["files"])
    if not (prompts or files or denials or check):
        return ""
    tools = sorted(tally.tools, key=lambda name: -tally.tools[name])[:_LISTED]
    # The gate cuts a long summary from the end, so the shortest and surest parts come first.
    sections = {
        "The last check": [check] if check else [],
        "Tools used": [", ".join(tools)] if tools else [],
        "What the user asked, oldest first": prompts,
        "Files edited": files,
        "Denied by policy": denials[-_LISTED:],
    }
    return "\n".join(
        "\n- ".join([f"{title}:", *lines]) for title, lines in sections.items() if lines
    )
