import re
from datetime import datetime

from django import template
from django.conf import settings
from django.utils.html import escape, format_html_join
from django.utils.safestring import SafeString, mark_safe

from approvals.holds.call_text import fields, unseen
from approvals.holds.common import was_stopped
from frontend.overview.totals import Band

register = template.Library()
register.filter(was_stopped)
register.filter(fields)

_DIFF_TAGS = {"+": "ins", "-": "del", "@": "i"}


@register.filter
def visible(value: object) -> SafeString:
    """An agent's text, escaped, with control, bidirectional and invisible characters spelt out."""
    text = str(escape(value))
    marks = {ord(char): f'<mark class="unseen">U+{ord(char):04X}</mark>' for char in unseen(text)}
    return mark_safe(text.translate(marks))


@register.filter
def prose(text: str) -> SafeString:
    """What a person wrote, with its line breaks. Older notes are stored with CRLF."""
    return mark_safe("<br>".join(map(visible, re.split(r"\r?\n", text))))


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
