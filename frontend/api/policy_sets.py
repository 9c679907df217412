"""Policy sets: their drafts, and where they apply."""

from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import ListAPIView, RetrieveAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from approvals.holds.common import AlreadyDecided
from frontend.api.base import OrgView, Strict
from policies.engine.rules import PolicyError
from policies.models import Assignment, StoredSet
from policies.sets import drafts, publishing, suggestions
from policies.sets.matches import Suggestion
from policies.tenants.access import decisions_for, teams_for
from policies.tenants.models import Scope, Team


class AssignmentSerializer(serializers.ModelSerializer[Assignment]):
    team = serializers.CharField()

    class Meta:
        model = Assignment
        fields = ("team", "workspace_glob", "repo_glob", "dry_run")


class PolicySetSerializer(serializers.ModelSerializer[StoredSet]):
    version = serializers.IntegerField(source="current.number", allow_null=True)
    revision = serializers.IntegerField(help_text="Send it back with a change to the set.")
    assignments = AssignmentSerializer(many=True)

    class Meta:
        model = StoredSet
        fields = ("id", "name", "version", "revision", "baseline", "assignments")


class DraftSerializer(serializers.ModelSerializer[StoredSet]):
    source = serializers.CharField(source="draft")  # type: ignore[assignment]
    unpublished = serializers.BooleanField()

    class Meta:
        model = StoredSet
        fields = ("source", "revision", "unpublished", "edited_by", "edited_at")


class SourceSerializer(Strict):
    source = serializers.CharField(trim_whitespace=False, help_text="A policy file.")  # type: ignore[assignment]


class RevisionSerializer(Strict):
    revision = serializers.IntegerField(
        help_text="As last read. If it is older, the answer is 409."
    )


class NewDraftSerializer(SourceSerializer, RevisionSerializer):
    pass


class RuleSerializer(RevisionSerializer):
    rule = serializers.DictField(allow_null=True, help_text="As in a policy file. Null removes it.")


class ProblemSerializer(serializers.Serializer[Any]):
    line = serializers.IntegerField()
    message = serializers.CharField()


class CheckSerializer(SourceSerializer):
    baseline = serializers.BooleanField(
        default=None, allow_null=True, help_text="Check it as one. By default, as the set is now."
    )


class CheckedSerializer(serializers.Serializer[Any]):
    problems = ProblemSerializer(many=True)
    warnings = ProblemSerializer(
        many=True, required=False, help_text="What cannot work but can be published, if any."
    )
    rules = serializers.IntegerField()
    tests = serializers.IntegerField()

    def to_representation(self, instance: drafts.Checked) -> dict[str, Any]:
        shown = super().to_representation(instance)
        return {name: value for name, value in shown.items() if value or name != "warnings"}


class BaselineSerializer(Strict):
    baseline = serializers.BooleanField()


class NewAssignmentSerializer(Strict):
    workspace_glob = serializers.CharField(default="", allow_blank=True, max_length=500)
    repo_glob = serializers.CharField(
        default="",
        allow_blank=True,
        max_length=500,
        help_text="Such as github.com/corp/pay*. It also applies where the repository is unknown.",
    )
    dry_run = serializers.BooleanField(default=False)


class Sets(OrgView):
    queryset = StoredSet.objects.none()
    serializer_class: Any = PolicySetSerializer
    lookup_field = "id"

    def get_queryset(self) -> QuerySet[Any]:
        return publishing.sets_for(self.member)

    def stored(self) -> StoredSet:
        return get_object_or_404(publishing.sets_for(self.member), id=self.kwargs["id"])

    def teams_in(self, given: dict[str, Any]) -> list[Team]:
        slugs = {slug.lower() for slug in given.pop("teams")}
        if len(teams := list(teams_for(self.member).filter(slug__in=slugs))) < len(slugs):
            missing = min(slugs - {team.slug for team in teams})[:100]
            raise serializers.ValidationError({"teams": [f"There is no such team: {missing!a}."]})
        return teams

    def as_it_stands(self) -> Response:
        return Response(self.get_serializer(self.stored()).data)

    def handle_exception(self, error: Exception) -> Response:
        if isinstance(error, PolicyError):
            error = serializers.ValidationError({"source": [*map(str, error.problems)]})
        if isinstance(error, publishing.Stale):
            error = AlreadyDecided(str(error))
        return super().handle_exception(error)


class SetList(Sets, ListAPIView[StoredSet]):
    scopes = {"GET": Scope.POLICY_CHECK, "POST": Scope.POLICY_PUBLISH}
    filterset_fields = ("name",)

    @extend_schema(request=SourceSerializer, responses={201: PolicySetSerializer})
    def post(self, request: Request, **_: str) -> Response:
        """Make a set, with this text as its draft."""
        given = SourceSerializer.checked(request.data)
        stored = drafts.create_set(self.member.organization, **given, actor=self.member)
        return Response(PolicySetSerializer(stored).data, status=201)


class SetDetail(Sets, RetrieveAPIView[StoredSet]):
    scopes = {"GET": Scope.POLICY_CHECK}


class Check(Sets):
    scopes = {"POST": Scope.POLICY_CHECK}

    @extend_schema(request=CheckSerializer, responses=CheckedSerializer)
    def post(self, request: Request, **_: str) -> Response:
        """Check a text and run its tests, as publishing would. Nothing is stored."""
        checked = drafts.check(**CheckSerializer.checked(request.data), actor=self.member)
        return Response(CheckedSerializer(checked).data)


class Draft(Sets):
    scopes = {"GET": Scope.POLICY_CHECK, "PUT": Scope.POLICY_PUBLISH}
    serializer_class = DraftSerializer

    def get(self, request: Request, **_: str) -> Response:
        response = self.as_it_stands()
        publishing.require_an_admin(self.member)
        return response

    @extend_schema(request=NewDraftSerializer)
    def put(self, request: Request, **_: str) -> Response:
        stored = self.stored()
        drafts.edit_draft(stored, **NewDraftSerializer.checked(request.data), actor=self.member)
        return self.as_it_stands()


class DraftRule(Sets):
    scopes = {"PUT": Scope.POLICY_PUBLISH}
    serializer_class = DraftSerializer

    @extend_schema(request=RuleSerializer, operation_id="orgs_policy_sets_draft_rule_update")
    def put(self, request: Request, rule: str, **_: str) -> Response:
        """Add, replace or remove one rule. The rest of the text, with its comments, stays."""
        stored = self.stored()
        drafts.put_rule(stored, rule, **RuleSerializer.checked(request.data), actor=self.member)
        return self.as_it_stands()


class Discard(Sets):
    scopes = {"POST": Scope.POLICY_PUBLISH}

    @extend_schema(request=RevisionSerializer, responses={204: None})
    def post(self, request: Request, **_: str) -> Response:
        """Go back to the published text. A set that was never published is deleted."""
        stored = self.stored()
        drafts.discard_draft(stored, **RevisionSerializer.checked(request.data), actor=self.member)
        return Response(status=204)


class Baseline(Sets):
    scopes = {"PUT": Scope.POLICY_PUBLISH}

    @extend_schema(request=BaselineSerializer)
    def put(self, request: Request, **_: str) -> Response:
        stored = self.stored()
        publishing.set_baseline(
            stored, **BaselineSerializer.checked(request.data), actor=self.member
        )
        return self.as_it_stands()


class SetTeam(Sets):
    scopes = {"PUT": Scope.POLICY_PUBLISH, "DELETE": Scope.POLICY_PUBLISH}

    @extend_schema(request=NewAssignmentSerializer)
    def put(self, request: Request, team: str, **_: str) -> Response:
        stored, found = self.stored(), get_object_or_404(teams_for(self.member), slug=team)
        given = NewAssignmentSerializer.checked(request.data)
        publishing.assign(stored, found, **given, actor=self.member)
        return self.as_it_stands()

    def delete(self, request: Request, team: str, **_: str) -> Response:
        stored, found = self.stored(), get_object_or_404(teams_for(self.member), slug=team)
        publishing.unassign(stored, found, actor=self.member)
        return Response(status=204)


class SuggestionSerializer(Strict):
    key = serializers.CharField()
    pattern = serializers.CharField()


class SuggestionsSerializer(serializers.Serializer[Any]):
    matches = SuggestionSerializer(many=True)
    exemptable_rule = serializers.CharField(help_text="What the effect `exempt` would tune.")


class MakeRuleSerializer(SuggestionSerializer):
    effect = serializers.ChoiceField(["deny", "review", "ask", "warn", "allow", suggestions.EXEMPT])
    set_name = serializers.CharField(max_length=100, help_text="A new name makes a new set.")


class MadeRuleSerializer(serializers.Serializer[Any]):
    policy_set = PolicySetSerializer()
    rule = serializers.CharField()


class RuleFromDecision(Sets):
    @extend_schema(responses=SuggestionsSerializer)
    def get(self, request: Request, id: str, **_: str) -> Response:
        """What a rule could match in this call."""
        record = get_object_or_404(decisions_for(self.member), id=id)
        publishing.require_an_admin(self.member)
        matches, rule = suggestions.suggestions_for(record), suggestions.exemptable_rule(record)
        return Response(SuggestionsSerializer({"matches": matches, "exemptable_rule": rule}).data)

    @extend_schema(request=MakeRuleSerializer, responses={201: MadeRuleSerializer})
    def post(self, request: Request, id: str, **_: str) -> Response:
        """Add a rule with one of those matches to a draft, with the call as its test."""
        record = get_object_or_404(decisions_for(self.member), id=id)
        given = MakeRuleSerializer.checked(request.data)
        chosen = Suggestion(given["key"], given["pattern"])
        stored, rule = suggestions.make_rule(
            given["set_name"], record, chosen, given["effect"], actor=self.member
        )
        return Response(MadeRuleSerializer({"policy_set": stored, "rule": rule}).data, status=201)
