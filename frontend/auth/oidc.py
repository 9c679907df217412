"""allauth's OpenID Connect client, for one organization's provider, behind the outbound guard."""

import io
import secrets
from functools import cached_property
from typing import Any

import msgspec
import requests
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialApp
from allauth.socialaccount.providers.oauth2.client import OAuth2Error
from allauth.socialaccount.providers.openid_connect.provider import OpenIDConnectProvider
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.conf import settings
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import HttpRequest
from django.urls import reverse

from audit.support.encryption import CannotUnseal, unseal
from audit.support.outbound import OutboundError, exchange
from policies.tenants.discovery import OUTAGE, check_for_outage, discover
from policies.tenants.models import Provider

#: What allauth raises on an answer that is refused, or is not shaped as the standard says.
_BAD_ANSWER = (OAuth2Error, OSError, ValueError, LookupError, TypeError, AttributeError)


def callback_url(org: str) -> str:
    """Each organization has its own URL, so that one provider's code cannot go to another."""
    return settings.HOOKGATE_URL + reverse("provider-callback", args=[org])


class _Guarded(requests.adapters.BaseAdapter):
    def send(self, request: Any, *args: Any, **kwargs: Any) -> requests.Response:
        reply = exchange(request.method, request.url, request.body, request.headers)
        check_for_outage(reply)
        response = requests.Response()
        response.status_code, response.raw = reply.status_code, io.BytesIO(reply.content)
        response.headers["Content-Type"] = reply.headers.get("Content-Type", "")
        return response

    def close(self) -> None:
        pass


class GuardedRequests(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def get_requests_session(self) -> requests.Session:
        session = requests.Session()
        session.trust_env = False
        session.adapters.clear()
        session.mount("", _Guarded())
        return session


class Client(OpenIDConnectOAuth2Adapter):  # type: ignore[misc]
    """Its methods raise ValidationError, with a reason that is fit to show."""

    def __init__(self, request: HttpRequest, provider: Provider) -> None:
        super().__init__(request, str(provider.id))
        self.stored = provider
        try:
            secret = unseal(provider.sealed_secret)
        except CannotUnseal as error:
            raise ValidationError(str(error)) from None
        self.app = SocialApp(
            provider=OpenIDConnectProvider.id,
            provider_id=self.provider_id,
            client_id=provider.client_id,
            secret=secret,
            settings={"oauth_pkce_enabled": True},
        )
        self.provider = OpenIDConnectProvider(request, app=self.app)
        self.provider.get_oauth2_adapter = lambda request: self

    def get_provider(self) -> Any:
        return self.provider

    def get_callback_url(self, request: HttpRequest, app: Any) -> str:
        return callback_url(self.stored.organization.slug)

    @cached_property
    def openid_config(self) -> dict[str, Any]:
        return msgspec.structs.asdict(discover(self.stored.issuer))

    def begin(self, next: str) -> str:
        """Return the provider's URL to send the browser to."""
        nonce = secrets.token_urlsafe()
        redirect = self.provider.redirect(
            self.request,
            "login",
            next,
            data=nonce,
            scope=["openid", "email", "profile", *self.stored.scopes.split()],
            auth_params={"nonce": nonce},
        )
        # allauth adds a second `?` to an endpoint that has a query of its own.
        path, _, query = redirect.url.partition("?")
        return f"{path}?{query.replace('?', '&')}"

    def finish(self) -> tuple[dict[str, Any], str]:
        """The provider's claims about whoever came back, and where they were going."""
        try:
            state = self.provider.unstash_redirect_state(
                self.request, self.request.GET.get("state")
            )
        except PermissionDenied:
            raise ValidationError("This sign-in began elsewhere, or too long ago.") from None
        if (said := self.request.GET.get("error")) in ("server_error", "temporarily_unavailable"):
            raise ValidationError(OUTAGE.format(said))
        if "code" not in self.request.GET:
            raise ValidationError("The provider did not sign you in.")
        try:
            return self._claims(state), state.get("next", "")
        except OutboundError as error:
            raise ValidationError(str(error)) from None
        except _BAD_ANSWER:  # their messages can quote tokens
            raise ValidationError(
                "The provider's answer was not accepted. An owner should check the client id and"
                " secret, and the redirect address."
            ) from None

    def _claims(self, state: dict[str, Any]) -> dict[str, Any]:
        client = self.get_client(self.request, self.app)
        tokens = self.get_access_token_data(
            self.request, self.app, client, state["pkce_code_verifier"]
        )
        claims: dict[str, Any] = self._decode_id_token(self.app, tokens["id_token"])
        more = self._fetch_user_info(tokens["access_token"]) if self.profile_url else claims
        if claims["nonce"] != state["data"] or claims["sub"] != more["sub"]:
            raise OAuth2Error
        if more.get("email", claims.get("email")) != claims.get("email"):
            claims.pop("email_verified", None)  # that claim was about another address
        return claims | dict(more)
