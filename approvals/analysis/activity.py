"""Adds a record to its session's tally, which memory and the review are written from."""

from approvals.analysis.tally import LIMIT, PRE_TOOL, PROMPT, STOP, Stored, count, keep
from approvals.decision.asking import token_totals
from approvals.decision.signs import checks_in, edits, shown_path
from audit.ingest.entries import column_text
from policies.engine.effects import ToolKind
from policies.packs.checks import Check

_LINE_LENGTH = 200


def gather(stored: Stored) -> None:
    record, tally = stored.record, stored.tally
    if record.event == PROMPT and not record.subagent and record.answer != "deny":
        _prompt(stored)
    elif record.event == PRE_TOOL:
        count(tally.counts, "calls")
        if stored.denied:
            count(tally.counts, "denials")
            times, _ = tally.denials.pop(record.rule, (0, ""))
            tally.denials[record.rule] = times + 1, _line(record.summary)
    elif stored.ran:
        _result(stored)
    elif record.event == STOP and stored.rule(Check.SESSION_USAGE):
        tally.usage |= token_totals(stored.details.get("usage"))


def _prompt(stored: Stored) -> None:
    tally, prompt = stored.tally, stored.details.get("prompt")
    count(tally.counts, "prompts")
    rule = stored.rule(Check.MEMORY_SAVE)
    if not (rule and rule.settings["store_prompts"]):
        tally.prompts.clear()
    elif isinstance(prompt, str) and prompt.strip():
        tally.prompts.append(" ".join(prompt.split())[: max(rule.settings["prompt_length"], 0)])
        tally.prompts = latest(tally.prompts, rule.settings["prompts"])


def _result(stored: Stored) -> None:
    record, tally, effects = stored.record, stored.tally, stored.effects
    count(tally.tools, record.tool)
    if checks := checks_in(effects, stored.policy):
        tally.check = _line(checks[-1].text), not stored.failed
    if stored.failed:
        count(tally.counts, "failures")
        programs = [
            one.program for one in effects.commands if not one.wrapper and one.program != "cd"
        ]
        by_shell = effects.kind is ToolKind.SHELL and programs
        count(tally.failures, _line(programs[0]) if by_shell else record.tool)
    else:
        for effect in edits(effects)[:LIMIT]:
            path = _line(shown_path(effect.path, effects.place))
            if path not in tally.files:
                count(tally.counts, "files")
            keep(tally.files, path)


def latest(items: list[str], number: int) -> list[str]:
    return items[-number:] if number > 0 else []


def _line(text: str) -> str:
    return column_text(" ".join(text.split()), _LINE_LENGTH)
