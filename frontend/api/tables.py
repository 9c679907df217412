"""Lists as CSV."""

from django.http import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request

from frontend.api.approvals import Approvals
from frontend.api.findings import Findings
from frontend.api.people import People
from frontend.api.trail import Download
from frontend.queries import downloads
from frontend.queries.lists import ApprovalFilter, FindingFilter, ListFilter, PeopleFilter


class Table(Download):
    table: str
    filterset_class: type[ListFilter]

    @extend_schema(filters=True, responses={(200, "text/csv"): OpenApiTypes.BINARY})
    def get(self, request: Request, **_: str) -> HttpResponseBase:
        """Every match of the list's filters, newest first, as CSV."""
        filters = self.filterset_class(request.query_params, self.get_queryset())
        return downloads.table(request._request, self.member, self.table, filters)


class ApprovalTable(Approvals, Table):
    table, filterset_class = "approvals", ApprovalFilter


class FindingTable(Findings, Table):
    table, filterset_class = "findings", FindingFilter


class PeopleTable(People, Table):
    table, filterset_class = "people", PeopleFilter
