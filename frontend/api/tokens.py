from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import DestroyAPIView, ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from frontend.api.base import OrgView, Strict
from policies.tenants.access import tokens_for
from policies.tenants.models import Token
from policies.tenants.rotation import MOST_OVERLAP_HOURS, OVERLAP_HOURS, rotate_token
from policies.tenants.tokens import expiry_within, issue_token, revoke_token


class TokenSerializer(Strict):
    id = serializers.UUIDField(read_only=True)
    kind = serializers.ChoiceField(Token.Kind.values)
    name = serializers.CharField(max_length=100)
    service_team = serializers.CharField(
        required=False, allow_null=True, help_text="Makes it a service's token, under this team."
    )
    person = serializers.CharField(source="member.email", read_only=True)
    prefix = serializers.CharField(read_only=True)
    created_at = serializers.DateTimeField(read_only=True)
    revoked_at = serializers.DateTimeField(read_only=True, allow_null=True)
    expires_at = serializers.DateTimeField(
        required=False,
        allow_null=True,
        help_text="When it stops working. By default, when yours does.",
    )
    rotated_at = serializers.DateTimeField(read_only=True, allow_null=True)
    last_used_at = serializers.DateTimeField(
        read_only=True, allow_null=True, help_text="To within a minute."
    )


class RotationSerializer(Strict):
    overlap_hours = serializers.FloatField(
        default=OVERLAP_HOURS,
        min_value=0,
        max_value=MOST_OVERLAP_HOURS,
        help_text="How long the old token works on.",
    )
    expires_at = serializers.DateTimeField(
        required=False, help_text="By default, the new token lasts as long as the old one did."
    )


class NewTokenSerializer(TokenSerializer):
    token = serializers.CharField(read_only=True, help_text="Shown only this once.")


def shown_once(token: Token, secret: str) -> Response:
    return Response({**TokenSerializer(token).data, "token": secret}, status=201)


class Tokens(OrgView):
    queryset = Token.objects.none()
    serializer_class = TokenSerializer
    lookup_field = "id"

    def get_queryset(self) -> QuerySet[Token]:
        return tokens_for(self.member)


class TokenList(Tokens, ListAPIView[Token]):
    @extend_schema(responses={201: NewTokenSerializer})
    def post(self, request: Request, **_: str) -> Response:
        given = TokenSerializer.checked(request.data)
        given["service_team"] = self.team_in(given, "service_team")
        given["expires_at"] = expiry_within(self.token_ends, given.get("expires_at"))
        return shown_once(*issue_token(self.member, **given, actor=self.member))


class TokenDetail(Tokens, DestroyAPIView[Token]):
    """Revokes the token. It stays listed."""

    def perform_destroy(self, instance: Token) -> None:
        revoke_token(instance, actor=self.member)


class Rotate(Tokens):
    @extend_schema(request=RotationSerializer, responses={201: NewTokenSerializer})
    def post(self, request: Request, **_: str) -> Response:
        """Replace the token with a new one. The old one works until the overlap ends."""
        token, given = self.get_object(), RotationSerializer.checked(request.data)
        return shown_once(*rotate_token(token, **given, limit=self.token_ends, actor=self.member))
