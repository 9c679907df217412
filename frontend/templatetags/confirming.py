"""A button that asks first. It is a popover, so it needs no script."""

from uuid import uuid4

from django import template
from django.template.loader import render_to_string

register = template.Library()


@register.simple_block_tag
def confirm(content: str, label: str, about: object = "", **sends: str) -> str:
    """`content` says what will be lost, and `sends` is the name and value that the button posts."""
    what = f"{label} {about}".strip()
    context = {"id": uuid4().hex, "effect": content, "label": label, "what": what, "sends": sends}
    return render_to_string("shared/_confirm.html", context)
