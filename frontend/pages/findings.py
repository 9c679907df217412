from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_GET, require_http_methods, require_safe

from approvals.analysis.marks import can_triage, may_close, set_finding_state
from audit.models import Finding
from frontend.pages.base import org_page, show, takes
from frontend.pages.edits import editing, require_unchanged
from frontend.queries import downloads
from frontend.queries.gaps import gaps_in
from frontend.queries.lists import FindingFilter
from frontend.queries.paging import PageForm, page_of
from policies.packs import builtin_sets
from policies.tenants.access import decisions_for, findings_for
from policies.tenants.models import Member


def _filters(request: HttpRequest, member: Member) -> FindingFilter:
    query = request.GET.copy()
    query.setdefault("state", Finding.State.OPEN)
    return FindingFilter(query, findings_for(member))


@require_safe
@org_page
@takes(FindingFilter, PageForm)
def listing(request: HttpRequest, member: Member) -> HttpResponse:
    filters = _filters(request, member)
    page = page_of(filters.rows, request.GET)
    gaps = gaps_in(member, filters.chosen)
    return show(request, member, "findings/list.html", page=page, filters=filters, gaps=gaps)


@require_GET
@org_page
@takes(FindingFilter)
def export(request: HttpRequest, member: Member) -> Any:
    return downloads.table(request, member, "findings", _filters(request, member))


@require_http_methods(["GET", "HEAD", "POST"])
@org_page
def detail(request: HttpRequest, member: Member, id: UUID) -> HttpResponse:
    finding = get_object_or_404(findings_for(member), id=id)
    if request.method == "POST":
        if (state := request.POST.get("state", "")) not in Finding.State.values:
            raise ValidationError("A finding is open, acknowledged or dismissed.")
        with editing(request, member):
            finding.refresh_from_db()
            require_unchanged(request, "state", "this finding", finding.state, state)
            set_finding_state(finding, state, actor=member)
        messages.success(request, f"The finding is now {state}.")
        return redirect("finding", member.organization.slug, id)
    details = dict(finding.details)
    earlier = [*details.pop("records", ()), *filter(None, [details.pop("decision", None)])]
    rules = (rule for pack in builtin_sets() for rule in pack.rules if rule.id == finding.rule)
    why_not = ""
    try:
        may_close(member, finding)
    except PermissionDenied as refusal:
        why_not = str(refusal)
    return show(
        request,
        member,
        "findings/detail.html",
        why_not=why_not,
        finding=finding,
        rule=next(rules, None),
        candidates=details.pop("candidates", ()),
        details=details,
        records=decisions_for(member).filter(id__in=[*earlier, finding.record_id]).order_by("id"),
        can_triage=can_triage(member, finding),
    )
