from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import ListAPIView, RetrieveAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from approvals.analysis.marks import set_finding_state
from audit.models import Finding
from frontend.api.base import AUDITED, OrgView, Strict
from frontend.queries.lists import FindingFilter
from policies.tenants.access import findings_for


class FindingSerializer(serializers.ModelSerializer[Finding]):
    decision = serializers.UUIDField(source="record_id", read_only=True)

    class Meta:
        model = Finding
        fields = (
            *("id", "at", "rule", "severity", "state", "title", "details"),
            *("decision", "team", "person", "session"),
        )


class TriageSerializer(Strict):
    state = serializers.ChoiceField(Finding.State.values)


class Findings(OrgView):
    scopes = AUDITED
    queryset = Finding.objects.none()
    serializer_class = FindingSerializer
    lookup_field = "id"

    def get_queryset(self) -> QuerySet[Finding]:
        return findings_for(self.member)


class FindingList(Findings, ListAPIView[Finding]):
    filterset_class = FindingFilter


class FindingDetail(Findings, RetrieveAPIView[Finding]):
    @extend_schema(request=TriageSerializer)
    def patch(self, request: Request, **_: str) -> Response:
        finding, wanted = self.get_object(), TriageSerializer(data=request.data)
        wanted.is_valid(raise_exception=True)
        set_finding_state(finding, wanted.validated_data["state"], actor=self.member)
        return Response(FindingSerializer(finding).data)
