from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import ListAPIView, RetrieveDestroyAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from frontend.api.base import OrgView, Strict
from frontend.api.tokens import NewTokenSerializer, RotationSerializer, TokenSerializer, shown_once
from policies.tenants import service_accounts
from policies.tenants.access import tokens_for
from policies.tenants.models import Scope, ServiceAccount
from policies.tenants.rotation import rotate_account
from policies.tenants.tokens import expiry_within


class ConversionSerializer(Strict):
    name = serializers.CharField(
        max_length=100, required=False, help_text="By default, the token's."
    )
    scopes = serializers.ListField(
        child=serializers.ChoiceField(Scope.values),
        required=False,
        help_text="An API token needs some. A hook token gets `hooks`.",
    )
    org_wide = serializers.BooleanField(
        required=False,
        help_text="Whether it reaches every team. By default, it does if you and its maker do.",
    )


class ServiceAccountSerializer(Strict):
    id = serializers.UUIDField(read_only=True)
    name = serializers.CharField(max_length=100)
    team = serializers.CharField(
        required=False, help_text="Whose policy its hook calls follow. By default, your own."
    )
    scopes = serializers.ListField(child=serializers.ChoiceField(Scope.values), allow_empty=False)
    org_wide = serializers.BooleanField(
        required=False,
        help_text="Whether it reaches every team. By default, it does if its maker does.",
    )
    expires_at = serializers.DateTimeField(
        write_only=True, required=False, allow_null=True, help_text="When its token stops working."
    )
    created_at = serializers.DateTimeField(read_only=True)
    tokens = TokenSerializer(many=True, read_only=True, source="member.tokens")


class NewServiceAccountSerializer(ServiceAccountSerializer):
    token = serializers.CharField(read_only=True, help_text="Shown only this once.")


class Accounts(OrgView):
    queryset = ServiceAccount.objects.none()
    serializer_class = ServiceAccountSerializer
    lookup_field = "id"

    def get_queryset(self) -> QuerySet[ServiceAccount]:
        return service_accounts.accounts_for(self.member)


class AccountList(Accounts, ListAPIView[ServiceAccount]):
    @extend_schema(responses={201: NewServiceAccountSerializer})
    def post(self, request: Request, **_: str) -> Response:
        """Make a service account, with its first token."""
        given = ServiceAccountSerializer.checked(request.data)
        given["team"] = self.team_in(given, "team") or self.member.team
        given["expires_at"] = expiry_within(self.token_ends, given.get("expires_at"))
        account, secret = service_accounts.create_account(**given, actor=self.member)
        return Response({**ServiceAccountSerializer(account).data, "token": secret}, status=201)


class AccountDetail(Accounts, RetrieveDestroyAPIView[ServiceAccount]):
    def perform_destroy(self, instance: ServiceAccount) -> None:
        service_accounts.remove_account(instance, actor=self.member)


class Rotate(Accounts):
    @extend_schema(request=RotationSerializer, responses={201: NewTokenSerializer})
    def post(self, request: Request, **_: str) -> Response:
        """Give the account a new token. Those that it has work until the overlap ends."""
        account, given = self.get_object(), RotationSerializer.checked(request.data)
        return shown_once(
            *rotate_account(account, **given, limit=self.token_ends, actor=self.member)
        )


class Convert(Accounts):
    @extend_schema(request=ConversionSerializer, responses={201: ServiceAccountSerializer})
    def post(self, request: Request, id: str, **_: str) -> Response:
        """Make a service token into a service account. The token's value stays the same."""
        token = get_object_or_404(tokens_for(self.member), id=id)
        given = ConversionSerializer.checked(request.data)
        account = service_accounts.convert_token(token, **given, actor=self.member)
        return Response(ServiceAccountSerializer(account).data, status=201)
