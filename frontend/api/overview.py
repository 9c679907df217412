from typing import Any

from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from frontend.api.base import AUDITED, OrgView, Strict
from frontend.api.mcp import McpServerSerializer
from frontend.overview.figures import WindowForm, figures_in, window_for
from frontend.overview.totals import PERIODS
from policies.onboarding.checklist import checklist_for, hide_checklist
from policies.tenants.access import require
from policies.tenants.models import Role


class CountsSerializer(serializers.Serializer[Any]):
    decisions = serializers.IntegerField()
    stopped = serializers.IntegerField(help_text="Denied, held or put to the developer.")
    would_have_stopped = serializers.IntegerField(help_text="The same, in dry run.")


class StretchSerializer(serializers.Serializer[Any]):
    start = serializers.DateTimeField()
    verdicts = serializers.DictField(child=serializers.IntegerField())


class RuleCountSerializer(serializers.Serializer[Any]):
    rule = serializers.CharField()
    verdict = serializers.CharField(help_text="The one that it gave most often.")
    count = serializers.IntegerField()


class NoisyRuleSerializer(serializers.Serializer[Any]):
    rule = serializers.CharField()
    reports = serializers.IntegerField(help_text="Wrong blocks that were not dismissed.")
    exceptions = serializers.IntegerField(help_text="Asked for, and not rejected.")
    approved = serializers.IntegerField(help_text="Held calls that a person let through.")


class BandSerializer(serializers.Serializer[Any]):
    from_us = serializers.IntegerField()
    under_us = serializers.IntegerField(allow_null=True)
    count = serializers.IntegerField()


class LatencySerializer(serializers.Serializer[Any]):
    bands = BandSerializer(many=True)
    p50 = BandSerializer(allow_null=True)
    p99 = BandSerializer(allow_null=True)


class WaitingSerializer(serializers.Serializer[Any]):
    approvals = serializers.IntegerField()
    exceptions = serializers.IntegerField()
    reports = serializers.IntegerField()


class SilentPersonSerializer(serializers.Serializer[Any]):
    person = serializers.CharField()
    team = serializers.CharField()
    last_at = serializers.DateTimeField()


class SilenceSerializer(serializers.Serializer[Any]):
    count = serializers.IntegerField()
    never_seen = serializers.IntegerField()
    people = SilentPersonSerializer(many=True, help_text="Those who fell silent most recently.")


class OverviewSerializer(serializers.Serializer[Any]):
    since = serializers.DateTimeField()
    until = serializers.DateTimeField()
    behind = serializers.BooleanField(help_text="A record has waited a minute to be counted.")
    counts = CountsSerializer()
    over_time = StretchSerializer(many=True)
    top_rules = RuleCountSerializer(many=True)
    dry_run_rules = RuleCountSerializer(many=True)
    noisiest_rules = NoisyRuleSerializer(many=True)
    latency = LatencySerializer()
    waiting = WaitingSerializer()
    open_findings = serializers.DictField(child=serializers.IntegerField())
    mcp_servers = McpServerSerializer(many=True)
    silent = SilenceSerializer()


class Overview(OrgView):
    scopes = AUDITED
    serializer_class = OverviewSerializer
    parameters = [WindowForm]

    @extend_schema(
        parameters=[
            OpenApiParameter("period", enum=list(PERIODS), default="week"),
            OpenApiParameter("team"),
        ]
    )
    def get(self, request: Request, **_: str) -> Response:
        """The overview's figures, over what the caller may read."""
        window = window_for(self.member, request.query_params)
        return Response(OverviewSerializer(figures_in(window)).data)


class ChecklistSerializer(Strict):
    made_a_team = serializers.BooleanField(read_only=True)
    connected_an_agent = serializers.BooleanField(read_only=True)
    saw_a_decision = serializers.BooleanField(read_only=True)
    left_dry_run = serializers.BooleanField(read_only=True)
    hidden = serializers.BooleanField()


class Checklist(OrgView):
    serializer_class = ChecklistSerializer

    def get(self, request: Request, **_: str) -> Response:
        """How far the organization has come with its first steps."""
        return Response(ChecklistSerializer(checklist_for(self.member)).data)

    def put(self, request: Request, **_: str) -> Response:
        """Hide the checklist from the overview, or show it again."""
        require(self.member, Role.ADMIN)
        hide_checklist(**ChecklistSerializer.checked(request.data), actor=self.member)
        return self.get(request)
