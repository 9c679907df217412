from functools import cached_property
from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import ListAPIView, RetrieveAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from approvals.holds import exceptions
from approvals.holds.access import exceptions_for
from approvals.holds.models import RuleException
from approvals.holds.reach import in_words
from frontend.api.actions import Action, NoteSerializer
from frontend.api.base import AUDITED, OrgView, Strict
from frontend.queries.lists import ExceptionFilter
from policies.tenants.access import decisions_for


class ExceptionSerializer(serializers.ModelSerializer[RuleException]):
    team = serializers.CharField(source="team.slug")
    requester = serializers.CharField()
    approver = serializers.CharField(allow_null=True)
    standing = serializers.CharField()
    decision = serializers.UUIDField(source="record_id", allow_null=True)
    rules = serializers.ListField(
        child=serializers.CharField(), help_text="`rule`, and the others that stopped its call."
    )
    covers = serializers.SerializerMethodField(help_text="What it lets through, in words.")
    ends_at = serializers.DateTimeField(
        allow_null=True, help_text="`expires_at`, unless it was revoked or used up before that."
    )
    suspended_for = serializers.SerializerMethodField(
        help_text="Its rules that it no longer waives, as after a lock."
    )

    class Meta:
        model = RuleException
        fields = (
            *("id", "state", "standing", "rule", "command", "path", "team", "whole_team"),
            *("requester", "reason", "approver", "note", "hours", "max_uses", "uses"),
            *("decision", "created_at", "expires_at", "exact", "rules", "covers"),
            *("ends_at", "suspended_for", "session", "approval"),
        )

    def get_covers(self, exception: RuleException) -> str:
        return in_words(exception)

    def get_suspended_for(self, exception: RuleException) -> list[str]:
        return self._suspensions.of(exception)

    @cached_property
    def _suspensions(self) -> exceptions.Suspensions:
        return exceptions.Suspensions()


class AskSerializer(Strict):
    rule = serializers.CharField(
        max_length=200, required=False, help_text="Needed unless `decision` is given."
    )
    reason = serializers.CharField()
    command = serializers.CharField(required=False, allow_blank=True)
    path = serializers.CharField(required=False, allow_blank=True)
    whole_team = serializers.BooleanField(required=False)
    hours = serializers.IntegerField(required=False, min_value=1, max_value=exceptions.HOURS_LIMIT)
    max_uses = serializers.IntegerField(
        required=False, allow_null=True, min_value=1, max_value=10**6
    )
    decision = serializers.UUIDField(required=False, help_text="The denial that it is asked from.")
    exact = serializers.BooleanField(
        required=False, help_text="Covers the call of `decision`, and no other."
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if not attrs.keys() & {"rule", "decision"}:
            raise serializers.ValidationError({"rule": ["This field is required."]}, "required")
        return {"rule": ""} | attrs


class Exceptions(OrgView):
    scopes = AUDITED
    queryset = RuleException.objects.none()
    serializer_class = ExceptionSerializer
    lookup_field = "id"

    def get_queryset(self) -> QuerySet[RuleException]:
        return exceptions_for(self.member)


class ExceptionList(Exceptions, ListAPIView[RuleException]):
    filterset_class = ExceptionFilter

    @extend_schema(request=AskSerializer, responses={201: ExceptionSerializer})
    def post(self, request: Request, **_: str) -> Response:
        terms = AskSerializer.checked(request.data)
        if decision := terms.pop("decision", None):
            terms["record"] = get_object_or_404(decisions_for(self.member), id=decision)
        # Programs may send any pattern with a decision, whose call is covered either way.
        asked = exceptions.ask_for_exception(**terms, check_pattern=False, actor=self.member)
        return Response(ExceptionSerializer(asked).data, status=201)


class ExceptionDetail(Exceptions, RetrieveAPIView[RuleException]):
    pass


@extend_schema(request=NoteSerializer)
class Grant(Exceptions, Action):
    def act(self, found: RuleException, **given: Any) -> None:
        exceptions.grant(found, **given, actor=self.member)


@extend_schema(request=NoteSerializer)
class Refuse(Exceptions, Action):
    def act(self, found: RuleException, **given: Any) -> None:
        exceptions.refuse(found, **given, actor=self.member)


@extend_schema(request=None)
class Revoke(Exceptions, Action):
    body = Strict

    def act(self, found: RuleException, **given: Any) -> None:
        exceptions.revoke(found, actor=self.member)
