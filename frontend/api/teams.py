from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.generics import ListAPIView, RetrieveAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from frontend.api.base import OrgView, Strict
from policies.engine.rules import Profile, RuleState
from policies.engine.verdicts import Outcome
from policies.teams.changes import change_teams, create_team, teams_in_full
from policies.teams.locks import overruled
from policies.teams.rules import Switch, rules_of, switch_rule
from policies.teams.switches import METADATA_ONLY, set_switches
from policies.tenants.access import require
from policies.tenants.models import Role, Team

PROFILES = [profile.value for profile in Profile]


class RuleIds(serializers.ListField):
    child = serializers.CharField(max_length=200, allow_blank=True)


class TeamSetSerializer(serializers.Serializer[Any]):
    name = serializers.CharField(source="policy_set.name")
    workspace_glob = serializers.CharField(allow_blank=True)
    repo_glob = serializers.CharField(allow_blank=True)
    dry_run = serializers.BooleanField()


class TeamSerializer(Strict):
    slug = serializers.CharField(read_only=True)
    profile = serializers.ChoiceField(PROFILES)
    disabled_rules = RuleIds(max_length=2000)
    enabled_rules = RuleIds(max_length=2000, help_text="On although the profile leaves them out.")
    trial_rules = RuleIds(max_length=2000, help_text="In dry run although the team is not.")
    dry_run = serializers.BooleanField()
    metadata_only = serializers.BooleanField(help_text=METADATA_ONLY)
    on_error = serializers.ChoiceField(Team.OnError.values, allow_blank=True)
    sets = TeamSetSerializer(source="assignments", many=True, read_only=True)
    members = serializers.IntegerField(source="size", read_only=True)

    def to_representation(self, instance: Team) -> dict[str, Any]:
        return super().to_representation(instance) | {"on_error": instance.effective_on_error}


class TeamDetailSerializer(TeamSerializer):
    warnings = serializers.ListField(
        child=serializers.CharField(),
        required=False,
        help_text="Where a switch and a lock disagree, if they do.",
    )

    def to_representation(self, instance: Team) -> dict[str, Any]:
        shown, warnings = super().to_representation(instance), overruled(instance)
        return shown | {"warnings": warnings} if warnings else shown


class NewTeamSerializer(Strict):
    slug = serializers.CharField(max_length=50)
    profile = serializers.ChoiceField(PROFILES, default=Profile.STANDARD.value)
    dry_run = serializers.BooleanField(default=True)


class TeamChangesSerializer(Strict):
    teams = serializers.ListField(
        child=serializers.CharField(max_length=50), min_length=1, max_length=1000
    )
    profile = serializers.ChoiceField(PROFILES, required=False)
    dry_run = serializers.BooleanField(required=False)
    assign = serializers.CharField(required=False, max_length=200, help_text="A set to add.")
    unassign = serializers.CharField(required=False, max_length=200, help_text="A set to remove.")


class RuleSwitchSerializer(Strict):
    switch = serializers.ChoiceField(Switch.values)


class TeamRuleSerializer(serializers.Serializer[Any]):
    id = serializers.CharField(source="active.id")
    effect = serializers.ChoiceField([one.value for one in Outcome], source="active.effect")
    reason = serializers.CharField(source="active.rule.reason")
    state = serializers.ChoiceField([one.value for one in RuleState])
    in_force = serializers.BooleanField(help_text="It is enforced, and has all that it depends on.")
    switch = serializers.ChoiceField(Switch.values)
    because = serializers.CharField(allow_blank=True)
    locked = serializers.BooleanField(source="active.locked")
    origin = serializers.CharField(source="active.source", help_text="builtin, or set@version.")
    workspace_glob = serializers.CharField(source="active.workspace_glob", allow_blank=True)
    repo_glob = serializers.CharField(source="active.repo_glob", allow_blank=True)


def _whole_list(name: str, row: type[serializers.Serializer[Any]]) -> Any:
    following = serializers.URLField(allow_null=True, help_text="Always null.")
    return inline_serializer(name, {"results": row(many=True), "next": following})


RULES = _whole_list("TeamRules", TeamRuleSerializer)


class Teams(OrgView):
    queryset = Team.objects.none()
    serializer_class = TeamSerializer
    lookup_field, lookup_url_kwarg = "slug", "team"

    def get_queryset(self) -> QuerySet[Team]:
        return teams_in_full(self.member)

    def shown(self, *teams: Team) -> Any:
        fresh = self.get_queryset().filter(id__in=[team.id for team in teams])
        return TeamSerializer(fresh, many=True).data


class TeamList(Teams, ListAPIView[Team]):
    @extend_schema(request=NewTeamSerializer, responses={201: TeamSerializer})
    def post(self, request: Request, **_: str) -> Response:
        """Make a team. It starts in dry run, unless told otherwise."""
        require(self.member, Role.ADMIN)
        wanted = NewTeamSerializer.checked(request.data)
        team = create_team(self.member.organization, **wanted, actor=self.member)
        return Response(self.shown(team)[0], status=201)


class TeamChanges(Teams):
    @extend_schema(request=TeamChangesSerializer, responses=_whole_list("Teams", TeamSerializer))
    def post(self, request: Request, **_: str) -> Response:
        """Change several teams at once: all of them, or none."""
        teams = change_teams(**TeamChangesSerializer.checked(request.data), actor=self.member)
        return Response({"results": self.shown(*teams), "next": None})


class TeamDetail(Teams, RetrieveAPIView[Team]):
    serializer_class = TeamDetailSerializer

    @extend_schema(request=TeamSerializer)
    def patch(self, request: Request, **_: str) -> Response:
        """Set the switches that the body names."""
        team = self.get_object()
        require(self.member, Role.ADMIN, team)
        changes = TeamSerializer(data=request.data, partial=True)
        changes.is_valid(raise_exception=True)
        set_switches(team, changes.validated_data, actor=self.member)
        return Response(TeamDetailSerializer(self.get_object()).data)


class TeamRules(Teams):
    @extend_schema(responses=RULES)
    def get(self, request: Request, **_: str) -> Response:
        """Every rule of the team, on or off, with where it comes from."""
        rules = TeamRuleSerializer(rules_of(self.get_object()), many=True)
        return Response({"results": rules.data, "next": None})


class TeamRuleSwitch(Teams):
    @extend_schema(request=RuleSwitchSerializer, responses=RULES)
    def put(self, request: Request, rule: str, **_: str) -> Response:
        """Switch a rule that is not locked. Sets can share an id, so the answer is a list."""
        team = self.get_object()
        require(self.member, Role.ADMIN, team)
        switch = Switch(RuleSwitchSerializer.checked(request.data)["switch"])
        switch_rule(team, rule, switch, actor=self.member)
        named = [one for one in rules_of(team) if one.active.id == rule.lower()]
        return Response({"results": TeamRuleSerializer(named, many=True).data, "next": None})
