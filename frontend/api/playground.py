from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from approvals.clients import CLIENTS
from approvals.simulation import playground, typed
from frontend.api.base import OrgView, Strict
from policies.engine.calls import TOKEN_TOTALS
from policies.engine.history import CONTEXT_KEYS
from policies.engine.rules.examples import MAX_STEPS
from policies.sets.publishing import sets_for
from policies.tenants.access import people_for
from policies.tenants.models import Scope


def _text(longest: int, help_text: str) -> serializers.CharField:
    return serializers.CharField(
        required=False, allow_blank=True, max_length=longest, help_text=help_text
    )


def _names(help_text: str) -> serializers.ListField:
    name = serializers.CharField(max_length=200)
    return serializers.ListField(child=name, required=False, max_length=100, help_text=help_text)


class NewTrialSerializer(Strict):
    text = serializers.CharField(
        max_length=typed.TEXT_LIMIT,
        help_text="A command; or as JSON text, a hook's body or an object of `tool` and `input`.",
    )
    team = serializers.CharField(required=False, help_text="By default, your own.")
    draft = serializers.UUIDField(required=False, help_text="A set whose draft to try as well.")
    shell = serializers.ChoiceField([*typed.SHELLS], default="bash")
    client = serializers.ChoiceField([*CLIENTS], default="claude")
    cwd = serializers.CharField(
        default="",
        allow_blank=True,
        max_length=1000,
        help_text="A whole path, or one relative to the project.",
    )
    workspace = _text(1000, "The project's root. By default, `cwd` if that is a whole path.")
    before = serializers.ListField(
        child=serializers.JSONField(),
        required=False,
        help_text=f"Up to {MAX_STEPS} earlier steps, as a test has them: each a command, or an"
        " object of `shell`, or of `tool` and `input`, with any `output`, `cwd` and `failed`.",
    )
    context = serializers.DictField(  # type: ignore[assignment]
        required=False, help_text=f"What the machine reports: {', '.join(CONTEXT_KEYS)}."
    )
    seen = serializers.ListField(
        child=serializers.CharField(max_length=1000),
        required=False,
        max_length=100,
        help_text="Paths that the session has read.",
    )
    marks = _names("The session's marks, besides those that its steps set.")
    usage = serializers.DictField(
        child=serializers.IntegerField(min_value=0, max_value=2**53 - 1),
        required=False,
        help_text=f"The session's totals: {', '.join(TOKEN_TOTALS)}.",
    )
    person = _text(254, "The email address of who asks.")
    groups = _names("By default that person's, if you may see them.")
    permission_mode = _text(200, "As the agent spells it, such as `bypassPermissions`.")
    model = _text(200, "As the agent spells it.")
    now = _text(100, "Such as `2026-12-24 18:00 Europe/Berlin`. By default, the present.")


class StoppedStepSerializer(serializers.Serializer[Any]):
    step = serializers.IntegerField(help_text="Counted from 1.")
    verdict = serializers.CharField()
    rule = serializers.CharField()


class JudgementSerializer(serializers.Serializer[Any]):
    verdict = serializers.CharField()
    rule = serializers.CharField()
    enforced = serializers.BooleanField()
    once = serializers.BooleanField(help_text="The same call passes when it is sent again.")
    trace = serializers.DictField()
    stopped_steps = StoppedStepSerializer(
        many=True, help_text="Earlier steps that a rule would stop. They count as having run."
    )


class TrialSerializer(serializers.Serializer[Any]):
    published = JudgementSerializer()
    draft = JudgementSerializer(allow_null=True)
    as_if_assigned = serializers.BooleanField()


class Playground(OrgView):
    scopes = {"POST": Scope.POLICY_CHECK}

    @extend_schema(request=NewTrialSerializer, responses=TrialSerializer)
    def post(self, request: Request, **_: str) -> Response:
        """Judge a call. It is not run, and nothing is stored."""
        given = NewTrialSerializer.checked(request.data)
        team, draft = self.team_in(given, "team") or self.member.team, None
        if "draft" in given and not (
            draft := sets_for(self.member).filter(id=given["draft"]).first()
        ):
            raise serializers.ValidationError({"draft": ["There is no such set."]})
        scenario = typed.scenario_in(given).with_groups(people_for(self.member))
        trial = playground.try_call(scenario, team, draft, actor=self.member)
        return Response(TrialSerializer(trial).data)
