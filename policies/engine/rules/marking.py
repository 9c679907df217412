"""A rule's mark holds for the commands after the one that set it, in the same call too."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from policies.engine.calls import SessionView
from policies.engine.effects import Command, Effects
from policies.engine.verdicts import Hit, Mark, Outcome, Verdict

Judge = Callable[[Effects, SessionView], Verdict]
_CAUSED = ("paths", "hosts", "statements", "packages", "disclosures")


def with_marks(session: SessionView, marks: Sequence[Mark]) -> SessionView:
    return replace(
        session,
        marks=[*session.marks, *(mark.name for mark in marks if mark.enforced)],
        trial_marks=[*session.trial_marks, *(mark.name for mark in marks if not mark.enforced)],
    )


def follow_marks(verdict: Verdict, session: SessionView, judge: Judge) -> None:
    """Changes the verdict by what its first new marks change for the commands after theirs.

    Half a call can read differently from the whole, so only the difference that the marks make to
    that half counts.
    """
    effects, commands = verdict.effects, verdict.effects.commands
    new = [mark for mark in verdict.marks if not _has(session, mark)]
    cut = min((mark.place + 1 for mark in new), default=len(commands))
    if all(command.wrapper for command in commands[cut:]):
        return
    rest = _only(effects, commands[cut:])
    marked = with_marks(session, [mark for mark in new if mark.place < cut])
    without, after = judge(rest, session), judge(rest, marked)
    follow_marks(after, marked, judge)
    if lifted := _keys(without) - _keys(after):
        start = judge(_only(effects, commands[:cut]), session)
        if not (start.cut_off or after.cut_off):
            lifted -= _keys(start)
            verdict.hits = [hit for hit in verdict.hits if _key(hit) not in lifted]
    known = _keys(verdict) | (set() if after.cut_off else _keys(without))
    # Whether the whole call is allowed cannot be told from half of it.
    verdict.hits += [
        hit for hit in after.hits if _key(hit) not in known and hit.outcome is not Outcome.ALLOW
    ]
    verdict.cut_off |= after.cut_off
    verdict.exempted += [one for one in after.exempted if one not in verdict.exempted]
    setting = {mark.rule for mark in (*verdict.marks, *without.marks)}
    verdict.marks += [
        replace(mark, place=mark.place + cut) for mark in after.marks if mark.rule not in setting
    ]


def _has(session: SessionView, mark: Mark) -> bool:
    return mark.name in session.marks or (not mark.enforced and mark.name in session.trial_marks)


def _key(hit: Hit) -> tuple[object, ...]:
    return hit.source, hit.rule, hit.outcome, hit.enforced


def _keys(verdict: Verdict) -> set[tuple[object, ...]]:
    return set(map(_key, verdict.hits))


def _only(effects: Effects, commands: list[Command]) -> Effects:
    """These commands' effects, and those that no command causes."""
    kept = {None, *commands}
    caused: dict[str, Any] = {
        name: [one for one in getattr(effects, name) if one.command in kept] for name in _CAUSED
    }
    return replace(effects, commands=commands, **caused)
