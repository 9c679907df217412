import json
import unicodedata
from datetime import datetime
from typing import Any

from django import template
from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

register = template.Library()

_HIDDEN_CATEGORIES = {"Cc", "Cf", "Cs", "Co", "Zl", "Zp", "Zs"}
_BLANK_LETTERS = "\u034f\u115f\u1160\u2800\u3164\uffa0"


@register.filter
def visible(value: object) -> SafeString:
    """An agent's text, escaped, with control, bidirectional and invisible characters spelt out."""
    text = str(escape(value))
    marks = {
        ord(char): f'<mark class="unseen">U+{ord(char):04X}</mark>'
        for char in set(text) - set(" \n\t")
        if unicodedata.category(char) in _HIDDEN_CATEGORIES or char in _BLANK_LETTERS
    }
    return mark_safe(text.translate(marks))


@register.filter
def fields(value: Any) -> list[tuple[str, str]]:
    """JSON data as names and texts, so that a command shows as it was typed."""
    pairs = value.items() if isinstance(value, dict) else [("", value)]
    return [
        (name, item if isinstance(item, str) else json.dumps(item, indent=2, ensure_ascii=False))
        for name, item in pairs
        if item != ""
    ]


@register.filter
def milliseconds(microseconds: int) -> str:
    return f"{microseconds / 1000:.1f} ms"


@register.filter
def seconds_after(moment: datetime, start: datetime) -> str:
    return f"{max((moment - start).total_seconds(), 0):.1f} s"


@register.filter
def shortened(text: str, length: int) -> str:
    """Unlike `truncatechars`, it leaves the characters as they were sent."""
    return text if len(text) <= length else text[: length - 1] + "…"
