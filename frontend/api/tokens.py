from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import DestroyAPIView, ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from frontend.api.base import OrgView, Strict
from policies.tenants.access import tokens_for
from policies.tenants.models import Token
from policies.tenants.tokens import issue_token, revoke_token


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


class NewTokenSerializer(TokenSerializer):
    token = serializers.CharField(read_only=True, help_text="Shown only this once.")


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
        team = self.team_in(given, "service_team")
        token, secret = issue_token(
            self.member, given["kind"], given["name"], service_team=team, actor=self.member
        )
        return Response({**TokenSerializer(token).data, "token": secret}, status=201)


class TokenDetail(Tokens, DestroyAPIView[Token]):
    """Revokes the token. It stays listed."""

    def perform_destroy(self, instance: Token) -> None:
        revoke_token(instance, actor=self.member)
