from django.contrib import messages
from django.contrib.auth import logout
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from frontend.pages.base import org_page
from policies.onboarding.demo import remove_demo
from policies.tenants.models import Member


@require_POST
@org_page
def remove(request: HttpRequest, member: Member) -> HttpResponse:
    remove_demo(member.organization, actor=member)
    logout(request)
    messages.success(request, "The demo is removed. Sign in as yourself.")
    return redirect("account_login")
