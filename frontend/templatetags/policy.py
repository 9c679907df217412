from django import template
from django.utils.html import format_html_join
from django.utils.safestring import SafeString, mark_safe

from frontend.templatetags.hookgate import visible

register = template.Library()

_TAGS = {"+": "ins", "-": "del", "@": "i"}


@register.filter
def coloured(diff: str) -> SafeString:
    """A unified diff's lines, less its header."""
    lines = ((_TAGS.get(line[:1], "span"), visible(line)) for line in diff.split("\n")[2:])
    return format_html_join("", "<{0}>{1}\n</{0}>", lines)


@register.filter
def with_code(message: str) -> SafeString:
    """Rules and the loader's messages put names between backticks."""
    parts = [visible(part) for part in message.split("`")]
    if len(parts) % 2 == 0:
        return visible(message)
    return mark_safe("".join(f"<code>{p}</code>" if at % 2 else p for at, p in enumerate(parts)))
