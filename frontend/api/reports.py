from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import ListAPIView, RetrieveAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from approvals.holds import reports
from approvals.holds.access import reports_for
from approvals.holds.models import Report
from frontend.api.actions import Action, NoteSerializer
from frontend.api.base import AUDITED, OrgView, Strict
from frontend.queries.lists import ReportFilter
from policies.tenants.access import decisions_for


class ReportSerializer(serializers.ModelSerializer[Report]):
    team = serializers.CharField(source="team.slug")
    reporter = serializers.CharField()
    reviewer = serializers.CharField(allow_null=True)
    decision = serializers.UUIDField(source="record_id")

    class Meta:
        model = Report
        fields = (
            *("id", "state", "rule", "decision", "team", "reporter", "comment"),
            *("reviewer", "note", "saved_in", "created_at"),
        )


class NewReportSerializer(Strict):
    decision = serializers.UUIDField()
    comment = serializers.CharField(required=False, allow_blank=True)


class Reports(OrgView):
    scopes = AUDITED
    queryset = Report.objects.none()
    serializer_class = ReportSerializer
    lookup_field = "id"

    def get_queryset(self) -> QuerySet[Report]:
        return reports_for(self.member)


class ReportList(Reports, ListAPIView[Report]):
    """Reports that a rule stopped honest work."""

    filterset_class = ReportFilter

    @extend_schema(request=NewReportSerializer, responses={201: ReportSerializer})
    def post(self, request: Request, **_: str) -> Response:
        given = NewReportSerializer.checked(request.data)
        record = get_object_or_404(decisions_for(self.member), id=given.pop("decision"))
        report = reports.report_wrong_block(record, **given, actor=self.member)
        return Response(ReportSerializer(report).data, status=201)


class ReportDetail(Reports, RetrieveAPIView[Report]):
    pass


@extend_schema(request=NoteSerializer)
class Confirm(Reports, Action):
    def act(self, found: Report, **given: Any) -> None:
        reports.settle(found, True, **given, actor=self.member)


@extend_schema(request=NoteSerializer)
class Dismiss(Reports, Action):
    def act(self, found: Report, **given: Any) -> None:
        reports.settle(found, False, **given, actor=self.member)


@extend_schema(request=None)
class SaveAsTest(Reports, Action):
    body = Strict

    def act(self, found: Report, **given: Any) -> None:
        reports.save_as_test(found, actor=self.member)
