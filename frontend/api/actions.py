"""A POST that performs one action on an object, and answers with the object as it then stands."""

from typing import Any

from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from approvals.holds.common import TEXT_LIMIT
from frontend.api.base import OrgView, Strict


class NoteSerializer(Strict):
    note = serializers.CharField(required=False, allow_blank=True, max_length=TEXT_LIMIT)


class Action(OrgView):
    body: type[Strict] = NoteSerializer

    def act(self, found: Any, **given: Any) -> None:
        raise NotImplementedError

    def post(self, request: Request, id: str, **_: str) -> Response:
        # Found in the whole organization: a member whose role falls short gets 403, not 404.
        objects = self.get_queryset().model.objects.filter(organization=self.member.organization)
        found = get_object_or_404(objects, id=id)
        self.act(found, **self.body.checked(request.data))
        return Response(self.get_serializer(objects.get(id=id)).data)
