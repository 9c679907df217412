from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from frontend.api.base import OrgView, Strict
from policies.teams import new_rules
from policies.tenants.access import require
from policies.tenants.models import Role


class ExampleCallSerializer(serializers.Serializer[Any]):
    id = serializers.UUIDField(help_text="Of the decision.")
    summary = serializers.CharField()


class NewRuleSerializer(serializers.Serializer[Any]):
    id = serializers.CharField(source="rule.id")
    effect = serializers.CharField(source="rule.effect")
    reason = serializers.CharField(source="rule.reason")
    locked = serializers.BooleanField(help_text="Once it is accepted, no team can switch it off.")
    calls = serializers.IntegerField(
        allow_null=True, help_text="How many it would have decided; null if counting took too long."
    )
    people = serializers.IntegerField(allow_null=True)
    examples = ExampleCallSerializer(many=True)


class UpgradeSerializer(serializers.Serializer[Any]):
    accepted = serializers.IntegerField()
    newest = serializers.IntegerField()
    since = serializers.DateTimeField(help_text="The start of the period that the counts cover.")
    rules = NewRuleSerializer(many=True)


class AcceptRulesSerializer(Strict):
    version = serializers.IntegerField(help_text="The `newest` that you were shown.")
    off = serializers.ListField(
        child=serializers.CharField(), default=list, help_text="Switched off in every team."
    )
    dry_run = serializers.ListField(
        child=serializers.CharField(), default=list, help_text="Kept in dry run in every team."
    )


class AcceptedRulesSerializer(serializers.Serializer[Any]):
    accepted = serializers.IntegerField()
    changed = serializers.BooleanField(help_text="False if that version was accepted before.")


class NewRules(OrgView):
    @extend_schema(responses=UpgradeSerializer)
    def get(self, request: Request, **_: str) -> Response:
        """The built-in rules that an upgrade brought, and what they would have stopped."""
        return Response(UpgradeSerializer(new_rules.upgrade_for(self.member)).data)

    @extend_schema(request=AcceptRulesSerializer, responses=AcceptedRulesSerializer)
    def post(self, request: Request, **_: str) -> Response:
        """Accept the rules up to a version. A second time changes nothing."""
        require(self.member, Role.ADMIN)
        organization, given = self.member.organization, AcceptRulesSerializer.checked(request.data)
        changed = new_rules.accept_rules(organization, **given, actor=self.member)
        return Response({"accepted": organization.accepted_rules, "changed": changed})
