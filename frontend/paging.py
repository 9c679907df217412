"""Keyset paging, newest first. Ids carry their time, so the last id shown is the cursor."""

from dataclasses import dataclass
from typing import Generic, TypeVar
from uuid import UUID

from django import forms
from django.core.exceptions import ValidationError
from django.db.models import Model, QuerySet
from django.http import QueryDict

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


def page_of(rows: QuerySet[M], query: QueryDict) -> Page[M]:
    form = PageForm(query)
    if not form.is_valid():
        raise ValidationError(form.errors.as_data())
    size = form.cleaned_data["limit"] or PAGE_SIZE
    if before := form.cleaned_data["before"]:
        rows = rows.filter(pk__lt=before)
    found = list(rows.order_by("-pk")[: size + 1])
    return Page(found[:size], found[size - 1].pk if len(found) > size else None)
