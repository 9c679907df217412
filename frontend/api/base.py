"""What every API view shares."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, cast

from django.http import Http404
from rest_framework import serializers
from rest_framework.generics import GenericAPIView
from rest_framework.request import Request

from policies.tenants.models import Member, Token


class OrgView(GenericAPIView[Any]):
    """A route under `/orgs/{org}`. A token reaches only the organization that it was made in."""

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        if self.member.organization.slug != kwargs["org"]:
            raise Http404

    @cached_property
    def member(self) -> Member:
        return cast(Token, self.request.auth).member


class Strict(serializers.Serializer[Any]):
    """Refuses an unknown field: a misspelt switch must not look as if it had been set."""

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Mapping) and (unknown := sorted(data.keys() - self.fields.keys())):
            known = ", ".join(name for name, field in self.fields.items() if not field.read_only)
            problem = f"Unknown field {unknown[0]!a}. The fields are: {known}."
            raise serializers.ValidationError({"non_field_errors": [problem]})
        return super().to_internal_value(data)
