"""What every page of an organization shares."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, cast
from uuid import UUID

from django.contrib.auth.decorators import login_required
from django.core.exceptions import ValidationError
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render

from approvals.holds.common import AlreadyDecided
from policies.tenants.access import member_of
from policies.tenants.models import Member


def org_page(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Give the view the signed-in member of the organization in the URL; anyone else gets 404."""

    @login_required
    @wraps(view)
    def page(request: HttpRequest, org: str, **kwargs: Any) -> HttpResponse:
        member = member_of(cast(UUID, request.user.pk), org)
        try:
            return view(request, member, **kwargs)
        except ValidationError as error:
            return show(request, member, "layout/invalid.html", status=400, problems=error.messages)
        except AlreadyDecided as error:
            return show(request, member, "layout/invalid.html", status=409, problems=[str(error)])

    return page


def show(
    request: HttpRequest,
    member: Member,
    template: str,
    *,
    status: int | None = None,
    **context: Any,
) -> HttpResponse:
    """Unless a status is given, it is that of the posted `form`, or else 200."""
    if status is None:
        form = context.get("form")
        status = status_of(form) if request.method == "POST" and form is not None else 200
    context |= {"member": member, "org": member.organization.slug}
    return render(request, template, context, status=status)


def status_of(form: BaseForm) -> int:
    if not form.errors:
        return 200
    return 409 if getattr(form, "conflicted", False) else 400


def post_data(request: HttpRequest) -> QueryDict | None:
    return request.POST if request.method == "POST" else None


@contextmanager
def errors_shown_on(form: BaseForm) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        form.add_error(None, error)


def version_of(*shown: object) -> str:
    """A digest of what a live page shows, by which its poll tells whether anything changed."""
    return hashlib.sha256(repr(shown).encode()).hexdigest()[:16]


def unchanged(request: HttpRequest, version: str) -> bool:
    """Whether a live page's poll can be answered with 204, which leaves focus where it is."""
    return "HX-Request" in request.headers and request.GET.get("version") == version
