"""The page where a person confirms the code that the connect script shows them."""

from allauth.core.internal.httpkit import get_client_ip
from django.contrib.auth.decorators import login_required
from django.core.exceptions import ValidationError
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_http_methods
from rest_framework.throttling import UserRateThrottle

from approvals.fleet import devices
from frontend.auth.scope import checks_scope, memberships

TEMPLATE = "connect/device.html"


class CodeThrottle(UserRateThrottle):
    scope, rate = "device", "30/min"  # allows 300 guesses at 20**8 codes before one expires


@checks_scope
@require_http_methods(["GET", "HEAD", "POST"])
@login_required
def page(request: HttpRequest) -> HttpResponse:
    if not CodeThrottle().allow_request(request, None):  # type: ignore[arg-type]
        return render(request, "429.html", status=429)
    return _decide(request) if request.method == "POST" else _ask(request)


def _ask(request: HttpRequest) -> HttpResponse:
    members, typed = memberships(request), request.GET.get("code", "")
    code = devices.waiting(typed, members).first()
    if code is None:
        problem = typed and devices.NO_SUCH_CODE
        return render(request, TEMPLATE, {"problem": problem}, status=400 if problem else 200)
    context = {
        "code": code,
        "members": [one for one in members if code.org in ("", one.organization.slug)],
        "elsewhere": code.address != get_client_ip(request),
    }
    return render(request, TEMPLATE, context)


def _decide(request: HttpRequest) -> HttpResponse:
    members, typed = memberships(request), request.POST.get("code", "")
    org = request.POST.get("org", "")
    if "\0" in org:
        raise Http404
    member = get_object_or_404(members, organization__slug=org) if org else None
    try:
        if member:
            devices.approve(typed, member)
        else:
            devices.refuse(typed, members)
    except ValidationError as error:
        return render(request, TEMPLATE, {"problem": error.message}, status=400)
    return render(request, TEMPLATE, {"decided": True, "approved_for": member})
