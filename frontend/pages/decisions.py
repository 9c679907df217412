from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_safe

from approvals.clients.events import PRE_TOOL
from frontend.filters import DecisionFilter
from frontend.pages.base import org_page, show
from frontend.paging import page_of
from policies.tenants.access import decisions_for, findings_for
from policies.tenants.models import Member

#: The events on which something was decided.
DECIDING = (PRE_TOOL, "Refused")


@require_safe
@org_page
def listing(request: HttpRequest, member: Member) -> HttpResponse:
    records = decisions_for(member)
    if not (request.GET.get("all") or request.GET.get("event")):
        records = records.filter(event__in=DECIDING)
    filters = DecisionFilter(request.GET, records)
    page = page_of(filters.qs if filters.is_valid() else records.none(), request.GET)
    narrowing = {
        name: value
        for name, value in getattr(filters.form, "cleaned_data", {}).items()
        if value and name not in ("q", "verdict")
    }
    return show(request, member, "decisions", page=page, form=filters.form, narrowing=narrowing)


@require_safe
@org_page
def detail(request: HttpRequest, member: Member, id: UUID) -> HttpResponse:
    record = get_object_or_404(decisions_for(member), id=id)
    findings = findings_for(member).filter(session=record.session, record_id=id)
    return show(request, member, "decision", record=record, findings=findings)
