from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import ListAPIView, RetrieveAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from audit.erasure.subjects import pseudonym_of
from audit.models import Erasure, Record
from frontend.api.base import OrgView
from policies.tenants import erasure
from policies.tenants.models import User


class ErasureSerializer(serializers.Serializer[Erasure]):
    id = serializers.UUIDField()
    state = serializers.CharField(help_text="`done`, or `running` while a worker goes on with it.")
    pseudonym = serializers.SerializerMethodField(help_text="What the person is now called.")
    record_id = serializers.UUIDField(allow_null=True)
    records = serializers.IntegerField(help_text="How many stored records it has changed.")
    started_at = serializers.DateTimeField()
    finished_at = serializers.DateTimeField(allow_null=True)
    out_of_reach = serializers.SerializerMethodField(help_text="What no erasure reaches.")

    def get_pseudonym(self, one: Erasure) -> str | None:
        return pseudonym_of(one.id) if one.person_id else None

    def get_out_of_reach(self, _: Erasure) -> list[str]:
        return list(erasure.OUT_OF_REACH)


class FormerPersonSerializer(serializers.Serializer[User]):
    id = serializers.UUIDField(help_text="`people/{id}/erase` takes it.")
    email = serializers.CharField()


class Erasures(OrgView):
    queryset, serializer_class, lookup_field = Erasure.objects.none(), ErasureSerializer, "id"

    def get_queryset(self) -> QuerySet[Erasure]:
        return erasure.erasures_for(self.member)


class ErasureList(Erasures, ListAPIView[Erasure]):
    """Every erasure, newest first."""


class ErasureDetail(Erasures, RetrieveAPIView[Erasure]):
    """How far an erasure has come."""


class FormerPeople(OrgView, ListAPIView[User]):
    """Those who have left and are not erased."""

    queryset, serializer_class = User.objects.none(), FormerPersonSerializer

    def get_queryset(self) -> QuerySet[User]:
        return erasure.former_people(self.member)


_ORDER: dict[str, Any] = {
    "request": None,
    "responses": {200: ErasureSerializer, 202: ErasureSerializer},
}


def _answer(ordered: Erasure) -> Response:
    done = erasure.carry_out(ordered)
    return Response(ErasureSerializer(done).data, status=200 if done.finished_at else 202)


class ErasePerson(Erasures):
    """Remove the person if they are still a member, and erase what is stored about them."""

    @extend_schema(**_ORDER)
    def post(self, request: Request, id: UUID, **_: str) -> Response:
        return _answer(erasure.order_for_person(id, actor=self.member))


class EraseDecision(Erasures):
    """Erase one record's text, and what quotes it."""

    kind = Record.Kind.HOOK

    @extend_schema(**_ORDER)
    def post(self, request: Request, id: UUID, **_: str) -> Response:
        return _answer(erasure.order_for_record(id, self.kind, actor=self.member))


class EraseChange(EraseDecision):
    """Erase one change's text."""

    kind = Record.Kind.CHANGE
