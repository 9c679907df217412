from uuid import UUID

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from approvals.holds import reports
from approvals.holds.access import reports_for
from approvals.holds.exceptions import why_no_exception
from frontend.pages.base import org_page, show, takes
from frontend.queries.lists import ReportFilter
from frontend.queries.paging import PageForm, page_of
from policies.tenants.access import decisions_for
from policies.tenants.models import Member, Role


@require_safe
@org_page
@takes(ReportFilter, PageForm)
def listing(request: HttpRequest, member: Member) -> HttpResponse:
    filters = ReportFilter(request.GET, reports_for(member))
    page = page_of(filters.rows, request.GET)
    return show(request, member, "reports/list.html", page=page, filters=filters)


@require_POST
@org_page
def file(request: HttpRequest, member: Member, id: UUID) -> HttpResponse:
    record = get_object_or_404(decisions_for(member), id=id)
    report = reports.report_wrong_block(record, request.POST.get("comment", ""), actor=member)
    may_ask = record.person_id == member.user_id and not why_no_exception(record, report.team)
    advice = " To go on before the rule is fixed, ask for an exception." if may_ask else ""
    messages.success(request, f"Reported.{advice}")
    return redirect("report", member.organization.slug, report.id)


@require_http_methods(["GET", "HEAD", "POST"])
@org_page
def detail(request: HttpRequest, member: Member, id: UUID) -> HttpResponse:
    report = get_object_or_404(reports_for(member), id=id)
    if request.method == "POST":
        action = request.POST.get("action")
        if action == "save":
            reports.save_as_test(report, actor=member)
        elif action in ("confirm", "dismiss"):
            reports.settle(report, action == "confirm", request.POST.get("note", ""), actor=member)
        return redirect(request.path)
    why_not = ""
    try:
        reports.may_confirm(report, member)
    except PermissionDenied as refusal:
        why_not = str(refusal)
    return show(
        request,
        member,
        "reports/detail.html",
        why_not=why_not,
        report=report,
        record=decisions_for(member).filter(id=report.record_id).first(),
        reviews=member.holds(Role.REVIEWER, report.team),
        why_no_test=reports.why_no_test(report),
        runs=member.holds(Role.ADMIN, report.team),
    )
