"""How allauth signs people in here. Nobody can sign up: members are invited or enrolled."""

import logging
from typing import Any
from urllib.parse import urlsplit

from allauth.account.adapter import DefaultAccountAdapter, get_adapter
from allauth.account.utils import perform_login
from allauth.mfa.adapter import DefaultMFAAdapter
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import logout
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_GET

from audit.support.encryption import seal, unseal
from frontend.auth.audit_events import FIRST_FACTOR
from frontend.auth.scope import IDENTITY, checks_scope
from policies.tenants.accounts import password_opens, vouch_for
from policies.tenants.models import Member, User
from policies.tenants.tokens import redeem_sign_in_link

log = logging.getLogger(__name__)

#: The session key that holds, during sign-in, the member whom the operator's link was for.
LINKED = "linked_member"


class InvitedOnly(DefaultAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def login(self, request: HttpRequest, user: User) -> None:
        """allauth calls this after the password and any second factor are accepted."""
        linked = request.session.pop(LINKED, None)
        if linked and any(map(vouch_for, user.memberships.filter(pk=linked))):
            messages.warning(request, "Your password was cleared. Choose one under your account.")
        super().login(request, user)

    def get_password_change_redirect_url(self, request: HttpRequest) -> str:
        return reverse("account")

    def get_reset_password_from_key_url(self, key: str) -> str:
        """The link ignores the Host header, which whoever asks for the mail can choose."""
        path = urlsplit(super().get_reset_password_from_key_url(key)).path
        return f"{settings.HOOKGATE_URL}{path}"

    def _get_login_attempts_cache_key(self, request: HttpRequest, **credentials: Any) -> str:
        """allauth's key holds the Host header, so that each new one would start a new count."""
        return f"password:{credentials.get('email', '').lower()}"

    def send_mail(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        """An error page here would tell a stranger that the address has an account."""
        try:
            if settings.HOOKGATE_SENDS_EMAIL:
                super().send_mail(template_prefix, email, context)
        except OSError as error:
            log.error("A password reset could not be mailed (%s).", type(error).__name__)


class SealedSecrets(DefaultMFAAdapter):  # type: ignore[misc]
    def encrypt(self, text: str) -> str:
        return seal(text)

    def decrypt(self, encrypted_text: str) -> str:
        return unseal(encrypted_text)


def sign_in(
    request: HttpRequest, member: Member, way: str, notes: dict[str, str], next: str = ""
) -> HttpResponse:
    """Sign the member in, after two-step verification if it is on. `notes` join the session."""
    logout(request)
    request.session.update(notes | {FIRST_FACTOR: way})
    next = next or reverse("organization", args=[member.organization.slug])
    if IDENTITY in notes and member.user.is_active and not password_opens(member):
        # Skip the account's second factor: a provider's sign-in never reaches the account.
        get_adapter(request).login(request, member.user)
        return HttpResponseRedirect(next)
    response: HttpResponse = perform_login(request, member.user, redirect_url=next)
    return response


@checks_scope
@require_GET
def follow_link(request: HttpRequest, secret: str) -> HttpResponse:
    member = redeem_sign_in_link(secret)
    if member is None or not member.user.is_active:
        return render(request, "account/link_spent.html", status=410)
    return sign_in(request, member, "link", {LINKED: str(member.pk)})
