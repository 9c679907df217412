"""What every page of an organization shares."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, cast
from uuid import UUID

from django.contrib.auth.decorators import login_required
from django.core.exceptions import NON_FIELD_ERRORS, PermissionDenied, ValidationError
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.utils import timezone

from approvals.holds.common import AlreadyDecided
from frontend.pages.zones import zone_of
from frontend.queries.parameters import names_in, refuse_unknown
from policies.tenants.access import is_frozen, member_of
from policies.tenants.models import Member, Role

View = Callable[..., HttpResponse]


def takes(*sources: Any) -> Callable[[View], View]:
    """Declare a page's parameters, under `org_page`: names, and classes of forms or filters."""

    def declare(view: View) -> View:
        view.parameters = names_in(sources)  # type: ignore[attr-defined]
        return view

    return declare


def _check_parameters(request: HttpRequest, view: View, id: object) -> None:
    """Links to one thing are sent by mail and chat, which add parameters of their own."""
    known = getattr(view, "parameters", ())
    if request.method != "POST" and (known or not request.path.endswith(f"/{id}")):
        refuse_unknown(request.GET, known, unlisted=["version"])  # of any live page's poll


def problems_in(request: HttpRequest, error: ValidationError) -> list[str]:
    """A fault in the address is named, since no field on the page shows where it is."""
    if request.method == "POST" or not hasattr(error, "error_dict"):
        return error.messages
    return [f"{name}: {text}" for name, texts in error.message_dict.items() for text in texts]


def org_page(view: View) -> View:
    """Give the view the signed-in member of the organization in the URL; anyone else gets 404."""

    @login_required
    @wraps(view)
    def page(request: HttpRequest, org: str, **kwargs: Any) -> HttpResponse:
        member = member_of(cast(UUID, request.user.pk), org)
        try:
            _check_parameters(request, view, kwargs.get("id"))
            with timezone.override(zone_of(request)):
                return view(request, member, **kwargs)
        except ValidationError as error:
            problems = problems_in(request, error)
            return show(request, member, "layout/invalid.html", status=400, problems=problems)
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
    # Pages leave out what a freeze on the member would refuse.
    context["frozen"] = is_frozen(member, unless=Role.OWNER)
    with timezone.override(zone_of(request)):
        return render(request, template, context, status=status)


def status_of(form: BaseForm) -> int:
    if not form.errors:
        return 200
    if form.has_error(NON_FIELD_ERRORS, "forbidden"):
        return 403
    return 409 if getattr(form, "conflicted", False) else 400


def post_data(request: HttpRequest) -> QueryDict | None:
    return request.POST if request.method == "POST" else None


@contextmanager
def errors_shown_on(form: BaseForm) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        form.add_error(None, error)
    except PermissionDenied as refusal:  # what was typed may name something that is not theirs
        form.add_error(None, ValidationError(str(refusal), "forbidden"))


def version_of(*shown: object) -> str:
    """A digest of what a live page shows, by which its poll tells whether anything changed."""
    return hashlib.sha256(repr(shown).encode()).hexdigest()[:16]


def unchanged(request: HttpRequest, version: str) -> bool:
    """Whether a live page's poll can be answered with 204, which leaves focus where it is."""
    return "HX-Request" in request.headers and request.GET.get("version") == version
