from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from frontend.api.base import OrgView, Strict
from frontend.api.new_rules import ExampleCallSerializer
from frontend.api.policy_sets import PolicySetSerializer, Sets
from frontend.api.replays import ReplaySerializer
from policies.replay import runs
from policies.sets import unlisted
from policies.sets.publishing import require_an_admin


class UnlistedToolSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    calls = serializers.IntegerField()
    people = serializers.IntegerField()
    example = ExampleCallSerializer()
    published_in = serializers.ListField(
        child=serializers.CharField(), help_text="The sets whose published text now names it."
    )
    drafted_in = serializers.ListField(
        child=serializers.CharField(), help_text="The sets that name it only in their draft."
    )


class SurveySerializer(serializers.Serializer[Any]):
    calls = serializers.IntegerField(help_text="How many of the newest calls were looked at.")
    since = serializers.DateTimeField(allow_null=True, help_text="The time of the oldest.")
    found = serializers.IntegerField(help_text="How many unlisted tools they had.")
    tools = UnlistedToolSerializer(many=True, help_text="The most used of those.")


class ClassifySerializer(Strict):
    name = serializers.CharField(max_length=200)
    kind = serializers.ChoiceField(unlisted.KINDS, help_text="`read` and `change` are harmless.")
    subcommand = serializers.CharField(max_length=200, default="", allow_blank=True)
    set_name = serializers.CharField(max_length=100, help_text="A new name makes a new set.")
    replay = serializers.BooleanField(default=True, help_text="Whether to start a replay.")


class ClassifiedSerializer(serializers.Serializer[Any]):
    policy_set = PolicySetSerializer()
    replay = ReplaySerializer(allow_null=True)


class UnlistedTools(OrgView):
    @extend_schema(responses=SurveySerializer)
    def get(self, request: Request, **_: str) -> Response:
        """The programs and MCP tools of the newest calls that no catalogue knew."""
        return Response(SurveySerializer(unlisted.survey(self.member)).data)


class Classify(Sets):
    @extend_schema(request=ClassifySerializer, responses=ClassifiedSerializer)
    def post(self, request: Request, **_: str) -> Response:
        """Declare a tool or a wrapper in a set's draft, and replay that draft."""
        require_an_admin(self.member)
        given = ClassifySerializer.checked(request.data)
        replaying = given.pop("replay")
        stored = unlisted.classify(**given, actor=self.member)
        replay = runs.start(stored, actor=self.member) if replaying else None
        return Response(ClassifiedSerializer({"policy_set": stored, "replay": replay}).data)
