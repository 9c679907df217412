from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.generics import ListAPIView, RetrieveAPIView

from audit.models import Record
from frontend.api.base import OrgView
from frontend.filters import DecisionFilter
from policies.tenants.access import decisions_for


class DecisionSerializer(serializers.ModelSerializer[Record]):
    summary = serializers.CharField(read_only=True)
    payload = serializers.DictField(source="content", read_only=True)

    class Meta:
        model = Record
        fields: Any = (
            *("id", "seq", "at", "event", "verdict", "enforced", "answer", "rule", "summary"),
            *("team", "person", "service", "client", "host", "session", "subagent", "workspace"),
            *("tool", "call_id", "policy_versions", "duration_us", "secrets", "payload"),
        )


class Decisions(OrgView):
    queryset = Record.objects.none()
    serializer_class = DecisionSerializer
    lookup_field = "id"

    def get_queryset(self) -> QuerySet[Record]:
        return decisions_for(self.member)


class DecisionList(Decisions, ListAPIView[Record]):
    """Every hook event that the caller may read, newest first."""

    filterset_class = DecisionFilter


class DecisionDetail(Decisions, RetrieveAPIView[Record]):
    pass
