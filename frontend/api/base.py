"""What every API view shares."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any, cast

from django.http import Http404
from rest_framework import serializers
from rest_framework.generics import GenericAPIView
from rest_framework.request import Request
from rest_framework.views import APIView

from frontend.queries.paging import PageForm
from frontend.queries.parameters import names_in, refuse_unknown
from policies.tenants.access import teams_for
from policies.tenants.models import Member, Scope, Team, Token

#: The `scopes` of a view that shows part of the trail.
AUDITED: Mapping[str, Scope] = {"GET": Scope.AUDIT_READ}


class ApiView(APIView):
    #: What a GET takes besides its filters and paging: names, and forms or serializers.
    parameters: Sequence[Any] = ()
    #: The scope that a service account needs, by method, such as `{"GET": Scope.AUDIT_READ}`.
    #: Any other method is refused to it. `OrgView.member.account` is the account.
    scopes: Mapping[str, Scope] = {}

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.check_address(request, **kwargs)

    def check_address(self, request: Request, **_: Any) -> None:
        sources = [*self.parameters, *getattr(self, "filterset_fields", ())]
        if hasattr(self, "filterset_class"):
            sources.append(self.filterset_class)
        if hasattr(self, "list"):
            sources.append(PageForm)
        known = names_in(sources) if request.method in ("GET", "HEAD") else []
        refuse_unknown(request.query_params, known, unlisted=["format"])  # REST framework's own


class OrgView(ApiView, GenericAPIView[Any]):
    """A route under `/orgs/{org}`. A token reaches only the organization that it was made in."""

    def check_address(self, request: Request, **kwargs: Any) -> None:
        if self.member.organization.slug != kwargs["org"].lower():
            raise Http404
        super().check_address(request)

    @cached_property
    def member(self) -> Member:
        return cast(Token, self.request.auth).member

    @property
    def token_ends(self) -> datetime | None:
        """When the caller's token expires. No token that it is shown may outlast it."""
        return cast(Token, self.request.auth).expires_at

    def team_in(self, given: Mapping[str, Any], field: str) -> Team | None:
        """The team that a field of the body names, if it names one."""
        slug = given.get(field)
        team = teams_for(self.member).filter(slug=slug).first() if slug else None
        if slug and team is None:
            raise serializers.ValidationError({field: ["There is no such team."]})
        return team


class Strict(serializers.Serializer[Any]):
    """Refuses an unknown field: a misspelt switch must not look as if it had been set."""

    @classmethod
    def checked(cls, data: Any) -> dict[str, Any]:
        serializer = cls(data=data)
        serializer.is_valid(raise_exception=True)
        return dict(serializer.validated_data)

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Mapping) and (unknown := sorted(data.keys() - self.fields.keys())):
            known = ", ".join(name for name, field in self.fields.items() if not field.read_only)
            problem = f"Unknown field {unknown[0]!a}. The fields are: {known}."
            raise serializers.ValidationError({"non_field_errors": [problem]})
        return super().to_internal_value(data)
