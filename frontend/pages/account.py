"""A person's own account, which lies outside every organization."""

from typing import Any

from allauth.account import views as allauth
from allauth.mfa.base import views as mfa
from allauth.mfa.models import Authenticator
from django.conf import settings
from django.contrib.auth import logout
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from frontend.auth.scope import checks_scope, memberships, through_provider


@checks_scope
@require_safe
@login_required
def account(request: HttpRequest) -> HttpResponse:
    context: dict[str, Any] = {"memberships": memberships(request)}
    if through_provider(request):
        context["through_provider"] = True
    else:
        steps = {step.type: step for step in Authenticator.objects.filter(user=request.user)}
        codes = steps.get(Authenticator.Type.RECOVERY_CODES)
        context["two_step"] = Authenticator.Type.TOTP in steps
        context["codes_left"] = len(codes.wrap().get_unused_codes()) if codes else 0
    return render(request, "account/account.html", context)


class SignIn(allauth.LoginView):  # type: ignore[misc]
    """Someone who is signed in may sign in again, to reach a page outside their scope."""

    def form_valid(self, form: Any) -> HttpResponse:
        logout(self.request)
        response: HttpResponse = super().form_valid(form)
        return response


@checks_scope
def second_step(request: HttpRequest) -> HttpResponse:
    # allauth takes a POST without a code for a security key's, which is not switched on.
    if request.method not in ("GET", "HEAD") and "code" not in request.POST:
        return redirect("mfa_authenticate")
    response: HttpResponse = mfa.authenticate(request)
    return response


@checks_scope
def reset_password(request: HttpRequest) -> HttpResponse:
    if not settings.HOOKGATE_SENDS_EMAIL:
        return render(request, "account/password_reset_no_mail.html")
    response: HttpResponse = allauth.password_reset(request)
    return response
