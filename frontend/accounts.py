"""Signing in. Nobody can sign up: members are added by an admin or the operator."""

from allauth.account.adapter import DefaultAccountAdapter
from django.conf import settings
from django.contrib.auth import login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET

from policies.tenants.tokens import redeem_sign_in_link


class InvitedOnly(DefaultAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False


@require_GET
def follow_link(request: HttpRequest, secret: str) -> HttpResponse:
    member = redeem_sign_in_link(secret)
    if member is None or not member.user.is_active:
        return render(request, "account/link_spent.html", status=410)
    login(request, member.user, settings.AUTHENTICATION_BACKENDS[0])
    return redirect("decisions", member.organization.slug)
