"""Searching the trail: hook events, and administrative changes."""

from datetime import timedelta
from typing import Any
from uuid import UUID

from django import forms
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect
from django.utils import timezone
from django.views.decorators.http import require_GET, require_safe

from approvals.holds.common import was_stopped
from approvals.holds.exceptions import why_no_exception
from audit.models import Record
from audit.postgres import TooSlow
from audit.search import READ_WHOLE
from frontend.overview.chart import chart_of
from frontend.pages.base import org_page, problems_in, show, takes
from frontend.pages.secrets import instead_of_search
from frontend.queries import downloads
from frontend.queries.filters import ChangeFilter, DecisionFilter, RecordFilter
from frontend.queries.paging import PageForm, search_page
from frontend.queries.parameters import FlagField, cleaned, in_url
from policies.tenants.access import decisions_for, findings_for, records_for, runs_a_team, team_of
from policies.tenants.models import Member

SPANS = {
    "hour": timedelta(hours=1),
    "day": timedelta(days=1),
    "week": timedelta(days=7),
    "30 days": timedelta(days=30),
}


class Mode(forms.Form):
    all = FlagField(required=False)
    live = FlagField(required=False)


def _decisions(request: HttpRequest) -> DecisionFilter:
    query = request.GET.copy()
    query["decided"] = query.get("decided") or str(not cleaned(Mode(request.GET))["all"])
    return DecisionFilter(query)


def _results(
    request: HttpRequest, member: Member, template: str, form: RecordFilter
) -> HttpResponse:
    if elsewhere := instead_of_search(request, member):
        return elsewhere
    if "" in request.GET.values():  # a submitted form names every field, which is no link to share
        query = QueryDict(mutable=True)
        query.update({key: str(value) for key, value in request.GET.items() if value})
        return redirect(f"{request.path}?{query.urlencode()}")
    page, problems = None, []
    try:
        page = search_page(form.search(member), request.GET)
    except ValidationError as error:
        problems = problems_in(request, error)
    more = [field for field in form if field.name not in ("q", "verdict", "decided")]
    return show(
        request,
        member,
        template,
        status=200 if page else 400,
        page=page,
        problems=problems,
        gaps=form.gaps(member) if page else [],
        form=form,
        more=more,
        narrowed=any(field.value() for field in more),
        read_whole=READ_WHOLE,
        live=cleaned(Mode(request.GET))["live"],
    )


@require_safe
@org_page
@takes(DecisionFilter, Mode, PageForm)
def listing(request: HttpRequest, member: Member) -> HttpResponse:
    return _results(request, member, "decisions/list.html", _decisions(request))


@require_safe
@org_page
@takes(ChangeFilter, PageForm)
def changes(request: HttpRequest, member: Member) -> HttpResponse:
    return _results(request, member, "trail/changes.html", ChangeFilter(request.GET))


@require_safe
@org_page
@takes(DecisionFilter, "all")
def volume(request: HttpRequest, member: Member) -> HttpResponse:
    try:
        chart = chart_of(_decisions(request).search(member))
    except TooSlow:
        chart = None
    spans = {
        name: in_url((timezone.now() - span).replace(second=0, microsecond=0))
        for name, span in SPANS.items()
    }
    since = in_url(chart.only_since) if chart and chart.only_since else request.GET.get("since")
    return show(
        request, member, "decisions/_chart.html", chart=chart, spans=spans, counted_since=since
    )


@require_GET
@org_page
@takes(DecisionFilter, "all")
def export(request: HttpRequest, member: Member, ending: str) -> Any:
    return downloads.matches(request, member, _decisions(request), ending)


@require_GET
@org_page
@takes(ChangeFilter)
def export_changes(request: HttpRequest, member: Member, ending: str) -> Any:
    return downloads.matches(request, member, ChangeFilter(request.GET), ending)


@require_safe
@org_page
def detail(request: HttpRequest, member: Member, id: UUID) -> HttpResponse:
    record = get_object_or_404(decisions_for(member), id=id)
    in_session = findings_for(member).filter(session=record.session)
    findings = in_session.filter(record_id=id) | in_session.filter(details__decision=str(id))
    makes_rules = bool(record.tool) and runs_a_team(member)
    why_not = was_stopped(record) and why_no_exception(record, team_of(record.team_id, member))
    return show(
        request,
        member,
        "decisions/detail.html",
        record=record,
        findings=findings,
        makes_rules=makes_rules,
        why_no_exception=why_not,
        can_be_tried=record.event == "PreToolUse" and "input" in record.content,
    )


@require_safe
@org_page
def change(request: HttpRequest, member: Member, id: UUID) -> HttpResponse:
    record = get_object_or_404(records_for(member), id=id, kind=Record.Kind.CHANGE)
    finding = findings_for(member).filter(id=record.content.get("finding", {}).get("id")).first()
    return show(request, member, "trail/change.html", record=record, finding=finding)
