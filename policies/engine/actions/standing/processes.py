"""The processes that a listing has shown to be production's."""

import re

from policies.engine.actions.targets import says_production
from policies.engine.effects import Command
from policies.engine.history import History, Selection

#: The selection that holds their ids.
LISTED = "kill: processes"
LISTERS = frozenset(("ps", "pgrep"))
_MOST, _ROWS = 20, 300
_ID = re.compile(r" {0,10}(?:[A-Za-z_]\S{0,40} {1,20})?(\d{1,8}) ")
#: A build for production, or a developer's own look at it.
_PASSING = re.compile(
    r"\b(?:build|watch|preview|dev|vite|webpack|grep|tail|less|vim?|ssh|psql|mysql|kubectl|proxy)\b"
)
_RELOADS = re.compile(r"(?i)-{0,2}(?:sig)?(?:hup|usr[12]|cont)|-[01l]")


def after_listing(known: Selection, text: str, workspace: str) -> Selection:
    """A new row replaces what was known of its id."""
    ids = dict.fromkeys(known.shown)
    for line in text.splitlines()[:_ROWS]:
        if found := _ID.match(line):
            line = line[:500].replace(workspace, "")
            ids.pop(found[1], None)
            if says_production(line) and not _PASSING.search(line):
                ids[found[1]] = None
    return Selection(shown=tuple(ids)[-_MOST:])


def ended_by(command: Command, history: History) -> str:
    if command.program != "kill" or not (known := history.selections.get(LISTED)):
        return ""
    given = command.words[1:50]
    ended = [] if any(map(_RELOADS.fullmatch, given)) else [w for w in given if w in known.shown]
    return f"process {ended[0]}, as an earlier listing showed" if ended else ""
