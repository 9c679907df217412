from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from approvals.clients import CLIENTS
from approvals.simulation import playground
from frontend.api.base import OrgView, Strict
from policies.sets.publishing import sets_for


class NewTrialSerializer(Strict):
    text = serializers.CharField(
        max_length=playground.TEXT_LIMIT, help_text="A command, or a hook's body as JSON text."
    )
    team = serializers.CharField(required=False, help_text="By default, your own.")
    draft = serializers.UUIDField(required=False, help_text="A set whose draft to try as well.")
    shell = serializers.ChoiceField([*playground.SHELLS], default="bash")
    client = serializers.ChoiceField([*CLIENTS], default="claude")
    cwd = serializers.CharField(default="", allow_blank=True, max_length=1000)


class JudgementSerializer(serializers.Serializer[Any]):
    verdict = serializers.CharField()
    rule = serializers.CharField()
    enforced = serializers.BooleanField()
    once = serializers.BooleanField(help_text="The same call passes when it is sent again.")
    trace = serializers.DictField()


class TrialSerializer(serializers.Serializer[Any]):
    published = JudgementSerializer()
    draft = JudgementSerializer(allow_null=True)
    as_if_assigned = serializers.BooleanField()


class Playground(OrgView):
    @extend_schema(request=NewTrialSerializer, responses=TrialSerializer)
    def post(self, request: Request, **_: str) -> Response:
        """Judge a call. It is not run, and nothing is stored."""
        given = NewTrialSerializer.checked(request.data)
        team, draft = self.team_in(given, "team") or self.member.team, None
        if "draft" in given and not (
            draft := sets_for(self.member).filter(id=given["draft"]).first()
        ):
            raise serializers.ValidationError({"draft": ["There is no such set."]})
        call = playground.call_in(given["text"], given["shell"], given["cwd"], given["client"])
        trial = playground.try_call(call, team, draft, actor=self.member)
        return Response(TrialSerializer(trial).data)
