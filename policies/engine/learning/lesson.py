"""One call that ran, with its result, and the one way to write into a history's tables."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from policies.engine.calls import Call
from policies.engine.effects import ActionEffect, Effects
from policies.engine.history import History
from policies.engine.paths import may_hold_password, within

#: How many entries each table keeps.
LIMITS = {"files": 200, "links": 50, "made": 50, "variables": 50, "created": 50, "selections": 60}
_USUAL_LIMIT = 20
LONGEST_KEY = 1024
#: How much of a result is read.
OUTPUT_LIMIT = 64 * 1024
#: The fields of a result that hold what the tool printed.
_PRINTED = ("stdout", "stderr", "output", "content", "text", "file", "llmContent", "result")


@dataclass
class Lesson:
    call: Call
    effects: Effects
    #: What the tool gave back, in the agent's own shape. Nothing in it can be trusted.
    result: Any
    #: Some of its commands may have run all the same.
    failed: bool
    #: Gives the text with its secrets masked.
    mask: Callable[[str], str]
    #: Gives the call's actions, which few lessons need.
    actions: Callable[[], Sequence[ActionEffect]]
    #: Gives the kinds of the secrets in a text that look real. The mask also takes examples.
    real_secrets: Callable[[str], Collection[str]] = lambda text: ()

    @property
    def history(self) -> History:
        return self.call.history

    @cached_property
    def output(self) -> str:
        return printed(self.result)

    def may_keep(self, *texts: str) -> bool:
        """Whether these names or paths are short, and hold no secret."""
        text = "\n".join(texts)
        return len(text) <= LONGEST_KEY and not may_hold_password(text) and self.mask(text) == text

    def put(self, table: str, key: str, value: object) -> None:
        if self.may_keep(key):
            put(self.history, table, key, value)


def put(history: History, table: str, key: str, value: object) -> None:
    """Makes it the table's newest entry, and drops the oldest past the limit."""
    entries = getattr(history, table)
    entries.pop(key, None)
    entries[key] = value
    if len(entries) > LIMITS.get(table, _USUAL_LIMIT):
        drop(history, table, next(iter(entries)))


def forget_within(entries: dict[str, Any], folder: str) -> None:
    """Takes a folder, and all that lies under it, out of a table that is keyed by paths."""
    for path in [path for path in entries if within(path, folder)]:
        del entries[path]


def drop(history: History, table: str, key: str) -> None:
    getattr(history, table).pop(key, None)
    history.dropped[table] = history.dropped.get(table, 0) + 1


def printed(result: Any) -> str:
    """The start of what the tool printed."""
    return "\n".join(_printed(result, 3))[:OUTPUT_LIMIT].replace("\r\n", "\n")


def _printed(value: Any, depth: int) -> Iterator[str]:
    if isinstance(value, str):
        if value:
            yield value[:OUTPUT_LIMIT]
    elif isinstance(value, dict) and depth:
        for name in _PRINTED:
            yield from _printed(value.get(name), depth - 1)
    elif isinstance(value, list) and depth:
        for item in value[:20]:
            yield from _printed(item, depth - 1)
