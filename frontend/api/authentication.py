from typing import Any, cast

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request

from policies.tenants.last_use import note_use
from policies.tenants.models import Scope, Token, User
from policies.tenants.service_accounts import require_scope
from policies.tenants.tokens import digest, live_tokens


class ApiToken(TokenAuthentication):
    keyword = "Bearer"
    kind, called = Token.Kind.API, "an API token"

    def authenticate_credentials(self, key: str) -> tuple[User, Token]:
        tokens = live_tokens(self.kind).select_related(
            "member__user", "member__organization", "member__team", "member__account"
        )
        token = tokens.filter(digest=digest(key)).first()
        if token is None:
            raise AuthenticationFailed(
                f"The token is unknown, revoked or expired, or is not {self.called}."
            )
        note_use(token)
        return token.member.user, token


class HookToken(ApiToken):
    kind, called = Token.Kind.HOOK, "a hook token"


def scope_of(view: object, method: str) -> Scope | None:
    scopes: dict[str, Scope] = getattr(view, "scopes", {})
    return scopes.get("GET" if method == "HEAD" else method)


class WithinScope(IsAuthenticated):
    """A service account reaches only the methods that a view lists in its `scopes`."""

    def has_permission(self, request: Request, view: Any) -> bool:
        if not super().has_permission(request, view):
            return False
        require_scope(cast(Token, request.auth).member, scope_of(view, request.method or ""))
        return True


class ApiTokenScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = ApiToken
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class HookTokenScheme(ApiTokenScheme):  # type: ignore[no-untyped-call]
    target_class = HookToken
    name = "hookToken"
