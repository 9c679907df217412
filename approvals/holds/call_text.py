"""A stored call as people read it, on a page or in chat."""

import json
import re
import unicodedata
from typing import Any

from policies.engine.effects import Action

_HIDDEN_CATEGORIES = {"Cc", "Cf", "Cs", "Co", "Zl", "Zp", "Zs"}
#: Unicode's default-ignorable code points outside those categories, and the blank Braille cell.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2065\u2800\u3164\ufe00-\ufe0f\uffa0"
    "\ufff0-\ufff8\U000e0000-\U000e0fff]"
)
_ACTIONS = {
    "destroy": "destroys",
    "expose": "makes public",
    "grant": "grants access",
    "reveal": "shows a secret",
    "send": "sends to outsiders",
    "weaken": "weakens a protection",
    "change": "changes",
    "read": "reads",
}
_HARMFUL = {action.value for action in Action if action.harmful}
_TARGETS = {
    "production": "on production",
    "local": "on something local",
    "unknown": "on an unknown target",
}
_BASES = {
    "declared": "declared in a policy set",
    "catalogue": "known from the catalogue",
    "guess": "guessed from its words",
}


def _said(item: Any, field: str, wordings: dict[str, str]) -> str:
    """A word with no wording stays as it is: redaction or clipping may have replaced it."""
    word = item.get(field, "") if isinstance(item, dict) else ""
    return wordings.get(word, word)


def in_words(item: Any) -> str:
    words = _said(item, "action", _ACTIONS), _said(item, "target", _TARGETS)
    return ", ".join(filter(None, words)) or "not kept"


def basis(item: Any) -> str:
    return _said(item, "basis", _BASES)


def harms(trace: Any) -> list[dict[str, str]]:
    """The trace's harmful actions, with those that would be worded alike given once."""
    actions = (trace or {}).get("effects", {}).get("actions", ())
    harmful = (one for one in actions if isinstance(one, dict) and one.get("action") in _HARMFUL)
    return list({(in_words(one), one.get("sign"), basis(one)): one for one in harmful}.values())


def unseen(text: str) -> set[str]:
    """Its control, bidirectional and invisible characters."""
    return {
        char
        for char in set(text) - set(" \n\t")
        if unicodedata.category(char) in _HIDDEN_CATEGORIES or _BLANK.match(char)
    }


def fields(value: Any) -> list[tuple[str, str]]:
    """JSON data as names and texts, so that a command shows as it was typed."""
    pairs = value.items() if isinstance(value, dict) else [("", value)]
    return [
        (name, item if isinstance(item, str) else json.dumps(item, indent=2, ensure_ascii=False))
        for name, item in pairs
        if name or item != ""
    ]
