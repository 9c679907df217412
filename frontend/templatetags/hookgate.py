import json
import re
import unicodedata
from datetime import datetime
from typing import Any

from django import template
from django.conf import settings
from django.utils.html import escape, format_html_join
from django.utils.safestring import SafeString, mark_safe

from approvals.holds.common import was_stopped
from frontend.overview.totals import Band

register = template.Library()
register.filter(was_stopped)

_DIFF_TAGS = {"+": "ins", "-": "del", "@": "i"}
_HIDDEN_CATEGORIES = {"Cc", "Cf", "Cs", "Co", "Zl", "Zp", "Zs"}
#: Unicode's default-ignorable code points outside those categories, and the blank Braille cell.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2065\u2800\u3164\ufe00-\ufe0f\uffa0"
    "\ufff0-\ufff8\U000e0000-\U000e0fff]"
)


@register.filter
def visible(value: object) -> SafeString:
    """An agent's text, escaped, with control, bidirectional and invisible characters spelt out."""
    text = str(escape(value))
    marks = {
        ord(char): f'<mark class="unseen">U+{ord(char):04X}</mark>'
        for char in set(text) - set(" \n\t")
        if unicodedata.category(char) in _HIDDEN_CATEGORIES or _BLANK.match(char)
    }
    return mark_safe(text.translate(marks))


@register.filter
def prose(text: str) -> SafeString:
    """What a person wrote, with its line breaks. Older notes are stored with CRLF."""
    return mark_safe("<br>".join(map(visible, re.split(r"\r?\n", text))))


@register.filter
def fields(value: Any) -> list[tuple[str, str]]:
    """JSON data as names and texts, so that a command shows as it was typed."""
    pairs = value.items() if isinstance(value, dict) else [("", value)]
    return [
        (name, item if isinstance(item, str) else json.dumps(item, indent=2, ensure_ascii=False))
        for name, item in pairs
        if name or item != ""
    ]


@register.filter
def coloured(diff: str) -> SafeString:
    """Mark up a unified diff's lines, and drop its header."""
    lines = ((_DIFF_TAGS.get(line[:1], "span"), visible(line)) for line in diff.split("\n")[2:])
    return format_html_join("", "<{0}>{1}\n</{0}>", lines)


@register.filter
def with_code(message: str) -> SafeString:
    """Escape the message, and set what stands between backticks as code."""
    parts = [visible(part) for part in message.split("`")]
    if len(parts) % 2 == 0:
        return visible(message)
    return mark_safe("".join(f"<code>{p}</code>" if at % 2 else p for at, p in enumerate(parts)))


@register.filter
def milliseconds(microseconds: int) -> str:
    return f"{microseconds / 1000:.1f} ms"


@register.filter
def in_ms(microseconds: int) -> str:
    return f"{microseconds / 1000:g}"


@register.filter
def band(times: Band) -> str:
    if times.under_us is None:
        return f"{in_ms(times.from_us)} ms or more"
    return f"under {in_ms(times.under_us)} ms"


@register.filter
def seconds_after(moment: datetime, start: datetime) -> str:
    return f"{max((moment - start).total_seconds(), 0):.1f} s"


@register.filter
def shortened(text: str, length: int) -> str:
    """Unlike `truncatechars`, it leaves the characters as they were sent."""
    return text if len(text) <= length else text[: length - 1] + "…"


@register.simple_tag
def service_url() -> str:
    return str(settings.HOOKGATE_URL)
