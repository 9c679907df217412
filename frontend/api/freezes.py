from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import ListAPIView, RetrieveDestroyAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from approvals.holds import freezes
from approvals.holds.access import freezes_for
from approvals.holds.models import Freeze
from frontend.api.base import AUDITED, OrgView, Strict
from frontend.queries.lists import FreezeFilter


class FreezeSerializer(serializers.ModelSerializer[Freeze]):
    team = serializers.CharField(allow_null=True)
    person = serializers.CharField(allow_null=True)
    author = serializers.CharField(source="set_by")

    class Meta:
        model = Freeze
        fields = (
            *("id", "scope", "team", "person", "session"),
            *("reason", "author", "created_at", "lifted_at"),
        )


class NewFreezeSerializer(Strict):
    scope = serializers.ChoiceField(Freeze.Scope.choices)
    target = serializers.CharField(
        default="", allow_blank=True, help_text="The agent's session id, an email or a team."
    )
    reason = serializers.CharField()


class Freezes(OrgView):
    scopes = AUDITED
    queryset = Freeze.objects.none()
    serializer_class = FreezeSerializer
    lookup_field = "id"

    def get_queryset(self) -> QuerySet[Freeze]:
        return freezes_for(self.member)


class FreezeList(Freezes, ListAPIView[Freeze]):
    filterset_class = FreezeFilter

    @extend_schema(request=NewFreezeSerializer, responses={201: FreezeSerializer})
    def post(self, request: Request, **_: str) -> Response:
        frozen = freezes.freeze(**NewFreezeSerializer.checked(request.data), actor=self.member)
        return Response(FreezeSerializer(frozen).data, status=201)


class FreezeDetail(Freezes, RetrieveDestroyAPIView[Freeze]):
    """DELETE lifts the freeze. It stays listed."""

    def perform_destroy(self, instance: Freeze) -> None:
        freezes.lift(instance, actor=self.member)
