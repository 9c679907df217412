from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from frontend.auth.scope import checks_scope, memberships


@checks_scope
@require_safe
@login_required
def home(request: HttpRequest) -> HttpResponse:
    organizations = [member.organization for member in memberships(request)]
    if len(organizations) == 1:
        return redirect("organization", organizations[0].slug)
    return render(request, "layout/organizations.html", {"organizations": organizations})
