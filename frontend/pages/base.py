"""What every page of an organization shares."""

import hashlib
from collections.abc import Callable
from functools import wraps
from typing import Any, cast
from uuid import UUID

from django.contrib.auth.decorators import login_required
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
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
            return show(request, member, "invalid", status=400, problems=error.messages)
        except AlreadyDecided as error:
            return show(request, member, "invalid", status=409, problems=[str(error)])

    return page


def show(
    request: HttpRequest, member: Member, template: str, *, status: int = 200, **context: Any
) -> HttpResponse:
    context |= {"member": member, "org": member.organization.slug}
    return render(request, f"hookgate/{template}.html", context, status=status)


def version_of(*shown: object) -> str:
    """Changes whenever what a live page shows does."""
    return hashlib.sha256(repr(shown).encode()).hexdigest()[:16]


def unchanged(request: HttpRequest, version: str) -> bool:
    """Whether a live page's poll can be answered with 204, which leaves focus where it is."""
    return "HX-Request" in request.headers and request.GET.get("version") == version
