from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed

from policies.tenants.models import Token, User
from policies.tenants.tokens import digest, live_tokens


class ApiToken(TokenAuthentication):
    keyword = "Bearer"
    kind, called = Token.Kind.API, "an API token"

    def authenticate_credentials(self, key: str) -> tuple[User, Token]:
        tokens = live_tokens(self.kind).select_related(
            "member__user", "member__organization", "member__team"
        )
        token = tokens.filter(digest=digest(key)).first()
        if token is None:
            raise AuthenticationFailed(f"The token is unknown or revoked, or is not {self.called}.")
        return token.member.user, token


class HookToken(ApiToken):
    kind, called = Token.Kind.HOOK, "a hook token"


class ApiTokenScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = ApiToken
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class HookTokenScheme(ApiTokenScheme):  # type: ignore[no-untyped-call]
    target_class = HookToken
    name = "hookToken"
