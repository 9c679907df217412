from typing import Any

from django.db.models import QuerySet
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_view
from rest_framework import serializers
from rest_framework.generics import ListAPIView, RetrieveAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from audit.models import Record
from frontend.api.base import AUDITED, OrgView
from frontend.api.paging import WithNotices
from frontend.queries.filters import ChangeFilter, DecisionFilter, RecordFilter
from frontend.queries.paging import search_page
from policies.tenants.access import decisions_for, records_for


class IdentitySerializer(serializers.Serializer[None]):
    method = serializers.CharField(
        help_text="`signed-in`, `enrolled`, `ci-job`, `service-account`, `personal-token` or"
        " `service-token`."
    )
    by = serializers.CharField(required=False, help_text="The enrol key, or the trust rule.")
    subject = serializers.CharField(required=False, help_text="Of a CI job's OIDC token.")
    run = serializers.CharField(required=False, help_text="The CI system's id for the run.")


class DecisionSerializer(serializers.ModelSerializer[Record]):
    summary = serializers.CharField(read_only=True)
    repo = serializers.CharField(read_only=True, help_text="As host/owner/name. Empty if unknown.")
    branch = serializers.CharField(read_only=True, help_text="Empty if unknown.")
    identity = IdentitySerializer(read_only=True, allow_null=True, help_text="Null if unknown.")
    payload = serializers.DictField(source="content", read_only=True)

    class Meta:
        model = Record
        fields: Any = (
            *("id", "seq", "at", "event", "verdict", "enforced", "answer", "rule", "summary"),
            *("team", "person", "service", "client", "host", "session", "subagent", "workspace"),
            *("tool", "call_id", "policy_versions", "duration_us", "secrets", "payload"),
            *("repo", "branch", "identity"),
        )


class ChangeSerializer(serializers.ModelSerializer[Record]):
    person = serializers.CharField(source="by", read_only=True)
    subject = serializers.CharField(source="summary", read_only=True)
    before = serializers.JSONField(source="content.before", read_only=True, allow_null=True)
    after = serializers.JSONField(source="content.after", read_only=True, allow_null=True)

    class Meta:
        model = Record
        fields: Any = (
            *("id", "seq", "at", "event", "person", "team", "session"),
            *("subject", "before", "after"),
        )


def parameters_of(form: type[RecordFilter]) -> list[OpenApiParameter]:
    types = {"since": OpenApiTypes.DATETIME, "until": OpenApiTypes.DATETIME}
    types["decided"] = types["enforced"] = OpenApiTypes.BOOL
    return [
        OpenApiParameter(
            name,
            types.get(name, OpenApiTypes.STR),
            description=field.help_text,
            enum=[value for value, _ in getattr(field, "choices", ()) if value] or None,
        )
        for name, field in form.base_fields.items()
    ]


class Searched(OrgView, ListAPIView[Record]):
    scopes = AUDITED
    queryset = Record.objects.none()
    pagination_class = WithNotices
    form: type[RecordFilter]

    def list(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        query, url = request.query_params, request.build_absolute_uri()
        form = self.form(query)
        page = search_page(form.search(self.member), query)
        following = page.next and replace_query_param(url, "before", page.next)
        body = {"results": self.get_serializer(page.rows, many=True).data, "next": following}
        gaps = form.gaps(self.member)
        return Response(body | {"notices": gaps} if gaps else body)


@extend_schema_view(get=extend_schema(parameters=parameters_of(DecisionFilter)))
class DecisionList(Searched):
    """Every hook event that the caller may read, newest first."""

    form, serializer_class = DecisionFilter, DecisionSerializer
    parameters = [form]


@extend_schema_view(get=extend_schema(parameters=parameters_of(ChangeFilter)))
class ChangeList(Searched):
    """Administrative changes, sign-ins, approvals and exports, newest first."""

    form, serializer_class = ChangeFilter, ChangeSerializer
    parameters = [form]


class DecisionDetail(OrgView, RetrieveAPIView[Record]):
    scopes = AUDITED
    queryset, serializer_class, lookup_field = Record.objects.none(), DecisionSerializer, "id"

    def get_queryset(self) -> QuerySet[Record]:
        return decisions_for(self.member)


class ChangeDetail(OrgView, RetrieveAPIView[Record]):
    scopes = AUDITED
    queryset, serializer_class, lookup_field = Record.objects.none(), ChangeSerializer, "id"

    def get_queryset(self) -> QuerySet[Record]:
        return records_for(self.member).filter(kind=Record.Kind.CHANGE)
