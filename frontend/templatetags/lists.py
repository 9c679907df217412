"""What the pages of filtered lists share."""

from datetime import datetime
from typing import Any
from urllib.parse import urlencode

from django import template
from django.urls import reverse

from frontend.queries.lists import ListFilter
from frontend.queries.parameters import in_url

register = template.Library()
register.filter(in_url)


@register.inclusion_tag("shared/_narrowed.html", takes_context=True)
def narrowed_by(context: template.Context, filters: ListFilter, *fields: str) -> dict[str, Any]:
    """Name the filters that are in force, but for those in `fields`, which the page shows."""
    chosen = {name: value for name, value in filters.chosen.items() if name not in fields}
    shown = [(name.replace("_", " "), value) for name, value in chosen.items()]
    return {"request": context["request"], "chosen": shown}


@register.inclusion_tag("shared/_kept_filters.html")
def kept_filters(filters: ListFilter, *fields: str) -> dict[str, Any]:
    """Hidden inputs, so that a form with `fields` keeps the other filters."""
    return {"kept": [(name, filters.data[name]) for name in filters.chosen if name not in fields]}


@register.simple_tag(takes_context=True)
def list_url(context: template.Context, route: str, **filters: object) -> str:
    """The address of one of the organization's lists, with those filters that have a value."""
    query = {
        name: in_url(value) if isinstance(value, datetime) else value
        for name, value in filters.items()
        if value
    }
    return f"{reverse(route, args=[context['org']])}?{urlencode(query)}".removesuffix("?")
