from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.generics import ListAPIView, RetrieveAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from frontend.api.base import OrgView, Strict
from policies.engine.rules import Profile
from policies.switches import METADATA_ONLY, set_switches
from policies.tenants.access import require, teams_for
from policies.tenants.models import Role, Team


class RuleIds(serializers.ListField):
    child = serializers.CharField(max_length=200, allow_blank=True)


class TeamSerializer(Strict):
    slug = serializers.CharField(read_only=True)
    profile = serializers.ChoiceField([profile.value for profile in Profile])
    disabled_rules = RuleIds(max_length=2000)
    enabled_rules = RuleIds(max_length=2000)
    trial_rules = RuleIds(max_length=2000)
    dry_run = serializers.BooleanField()
    metadata_only = serializers.BooleanField(help_text=METADATA_ONLY)
    on_error = serializers.ChoiceField(Team.OnError.values, allow_blank=True)

    def to_representation(self, instance: Team) -> dict[str, Any]:
        return super().to_representation(instance) | {"on_error": instance.effective_on_error}


class Teams(OrgView):
    queryset = Team.objects.none()
    serializer_class = TeamSerializer
    lookup_field, lookup_url_kwarg = "slug", "team"

    def get_queryset(self) -> QuerySet[Team]:
        return teams_for(self.member)


class TeamList(Teams, ListAPIView[Team]):
    pass


class TeamDetail(Teams, RetrieveAPIView[Team]):
    def patch(self, request: Request, **_: str) -> Response:
        team = self.get_object()
        require(self.member, Role.ADMIN, team)
        changes = TeamSerializer(data=request.data, partial=True)
        changes.is_valid(raise_exception=True)
        set_switches(team, changes.validated_data, actor=self.member)
        return Response(TeamSerializer(team).data)
