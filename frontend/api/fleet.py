from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from approvals.fleet import rollout
from approvals.fleet.coverage import STATES, coverage_of, people_for
from approvals.fleet.models import Denial
from frontend.api.base import AUDITED, OrgView, Strict
from policies.tenants.models import Member


class LastDenialSerializer(Strict):
    decision = serializers.UUIDField(source="id")
    at = serializers.DateTimeField()
    outcome = serializers.ChoiceField(Denial.Outcome.values)


class CoveredAgentSerializer(Strict):
    client = serializers.CharField()
    service = serializers.CharField(help_text="A service's token; empty for the person's own.")
    last_seen = serializers.DateTimeField()
    silent = serializers.BooleanField()
    denial = LastDenialSerializer(allow_null=True)


class CheckedAgentSerializer(Strict):
    client = serializers.CharField()
    checked_at = serializers.DateTimeField()


class CoverageSerializer(Strict):
    person = serializers.CharField(source="member.email")
    team = serializers.CharField(source="member.team.slug")
    agents = CoveredAgentSerializer(many=True)
    checkups = CheckedAgentSerializer(
        source="checked",
        many=True,
        help_text="Agents that `doctor` has tried, and that have sent nothing else.",
    )
    standing = serializers.CharField(
        help_text="`connected`, `silent` or `never`, by the person's own agents and not services."
    )


class CoverageQuery(serializers.Serializer[None]):
    team = serializers.SlugField(required=False)
    state = serializers.ChoiceField(list(STATES), required=False)


class AlternativeSerializer(Strict):
    form = serializers.CharField(help_text="`plist` or `registry`.")
    place = serializers.CharField(help_text="The preference domain, or the registry key.")
    name = serializers.CharField(help_text="A name for the file.")
    content = serializers.CharField()


class ManagedFileSerializer(Strict):
    client = serializers.CharField()
    path = serializers.CharField()
    content = serializers.CharField()
    transport = serializers.ChoiceField(["http", "relay"])
    needs = serializers.ListField(child=serializers.CharField(), help_text="Files it reads.")
    gap = serializers.CharField(help_text="Where it cannot fail closed as the team chose.")
    alternatives = AlternativeSerializer(many=True, help_text="For sources that outrank the file.")


class RolloutSerializer(Strict):
    command = serializers.CharField(help_text="What a developer runs.")
    files = ManagedFileSerializer(many=True, help_text="For device management.")


class RolloutQuery(serializers.Serializer[None]):
    system = serializers.ChoiceField(list(rollout.SYSTEMS), default="linux")
    team = serializers.SlugField(required=False, help_text="Whose `on_error` the hooks follow.")
    private = serializers.BooleanField(default=False, help_text="The address is a private one.")
    lock = serializers.BooleanField(default=False, help_text="Claude Code runs only managed hooks.")
    no_bypass = serializers.BooleanField(
        default=False, help_text="Claude Code's bypass mode is disabled."
    )


class CoverageList(OrgView, ListAPIView[Member]):
    scopes = AUDITED
    queryset = Member.objects.none()
    serializer_class = CoverageSerializer
    parameters = [CoverageQuery]

    @extend_schema(parameters=parameters)
    def get(self, request: Request, *args: object, **kwargs: object) -> Response:
        """Each person's agents: when they were last seen, and whether they obey."""
        covered = coverage_of(self.paginate_queryset(self.get_queryset()) or [], self.member)
        return self.get_paginated_response(CoverageSerializer(covered, many=True).data)

    def get_queryset(self) -> QuerySet[Member]:
        query = CoverageQuery(data=self.request.query_params)
        query.is_valid(raise_exception=True)
        return people_for(self.member, **query.validated_data)


class Rollout(OrgView):
    parameters = [RolloutQuery]

    @extend_schema(parameters=parameters, responses=RolloutSerializer)
    def get(self, request: Request, **_: str) -> Response:
        """The connect command, and each agent's managed settings."""
        query = RolloutQuery(data=request.query_params)
        query.is_valid(raise_exception=True)
        given = query.validated_data
        team = self.team_in(given, "team") or self.member.team
        choices = {name: given[name] for name in ("private", "lock", "no_bypass")}
        files = rollout.managed_files(team, given["system"], **choices)
        command = rollout.command(
            self.member.organization.slug, windows=given["system"] == "windows"
        )
        return Response(RolloutSerializer({"command": command, "files": files}).data)
