"""Keyset paging, newest first. Ids carry their time, so the last id shown is the cursor."""

from dataclasses import dataclass
from typing import Generic, TypeVar
from uuid import UUID

from django import forms
from django.core.exceptions import ValidationError
from django.db.models import Model, QuerySet
from django.http import QueryDict

from audit.models import Record
from audit.postgres import TooSlow
from audit.search import Search
from frontend.queries.parameters import cleaned

M = TypeVar("M", bound=Model)
PAGE_SIZE, PAGE_LIMIT = 50, 500


class PageForm(forms.Form):
    before = forms.UUIDField(required=False)
    limit = forms.IntegerField(required=False, min_value=1, max_value=PAGE_LIMIT)


@dataclass
class Page(Generic[M]):
    rows: list[M]
    #: The `before` of the next page, if there is one.
    next: UUID | None


def _size_and_cursor(query: QueryDict) -> tuple[int, UUID | None]:
    given = cleaned(PageForm(query))
    return given["limit"] or PAGE_SIZE, given["before"]


def search_page(search: Search, query: QueryDict) -> Page[Record]:
    size, before = _size_and_cursor(query)
    try:
        ids = search.newest(size + 1, before)
    except TooSlow:
        raise ValidationError(
            "That search took too long. Narrow it by time, or look for a longer word."
        ) from None
    rows = Record.objects.filter(id__in=ids[:size]).prefetch_related("payload").order_by("-id")
    return Page(list(rows), ids[size - 1] if len(ids) > size else None)


def page_of(rows: QuerySet[M], query: QueryDict) -> Page[M]:
    size, before = _size_and_cursor(query)
    if before:
        rows = rows.filter(pk__lt=before)
    found = list(rows.order_by("-pk")[: size + 1])
    return Page(found[:size], found[size - 1].pk if len(found) > size else None)
