"""The page that an invitation's link leads to."""

import shlex
from typing import Any

from allauth.account.forms import SetPasswordForm
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods

from frontend.auth.accounts import sign_in
from frontend.auth.scope import checks_scope, through_provider
from policies.tenants import invitations
from policies.tenants.models import User
from policies.tenants.providers import provider_of


@checks_scope
@sensitive_post_parameters()
@require_http_methods(["GET", "HEAD", "POST"])
def join(request: HttpRequest, secret: str) -> HttpResponse:
    """Only a POST spends the link: mail scanners and chat previews fetch it first."""
    invitation = invitations.invitation_at(secret)
    if invitation is None:
        return render(request, "account/invitation_spent.html", status=410)
    organization, posted, user = invitation.organization, request.method == "POST", request.user
    context: dict[str, Any] = {"invitation": invitation, "provider": provider_of(organization)}
    if isinstance(user, User) and user.email == invitation.email and not through_provider(request):
        if posted:
            invitations.accept(invitation, user)
            messages.success(request, f"You have joined {organization}.")
            return redirect("organization", organization.slug)
        context["signed_in"] = True
    elif invitations.sets_password(invitation):
        data = request.POST if posted else None
        form = context["form"] = SetPasswordForm(data=data, user=User(email=invitation.email))
        if form.is_valid():
            member = invitations.accept_with_password(invitation, form.cleaned_data["password1"])
            return sign_in(request, member, "invitation", {})
    else:
        words = ["--org", organization.slug, "--email", invitation.email, "--reset", "password"]
        context["operators_command"] = f"hookgate link {shlex.join(words)}"
        context["sends_mail"] = settings.HOOKGATE_SENDS_EMAIL
    return render(request, "account/invitation.html", context, status=400 if posted else 200)
