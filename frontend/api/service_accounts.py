from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from frontend.api.base import OrgView, Strict
from policies.tenants import service_accounts
from policies.tenants.models import Scope, ServiceAccount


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
        account, secret = service_accounts.create_account(**given, actor=self.member)
        return Response({**ServiceAccountSerializer(account).data, "token": secret}, status=201)
