"""Where a person vouches for the connect script that shows them a code."""

from django.contrib.auth.decorators import login_required
from django.core.exceptions import ValidationError
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_http_methods

from approvals.fleet import devices
from frontend.reach import keeps_to_reach, memberships

TEMPLATE = "hookgate/device.html"


@keeps_to_reach
@require_http_methods(["GET", "HEAD", "POST"])
@login_required
def page(request: HttpRequest) -> HttpResponse:
    members = memberships(request)
    if request.method != "POST":
        typed = request.GET.get("code", "")
        code = devices.waiting(typed).first()
        problem = devices.NO_SUCH_CODE if typed and not code else ""
        context = {"code": code, "members": members, "problem": problem}
        return render(request, TEMPLATE, context, status=400 if problem else 200)

    org = request.POST.get("org", "")
    if "\0" in org:
        raise Http404
    member = get_object_or_404(members, organization__slug=org) if org else None
    try:
        devices.decide(request.POST.get("code", ""), member)
    except ValidationError as error:
        return render(request, TEMPLATE, {"problem": error.message}, status=400)
    return render(request, TEMPLATE, {"decided": True, "approved_for": member})
