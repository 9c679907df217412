from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.generics import ListAPIView, RetrieveAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from approvals.holds import allowances, reviews
from approvals.holds.access import approvals_for
from approvals.holds.models import Approval, Vote
from approvals.holds.statistics import figures_by_rule
from frontend.api.actions import Action, NoteSerializer
from frontend.api.base import AUDITED, OrgView, Strict
from frontend.queries.lists import ApprovalFilter


class VoteSerializer(serializers.ModelSerializer[Vote]):
    person = serializers.CharField(source="voter.email")

    class Meta:
        model = Vote
        fields = ("person", "approves", "minutes", "note", "at", "session_rule", "session_minutes")


class ApprovalSerializer(serializers.ModelSerializer[Approval]):
    person = serializers.CharField()
    team = serializers.CharField(source="team.slug")
    votes = VoteSerializer(many=True)
    payload = serializers.DictField(source="content")
    agent_waiting = serializers.BooleanField()
    standing = serializers.CharField(
        help_text="`state`, unless it has since been `withdrawn`, `cancelled` because its person"
        " left, `allowed` with the rest of its session, or has run out `unused`."
    )
    allowances = serializers.ListField(
        source="allowance_ids",
        child=serializers.UUIDField(),
        help_text="The exceptions by which its approvers allowed a rule for its session.",
    )

    class Meta:
        model = Approval
        fields = (
            *("id", "state", "rule", "demands", "person", "service", "team", "client", "host"),
            *("session", "workspace", "tool", "summary", "payload", "votes", "agent_waiting"),
            *("live", "lasting", "uses", "created_at", "decided_at", "expires_at", "standing"),
            *("escalated_at", "allowances"),
        )


class ApproveSerializer(NoteSerializer):
    minutes = serializers.IntegerField(
        required=False,
        min_value=0,
        max_value=reviews.MINUTES_LIMIT,
        help_text="Let the same call be repeated for this long, instead of once.",
    )


class AllowSerializer(NoteSerializer):
    minutes = serializers.IntegerField(
        required=False,
        min_value=1,
        max_value=allowances.MINUTES_LIMIT,
        help_text=f"By default {allowances.DEFAULT_MINUTES}.",
    )
    rule = serializers.CharField(
        required=False, max_length=200, help_text="Needed if several rules hold the call."
    )


class FiguresSerializer(serializers.Serializer[Any]):
    rule = serializers.CharField()
    requests = serializers.IntegerField()
    approved = serializers.IntegerField()
    rejected = serializers.IntegerField()
    expired = serializers.IntegerField()
    median_wait_seconds = serializers.FloatField(allow_null=True)
    approved_within_3_seconds = serializers.IntegerField()


class Approvals(OrgView):
    scopes = AUDITED
    queryset = Approval.objects.none()
    serializer_class = ApprovalSerializer
    lookup_field = "id"

    def get_queryset(self) -> QuerySet[Approval]:
        return approvals_for(self.member).prefetch_related("allowances")


class ApprovalList(Approvals, ListAPIView[Approval]):
    filterset_class = ApprovalFilter


class ApprovalDetail(Approvals, RetrieveAPIView[Approval]):
    pass


@extend_schema(request=ApproveSerializer)
class Approve(Approvals, Action):
    body = ApproveSerializer

    def act(self, found: Approval, **given: Any) -> None:
        reviews.approve(found, **given, actor=self.member, in_browser=False)


@extend_schema(request=AllowSerializer)
class AllowSession(Approvals, Action):
    """Approve the call, and allow one of its rules for its session for some minutes."""

    body = AllowSerializer

    def act(self, found: Approval, **given: Any) -> None:
        allowances.allow(found, **given, actor=self.member, in_browser=False)


@extend_schema(request=NoteSerializer)
class Reject(Approvals, Action):
    def act(self, found: Approval, **given: Any) -> None:
        reviews.reject(found, **given, actor=self.member)


@extend_schema(request=None)
class Withdraw(Approvals, Action):
    body = Strict

    def act(self, found: Approval, **given: Any) -> None:
        reviews.withdraw(found, actor=self.member)


class Figures(Approvals):
    """For each rule, how its requests of the last 30 days ended."""

    @extend_schema(
        responses=inline_serializer(
            "FiguresList",
            {
                "results": FiguresSerializer(many=True),
                "next": serializers.URLField(allow_null=True),
            },
        )
    )
    def get(self, request: Request, **_: str) -> Response:
        figures = FiguresSerializer(figures_by_rule(self.get_queryset()), many=True)
        return Response({"results": figures.data, "next": None})
