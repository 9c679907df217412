"""Follows a plan's replay, and writes the plan as Markdown for a pull request."""

import re
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from deploy.management.remote import Exit, Failure

Data = Mapping[str, Any]
#: A restart of the service should not fail a long replay.
_MOST_MISSES = 5


def follow(replay: Data, look: Callable[[], Data], seconds: float) -> Data:
    """The replay's totals when it has ended, or as they stand when the time is up."""
    ends, pause, misses = time.monotonic() + seconds, 0.1, 0
    while replay["state"] == "running" and time.monotonic() < ends:
        time.sleep(pause)
        pause = min(pause * 2, 2)
        try:
            replay, misses = look(), 0
        except Failure as error:
            misses += 1
            if error.returncode != Exit.UNAVAILABLE or misses == _MOST_MISSES:
                raise
    return replay


def markdown(plan: Data) -> str:
    return "\n\n".join(_blocks(plan))


def _blocks(plan: Data) -> Iterator[str]:
    applied = plan["applied"]
    yield "### Hookgate policy plan"
    now = f"Now:   {plan['before'] or 'There is no such set yet.'}"
    if applied["changed"]:
        yield _fenced(f"{now}\nAfter: {applied['standing']}\n{applied['remark']}")
    else:
        yield "No changes."
        yield _fenced(f"{now}\n{applied['remark']}")
    if plan["diff"]:
        yield _fenced(plan["diff"], "diff")
    if applied["warnings"]:
        yield "#### Warnings"
        yield _fenced("\n".join(applied["warnings"]))
    yield "#### Replay"
    if plan["replay"]:
        yield from _replay(plan["replay"])
    else:
        yield "No team's policy would change, so nothing was replayed: 0 stricter, 0 looser."


def _replay(replay: Data) -> Iterator[str]:
    if replay["state"] != "done":
        state = "still running" if replay["state"] == "running" else replay["state"]
        yield f"**The replay did not finish ({state}), so these totals are partial.**"
    teams = ", ".join(f"`{slug}`" for slug in replay["teams"])
    days = "day" if replay["days"] == 1 else f"{replay['days']} days"
    calls = f"{replay['done']:,} call{'s' * (replay['done'] != 1)}"
    yield (
        f"{'The newest ' * replay['capped']}{calls} of the last {days} in {teams}:"
        f" **{replay['stricter']:,} stricter**, **{replay['looser']:,} looser**,"
        f" {replay['unchanged']:,} unchanged, {replay['not_judged']:,} not judged."
    )
    rows = [
        (one["count"], f"{one['published']} -> {one['draft']}  {one['rule']}")
        for one in replay["by_rule"]
    ]
    if rest := replay["stricter"] + replay["looser"] - sum(count for count, _ in rows):
        rows.append((rest, "by other rules"))
    rows += [(one["count"], f"not judged: {one['reason']}") for one in replay["by_reason"]]
    if rows:
        yield _fenced("\n".join(f"{count:>7,}  {text}" for count, text in rows))
    if replay["unseen_rules"]:
        rules = ", ".join(f"`{rule}`" for rule in replay["unseen_rules"])
        yield f"A replay cannot show the changes to {rules}."


def _fenced(text: str, language: str = "text") -> str:
    """The fence is longer than any in the text, so nothing in a file can end the block."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"
