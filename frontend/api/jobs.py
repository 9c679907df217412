from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import ListAPIView, RetrieveDestroyAPIView
from rest_framework.permissions import AllowAny
from rest_framework.request import Request
from rest_framework.response import Response

from approvals.fleet import jobs, trust_rules
from approvals.fleet.issuers import IssuerAway
from approvals.fleet.models import TrustRule
from frontend.api.base import ApiView, OrgView, Strict
from frontend.api.devices import SignInsBegun


class TrustRuleSerializer(Strict):
    id = serializers.UUIDField(read_only=True)
    name = serializers.CharField(
        source="account.name", max_length=100, help_text="What records call its jobs."
    )
    team = serializers.CharField(source="account.team", help_text="Whose policy its jobs follow.")
    issuer = serializers.CharField(max_length=500)
    audience = serializers.CharField(
        max_length=500, required=False, help_text="By default, the service's address."
    )
    subject = serializers.CharField(max_length=500, help_text="`*` stands for any text.")
    minutes = serializers.IntegerField(
        min_value=1,
        max_value=trust_rules.MOST_MINUTES,
        default=trust_rules.USUAL_MINUTES,
        help_text="How long a job's hook token works.",
    )


class JobTokenSerializer(Strict):
    org = serializers.SlugField(max_length=80, write_only=True)
    id_token = serializers.CharField(max_length=16_384, write_only=True, help_text="It works once.")
    token = serializers.CharField(read_only=True, help_text="A hook token, shown only this once.")
    team = serializers.CharField(read_only=True)
    expires_at = serializers.DateTimeField(read_only=True)


class TrustRules(OrgView):
    queryset = TrustRule.objects.none()
    serializer_class = TrustRuleSerializer
    lookup_field = "id"

    def get_queryset(self) -> QuerySet[TrustRule]:
        return trust_rules.rules_for(self.member)


class TrustRuleList(TrustRules, ListAPIView[TrustRule]):
    @extend_schema(responses={201: TrustRuleSerializer})
    def post(self, request: Request, **_: str) -> Response:
        """Let CI jobs whose OIDC token fits this rule have hook tokens."""
        given = TrustRuleSerializer.checked(request.data)
        given |= given.pop("account")
        given["team"] = self.team_in(given, "team")
        rule = trust_rules.add_rule(**given, actor=self.member)
        return Response(TrustRuleSerializer(rule).data, status=201)


class TrustRuleDetail(TrustRules, RetrieveDestroyAPIView[TrustRule]):
    """One trust rule. Removing it revokes the tokens of its running jobs."""

    def perform_destroy(self, instance: TrustRule) -> None:
        trust_rules.remove_rule(instance, actor=self.member)


class Trades(SignInsBegun):
    scope, rate = "trades", "600/min"  # a fleet of runners can sit behind one address


class JobTokens(ApiView):
    """Trades a CI job's OIDC token for a short-lived hook token."""

    authentication_classes = ()
    permission_classes = (AllowAny,)
    throttle_classes = (Trades,)

    @extend_schema(request=JobTokenSerializer, responses={201: JobTokenSerializer})
    def post(self, request: Request) -> Response:
        try:
            token, secret = jobs.trade(**JobTokenSerializer.checked(request.data))
        except IssuerAway as error:
            return Response({"error": "unavailable", "detail": str(error)}, status=503)
        made = {"token": secret, "team": token.team.slug, "expires_at": token.expires_at}
        return Response(JobTokenSerializer(made).data, status=201)
