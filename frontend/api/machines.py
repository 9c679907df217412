from typing import Any, cast

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import DestroyAPIView, ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from approvals.fleet import machines
from approvals.fleet.models import Machine
from frontend.api.base import AUDITED, ApiView, OrgView, Strict
from policies.tenants.models import Scope, Token
from policies.tenants.tokens import revoke_token


class MachineSerializer(Strict):
    id = serializers.UUIDField()
    name = serializers.CharField()
    person = serializers.CharField(source="token.member.email")
    team = serializers.CharField(source="token.member.team.slug")
    method = serializers.CharField(
        source="way", help_text="`signed-in`, `enrolled` or `personal-token`."
    )
    enrolled_by = serializers.CharField(help_text="The enrol key's name, or empty.")
    script_version = serializers.CharField(help_text="Empty if its script told none.")
    outdated = serializers.BooleanField(help_text="The service now serves another script.")
    created_at = serializers.DateTimeField(source="token.created_at")
    last_used_at = serializers.DateTimeField(source="token.last_used_at", allow_null=True)


class MachineQuery(serializers.Serializer[None]):
    team = serializers.SlugField(required=False)
    q = serializers.CharField(required=False, help_text="Part of its name or its person's address.")
    outdated = serializers.BooleanField(default=False, help_text="Only those with another script.")


class EnrolmentSerializer(Strict):
    email = serializers.EmailField(write_only=True, help_text="An active member's address.")
    machine = serializers.CharField(
        max_length=machines.NAME_LENGTH,
        help_text="Its name. The person's earlier enrolment of that name is revoked.",
    )
    org = serializers.SlugField(
        default="", allow_blank=True, help_text="If given, the key must be this organization's."
    )
    token = serializers.CharField(read_only=True, help_text="A hook token, shown only this once.")


class Machines(OrgView):
    queryset = Machine.objects.none()
    serializer_class = MachineSerializer
    lookup_field = "id"

    def get_queryset(self) -> QuerySet[Machine]:
        query = MachineQuery(data=self.request.query_params)
        query.is_valid(raise_exception=True)
        return machines.machines_for(self.member, **query.validated_data)


class MachineList(Machines, ListAPIView[Machine]):
    scopes = AUDITED
    parameters = [MachineQuery]

    @extend_schema(parameters=parameters)
    def get(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        """The machines whose token works, each with its script's version."""
        return self.list(request)


class MachineDetail(Machines, DestroyAPIView[Machine]):
    """Revokes the machine's token."""

    def perform_destroy(self, instance: Machine) -> None:
        revoke_token(instance.token, actor=self.member)


class Enrolments(ApiView):
    scopes = {"POST": Scope.ENROL}

    @extend_schema(request=EnrolmentSerializer, responses={201: EnrolmentSerializer})
    def post(self, request: Request) -> Response:
        """Gives an enrol key a person's hook token, for one machine."""
        key = cast(Token, request.auth).member
        machines.require_key(key)
        given, org = EnrolmentSerializer.checked(request.data), key.organization.slug
        if given["org"].lower() not in ("", org):
            raise serializers.ValidationError({"org": [f"The key is for the organization {org}."]})
        machine, secret = machines.enrol_machine(given["email"], given["machine"], actor=key)
        return Response({"machine": machine.name, "org": org, "token": secret}, status=201)
