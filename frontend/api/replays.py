from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import ListAPIView, RetrieveAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from frontend.api.base import OrgView, Strict
from frontend.api.policy_sets import Sets
from policies.replay import report, runs
from policies.replay.models import Replay, Result


class ReplaySerializer(serializers.ModelSerializer[Replay]):
    policy_set = serializers.UUIDField(source="policy_set_id")
    teams = serializers.ListField(source="teams.all", child=serializers.CharField())
    outdated = serializers.BooleanField(help_text="The draft has changed since.")
    unseen_rules = serializers.ListField(
        child=serializers.CharField(), help_text="Changed by the draft, but not replayed."
    )

    class Meta:
        model = Replay
        fields = (
            *("id", "policy_set", "author", "teams", "days", "started_at"),
            *("state", "done", "total", "outdated", "unseen_rules"),
        )


class NewReplaySerializer(Strict):
    teams = serializers.ListField(
        child=serializers.CharField(),
        default=list,
        help_text="By default, those of yours that follow the set, or else all of yours.",
    )
    days = serializers.IntegerField(default=runs.USUAL_DAYS, min_value=1, max_value=runs.MOST_DAYS)


class RuleChangeSerializer(serializers.Serializer[Any]):
    rule = serializers.CharField()
    published = serializers.CharField()
    draft = serializers.CharField()
    count = serializers.IntegerField()


class ChangeTallySerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    stricter = serializers.IntegerField()
    looser = serializers.IntegerField()


class NotJudgedSerializer(serializers.Serializer[Any]):
    kind = serializers.CharField()
    reason = serializers.CharField()
    count = serializers.IntegerField()


class ReplayReportSerializer(serializers.Serializer[Any]):
    stricter = serializers.IntegerField()
    looser = serializers.IntegerField()
    unchanged = serializers.IntegerField()
    not_judged = serializers.IntegerField()
    by_rule = RuleChangeSerializer(many=True)
    by_team = ChangeTallySerializer(many=True)
    by_person = ChangeTallySerializer(many=True)
    by_reason = NotJudgedSerializer(many=True)


class ReplayResultSerializer(serializers.ModelSerializer[Result]):
    decision = serializers.UUIDField(source="record_id")

    class Meta:
        model = Result
        fields = ("decision", *report.FILTERS)


class ReplayList(Sets, ListAPIView[Replay]):
    serializer_class = ReplaySerializer

    def get_queryset(self) -> QuerySet[Replay]:
        stored = self.stored()
        return runs.replays_for(self.member).filter(policy_set=stored)

    @extend_schema(request=NewReplaySerializer, responses={202: ReplaySerializer})
    def post(self, request: Request, **_: str) -> Response:
        """Start a replay of the draft. It cancels your earlier one of this set."""
        stored, given = self.stored(), NewReplaySerializer.checked(request.data)
        replay = runs.start(stored, self.teams_in(given), **given, actor=self.member)
        return Response(ReplaySerializer(replay).data, status=202)


class Replays(OrgView):
    queryset = Replay.objects.none()
    serializer_class = ReplaySerializer
    lookup_field = "id"

    def get_queryset(self) -> QuerySet[Replay]:
        return runs.replays_for(self.member)


class ReplayDetail(Replays, RetrieveAPIView[Replay]):
    pass


class Cancel(Replays):
    @extend_schema(request=None)
    def post(self, request: Request, **_: str) -> Response:
        runs.cancel(self.get_object(), actor=self.member)
        return Response(ReplaySerializer(self.get_object()).data)


class Report(Replays):
    @extend_schema(responses=ReplayReportSerializer)
    def get(self, request: Request, **_: str) -> Response:
        return Response(ReplayReportSerializer(report.report_on(self.get_object())).data)


class ResultList(OrgView, ListAPIView[Result]):
    """The calls whose verdict would change, and those that could not be judged."""

    queryset = Result.objects.none()
    serializer_class = ReplayResultSerializer
    filterset_fields = report.FILTERS

    def get_queryset(self) -> QuerySet[Result]:
        replays = runs.replays_for(self.member)
        return get_object_or_404(replays, id=self.kwargs["id"]).results.all()
