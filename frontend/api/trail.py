"""The trail as a whole: its settings, proof, exports and SIEM feed."""

from typing import Any

import msgspec
from django.db.models import QuerySet
from django.http import HttpResponse, HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_view
from rest_framework import serializers
from rest_framework.generics import ListAPIView, RetrieveAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from audit.export.formats import as_json
from audit.export.lines import lines_after
from audit.integrity import checkpoints
from audit.models import Checkpoint, Destination
from audit.redaction.personal import PERSONAL
from frontend.api.base import AUDITED, OrgView, Strict
from frontend.api.decisions import parameters_of
from frontend.queries import downloads
from frontend.queries.filters import ChangeFilter, DecisionFilter, RecordFilter
from policies.tenants import destinations, trail
from policies.tenants.access import require
from policies.tenants.models import Role, Scope


def _days() -> serializers.IntegerField:
    return serializers.IntegerField(min_value=1, max_value=trail.MOST_DAYS, allow_null=True)


class TrailSettingsSerializer(Strict):
    record_days = _days()
    payload_days = _days()
    legal_hold = serializers.BooleanField()
    secret_patterns = serializers.ListField(child=serializers.CharField())
    redact_personal = serializers.ListField(
        child=serializers.ChoiceField(list(PERSONAL)),
        required=False,
        help_text="The kinds of personal data that are taken out of new records too.",
    )
    freeze_on_critical = serializers.BooleanField(
        required=False, help_text="A critical finding freezes its session."
    )


class Settings(OrgView):
    serializer_class = TrailSettingsSerializer

    def get(self, request: Request, **_: str) -> Response:
        require(self.member, Role.ADMIN)
        return Response(TrailSettingsSerializer(trail.settings_of(self.member.organization)).data)

    def patch(self, request: Request, **_: str) -> Response:
        require(self.member, Role.ADMIN)
        changes = TrailSettingsSerializer(data=request.data, partial=True)
        changes.is_valid(raise_exception=True)
        saved = trail.set_trail(self.member.organization, changes.validated_data, actor=self.member)
        return Response(TrailSettingsSerializer(saved).data)


class Status(OrgView):
    scopes = AUDITED

    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, **_: str) -> Response:
        """The public key, the newest signed checkpoint, and the last day's refused requests."""
        return Response(msgspec.to_builtins(trail.status_for(self.member)))


class VerificationSerializer(serializers.Serializer[Any]):
    running = serializers.BooleanField()
    started_at = serializers.DateTimeField(allow_null=True)
    started_by = serializers.CharField(help_text="Empty for the daily run.")
    reached = serializers.IntegerField(source="seq", help_text="While it runs, out of `end`.")
    end = serializers.IntegerField(help_text="The place of the trail's last record.")
    finished_at = serializers.DateTimeField(
        allow_null=True, help_text="Of the last finished run, as are `records` and `fault`."
    )
    records = serializers.IntegerField(help_text="How many were found whole.")
    fault = serializers.CharField(help_text="Empty if the trail was whole.")


class Verifying(OrgView):
    scopes = {**AUDITED, "POST": Scope.AUDIT_READ}
    serializer_class = VerificationSerializer

    def get(self, request: Request, **_: str) -> Response:
        """The progress of verifying the trail, and the last result."""
        return Response(VerificationSerializer(trail.verification_for(self.member)).data)

    @extend_schema(request=None, responses={202: VerificationSerializer})
    def post(self, request: Request, **_: str) -> Response:
        """Verify every record in the background, unless that is running already."""
        trail.start_verifying(actor=self.member)
        return Response(VerificationSerializer(trail.verification_for(self.member)).data, 202)


class FeedQuery(serializers.Serializer[Any]):
    after = serializers.IntegerField(min_value=0, max_value=2**62, default=0)
    limit = serializers.IntegerField(min_value=1, max_value=1000, default=200)
    schema = serializers.ChoiceField(Destination.Format.values, default="jsonl")


class Feed(OrgView):
    scopes = AUDITED
    parameters = [FeedQuery]

    @extend_schema(parameters=parameters, responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, **_: str) -> HttpResponse:
        """Records in the order they were stored. Give `cursor` as the next `after`."""
        require(self.member, Role.AUDITOR)
        query = FeedQuery(data=request.query_params)
        query.is_valid(raise_exception=True)
        after, limit, schema = (query.validated_data[name] for name in query.fields)
        lines = lines_after(self.member.organization_id, after, limit)
        cursor = lines[-1].seq if lines else after
        following = replace_query_param(request.build_absolute_uri(), "after", cursor)
        expired = checkpoints.marker(self.member.organization_id, Checkpoint.Kind.RECORDS)
        body = {
            "results": [msgspec.Raw(as_json(line, schema)) for line in lines],
            "next": following if len(lines) == limit else None,
            "cursor": cursor,
            "expired_through": expired.seq if expired else 0,
        }
        return HttpResponse(msgspec.json.encode(body), content_type="application/json")


def _download(*parameters: OpenApiParameter) -> Any:
    ending = OpenApiParameter("ending", location="path", enum=["jsonl", "csv", "ocsf"])
    return extend_schema(
        parameters=[ending, *parameters], responses={(200, "*/*"): OpenApiTypes.BINARY}
    )


class Download(OrgView):
    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        """The address names the format, whatever the Accept header says."""
        return super().perform_content_negotiation(request, force=True)


@extend_schema_view(get=_download())
class WholeExport(Download):
    scopes = AUDITED

    def get(self, request: Request, ending: str, **_: str) -> HttpResponseBase:
        """Every record in chain order, as `jsonl`, `csv` or `ocsf`."""
        return downloads.whole_trail(request._request, self.member, ending)


class MatchesExport(Download):
    scopes = AUDITED
    form: type[RecordFilter]

    def get(self, request: Request, ending: str, **_: str) -> HttpResponseBase:
        """Every match, newest first, as `jsonl`, `csv` or `ocsf`."""
        form = self.form(request.query_params)
        return downloads.matches(request._request, self.member, form, ending)


@extend_schema_view(get=_download(*parameters_of(DecisionFilter)))
class DecisionExport(MatchesExport):
    form, parameters = DecisionFilter, [DecisionFilter]


@extend_schema_view(get=_download(*parameters_of(ChangeFilter)))
class ChangeExport(MatchesExport):
    form, parameters = ChangeFilter, [ChangeFilter]


class DestinationSerializer(Strict):
    id = serializers.UUIDField(read_only=True)
    kind = serializers.ChoiceField(Destination.Kind.values)
    format = serializers.ChoiceField(Destination.Format.values, default="jsonl")
    url = serializers.CharField(write_only=True, max_length=2000)
    secret = serializers.CharField(
        required=False, max_length=500, help_text="Returned once, if Hookgate made it."
    )
    history = serializers.BooleanField(write_only=True, default=False)
    origin = serializers.CharField(read_only=True)
    seq = serializers.IntegerField(read_only=True)
    failures = serializers.IntegerField(read_only=True)
    error = serializers.CharField(read_only=True)


class Destinations(OrgView):
    queryset, serializer_class = Destination.objects.none(), DestinationSerializer
    lookup_field = "id"

    def get_queryset(self) -> QuerySet[Destination]:
        return destinations.destinations_for(self.member)


class DestinationList(Destinations, ListAPIView[Destination]):
    @extend_schema(responses={201: DestinationSerializer})
    def post(self, request: Request, **_: str) -> Response:
        require(self.member, Role.ADMIN)
        given = DestinationSerializer(data=request.data)
        given.is_valid(raise_exception=True)
        made, secret = destinations.add_destination(self.member, **given.validated_data)
        shown = {} if "secret" in given.validated_data or not secret else {"secret": secret}
        return Response(DestinationSerializer(made).data | shown, status=201)


class DestinationDetail(Destinations, RetrieveAPIView[Destination]):
    def delete(self, request: Request, **_: str) -> Response:
        destinations.remove_destination(self.get_object(), actor=self.member)
        return Response(status=204)
