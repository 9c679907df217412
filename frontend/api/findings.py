from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.generics import ListAPIView, RetrieveAPIView

from audit.models import Finding
from frontend.api.base import OrgView
from frontend.filters import FindingFilter
from policies.tenants.access import findings_for


class FindingSerializer(serializers.ModelSerializer[Finding]):
    decision = serializers.UUIDField(source="record_id", read_only=True)

    class Meta:
        model = Finding
        fields = (
            *("id", "at", "rule", "severity", "title", "details"),
            *("decision", "team", "person", "session"),
        )


class Findings(OrgView):
    queryset = Finding.objects.none()
    serializer_class = FindingSerializer
    lookup_field = "id"

    def get_queryset(self) -> QuerySet[Finding]:
        return findings_for(self.member)


class FindingList(Findings, ListAPIView[Finding]):
    filterset_class = FindingFilter


class FindingDetail(Findings, RetrieveAPIView[Finding]):
    pass
