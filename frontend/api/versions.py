from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from frontend.api.base import Strict
from frontend.api.policy_sets import ProblemSerializer, RevisionSerializer, Sets
from policies.models import Version
from policies.sets import publishing
from policies.sets.vetting import warnings_of
from policies.tenants.models import Scope


class VersionSerializer(serializers.ModelSerializer[Version]):
    class Meta:
        model = Version
        fields: tuple[str, ...] = ("number", "author", "note", "published_at")


class VersionTextSerializer(VersionSerializer):
    class Meta(VersionSerializer.Meta):
        fields = (*VersionSerializer.Meta.fields, "source")


class PublishedSerializer(VersionTextSerializer):
    warnings = serializers.SerializerMethodField(
        help_text="What in it cannot work as things stand."
    )

    class Meta(VersionTextSerializer.Meta):
        fields = (*VersionTextSerializer.Meta.fields, "warnings")

    @extend_schema_field(ProblemSerializer(many=True))
    def get_warnings(self, version: Version) -> Any:
        return ProblemSerializer(warnings_of(version.policy_set), many=True).data


class VersionsSerializer(serializers.Serializer[Any]):
    results = VersionSerializer(many=True)
    next = serializers.URLField(allow_null=True)


class RollbackSerializer(RevisionSerializer):
    note = serializers.CharField(default="", allow_blank=True, max_length=publishing.NOTE_LIMIT)


class PublishSerializer(RollbackSerializer):
    teams = serializers.ListField(
        child=serializers.CharField(), default=list, help_text="Assign it to these as well."
    )
    dry_run = serializers.BooleanField(default=False, help_text="For those teams.")
    baseline = serializers.BooleanField(default=False, help_text="Make it a baseline as well.")


class ComparedSerializer(Strict):
    old = serializers.IntegerField(required=False, help_text="By default, the one before `new`.")
    new = serializers.IntegerField(required=False, help_text="By default, the draft.")


class DiffSerializer(serializers.Serializer[Any]):
    diff = serializers.CharField()


class VersionList(Sets):
    scopes = {"GET": Scope.POLICY_CHECK, "POST": Scope.POLICY_PUBLISH}

    @extend_schema(responses=VersionsSerializer, operation_id="orgs_policy_sets_versions_list")
    def get(self, request: Request, **_: str) -> Response:
        versions = self.stored().versions.reverse().defer("source")
        return Response(VersionsSerializer({"results": versions, "next": None}).data)

    @extend_schema(request=PublishSerializer, responses={201: PublishedSerializer})
    def post(self, request: Request, **_: str) -> Response:
        """Publish the draft, if its tests hold."""
        stored, given = self.stored(), PublishSerializer.checked(request.data)
        version = publishing.publish_to(stored, self.teams_in(given), **given, actor=self.member)
        return Response(PublishedSerializer(version).data, status=201)


class VersionDetail(Sets):
    scopes = {"GET": Scope.POLICY_CHECK}
    serializer_class = VersionTextSerializer

    def get(self, request: Request, number: int, **_: str) -> Response:
        version = get_object_or_404(self.stored().versions, number=number)
        return Response(VersionTextSerializer(version).data)


class Rollback(Sets):
    scopes = {"POST": Scope.POLICY_PUBLISH}

    @extend_schema(request=RollbackSerializer, responses={201: PublishedSerializer})
    def post(self, request: Request, number: int, **_: str) -> Response:
        """Publish this version's text again."""
        version = get_object_or_404(self.stored().versions, number=number)
        given = RollbackSerializer.checked(request.data)
        restored = publishing.roll_back(version, **given, actor=self.member)
        return Response(PublishedSerializer(restored).data, status=201)


class Diff(Sets):
    scopes = {"GET": Scope.POLICY_CHECK}
    parameters = [ComparedSerializer]

    @extend_schema(parameters=parameters, responses=DiffSerializer)
    def get(self, request: Request, **_: str) -> Response:
        stored, given = self.stored(), ComparedSerializer.checked(request.query_params.dict())
        named = {key: get_object_or_404(stored.versions, number=n) for key, n in given.items()}
        if new := named.get("new"):
            before = stored.versions.filter(number=new.number - 1).first()
        else:
            publishing.require_an_admin(self.member)
            before = stored.current
        return Response({"diff": publishing.diff(named.get("old", before), new or stored)})
