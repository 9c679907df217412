"""A policy file kept in git: planning it, applying it, and its schema."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import RetrieveAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from frontend.api.base import ApiView, OrgView
from frontend.api.policy_sets import NewAssignmentSerializer, Sets, SourceSerializer
from frontend.api.replays import NotJudgedSerializer, RuleChangeSerializer
from policies.engine.rules.schema import policy_schema
from policies.replay import report, runs
from policies.replay.models import Replay
from policies.sets.applying import Placement, apply_and_assign
from policies.sets.planning import plan_file
from policies.sets.publishing import NOTE_LIMIT
from policies.tenants.models import Scope


class FileSerializer(SourceSerializer, NewAssignmentSerializer):
    teams = serializers.ListField(
        child=serializers.CharField(max_length=100),
        default=list,
        max_length=1000,
        help_text="Assign it to these. Other teams' assignments stay.",
    )
    baseline = serializers.BooleanField(
        default=None, allow_null=True, help_text="By default, as the set is now."
    )
    replace_draft = serializers.BooleanField(
        default=False, help_text="Drop what people have saved in the draft."
    )


class ApplySerializer(FileSerializer):
    note = serializers.CharField(default="", allow_blank=True, max_length=NOTE_LIMIT)
    draft = serializers.BooleanField(default=False, help_text="Only save it as the draft.")


class NewPlanSerializer(FileSerializer):
    days = serializers.IntegerField(default=runs.USUAL_DAYS, min_value=1, max_value=runs.MOST_DAYS)


class AppliedSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    version = serializers.IntegerField(allow_null=True)
    changed = serializers.BooleanField()
    standing = serializers.CharField(help_text="Where the set applies, as a sentence.")
    remark = serializers.CharField(help_text="What became of work in the draft.")
    warnings = serializers.ListField(child=serializers.CharField())


class TotalsSerializer(serializers.Serializer[Any]):
    id = serializers.UUIDField()
    state = serializers.ChoiceField(Replay.State.choices)
    teams = serializers.ListField(child=serializers.CharField())
    days = serializers.IntegerField()
    done = serializers.IntegerField()
    total = serializers.IntegerField(allow_null=True)
    capped = serializers.BooleanField(help_text="Only the newest calls are replayed.")
    stricter = serializers.IntegerField()
    looser = serializers.IntegerField()
    unchanged = serializers.IntegerField()
    not_judged = serializers.IntegerField()
    by_rule = RuleChangeSerializer(many=True, help_text=f"The {report.MOST_RULES} largest.")
    by_reason = NotJudgedSerializer(many=True)
    unseen_rules = serializers.ListField(child=serializers.CharField())


class PlanSerializer(serializers.Serializer[Any]):
    before = serializers.CharField(help_text="Where the set applies now. Empty if it is new.")
    applied = AppliedSerializer(help_text="What applying the file would answer.")
    diff = serializers.CharField()
    replay = TotalsSerializer(allow_null=True, help_text="Null if no team's policy would change.")


class Files(Sets):
    def placement_in(self, given: dict[str, Any]) -> Placement:
        terms = ("workspace_glob", "repo_glob", "dry_run", "baseline")
        return Placement(self.teams_in(given), *map(given.pop, terms))


class Apply(Files):
    scopes = {"POST": Scope.POLICY_PUBLISH}

    @extend_schema(request=ApplySerializer, responses=AppliedSerializer)
    def post(self, request: Request, **_: str) -> Response:
        """Publish a file and assign it, or do neither. A repeat changes nothing."""
        given = ApplySerializer.checked(request.data)
        placement, member = self.placement_in(given), self.member
        applied = apply_and_assign(member.organization, placement=placement, **given, actor=member)
        return Response(AppliedSerializer(applied).data)


class NewPlan(Files):
    scopes = {"POST": Scope.POLICY_CHECK}

    @extend_schema(request=NewPlanSerializer, responses=PlanSerializer)
    def post(self, request: Request, **_: str) -> Response:
        """Say what applying a file would do, and start its replay. No policy or draft changes."""
        given = NewPlanSerializer.checked(request.data)
        placement, days, member = self.placement_in(given), given.pop("days"), self.member
        plan = plan_file(member.organization, placement=placement, **given, actor=member)
        replay = runs.start_planned(member.organization, plan, days, actor=member)
        shown = vars(plan) | {"replay": replay and report.totals_of(replay)}
        return Response(PlanSerializer(shown).data)


class PlanReplay(OrgView, RetrieveAPIView[Replay]):
    scopes = {"GET": Scope.POLICY_CHECK}
    queryset = Replay.objects.none()
    serializer_class = TotalsSerializer
    lookup_field = "id"

    def get_queryset(self) -> QuerySet[Replay]:
        return runs.replays_for(self.member, planned=True)

    def get(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        """The totals of a plan's replay so far. They name no call and no person."""
        return Response(TotalsSerializer(report.totals_of(self.get_object())).data)


class PolicySchema(ApiView):
    authentication_classes, permission_classes = (), ()

    @extend_schema(exclude=True)
    def get(self, request: Request) -> Response:
        """The JSON Schema of a policy file, for editors. It needs no token."""
        return Response(policy_schema())
