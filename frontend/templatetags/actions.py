"""A trace's actions in plain words."""

from typing import Any

from django import template

from policies.engine.effects import Action

register = template.Library()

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


@register.filter
def in_words(item: Any) -> str:
    words = _said(item, "action", _ACTIONS), _said(item, "target", _TARGETS)
    return ", ".join(filter(None, words)) or "not kept"


@register.filter
def basis(item: Any) -> str:
    return _said(item, "basis", _BASES)


@register.filter
def harms(trace: Any) -> list[dict[str, str]]:
    """The trace's harmful actions, with those that would be worded alike given once."""
    actions = (trace or {}).get("effects", {}).get("actions", ())
    harmful = (one for one in actions if isinstance(one, dict) and one.get("action") in _HARMFUL)
    return list({(in_words(one), one.get("sign"), basis(one)): one for one in harmful}.values())
