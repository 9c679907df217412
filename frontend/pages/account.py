"""A person's own account, which lies outside every organization."""

from typing import Any, cast
from uuid import UUID

from allauth.account import views as allauth
from allauth.mfa.base import views as mfa
from allauth.mfa.models import Authenticator
from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import logout
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from frontend.auth.scope import checks_scope, memberships, through_provider
from frontend.pages.zones import browser_zone, zone_names
from policies.tenants.models import User


class ZoneForm(forms.Form):
    time_zone = forms.ChoiceField(
        required=False, label="Show times in", help_text="The API and exports stay in UTC."
    )

    def __init__(self, request: HttpRequest) -> None:
        super().__init__(
            request.POST if request.method == "POST" else None,
            initial={"time_zone": getattr(request.user, "time_zone", "")},
            label_suffix="",
        )
        self.fields["time_zone"].choices = [  # type: ignore[attr-defined]
            ("", f"My browser's zone ({browser_zone(request)})"),
            *((name, name) for name in sorted(zone_names())),
        ]


@checks_scope
@require_safe
@login_required
def account(request: HttpRequest) -> HttpResponse:
    return _account(request, ZoneForm(request))


@checks_scope
@require_POST
@login_required
def set_zone(request: HttpRequest) -> HttpResponse:
    form = ZoneForm(request)
    if not form.is_valid():
        return _account(request, form)
    chosen = form.cleaned_data["time_zone"]
    User.objects.filter(pk=cast(UUID, request.user.pk)).update(time_zone=chosen)
    messages.success(request, f"Pages now give times in {chosen or browser_zone(request)}.")
    return redirect("account")


def _account(request: HttpRequest, form: ZoneForm) -> HttpResponse:
    context: dict[str, Any] = {
        "memberships": memberships(request).prefetch_related("team_roles__team")
    }
    if through_provider(request):
        context["through_provider"] = True
    else:
        steps = {step.type: step for step in Authenticator.objects.filter(user=request.user)}
        codes = steps.get(Authenticator.Type.RECOVERY_CODES)
        context["two_step"] = Authenticator.Type.TOTP in steps
        context["codes_left"] = len(codes.wrap().get_unused_codes()) if codes else 0
    return render(
        request,
        "account/account.html",
        context | {"form": form},
        status=400 if form.errors else 200,
    )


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
