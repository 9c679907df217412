from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST, require_safe

from audit.rollups.models import SILENT_AFTER
from frontend.auth.scope import through_provider
from frontend.overview.chart import chart_from
from frontend.overview.figures import WindowForm, figures_in, window_for
from frontend.overview.totals import PERIODS
from frontend.pages.base import org_page, show, takes, unchanged, version_of
from policies.onboarding.checklist import checklist_for, hide_checklist
from policies.tenants.access import teams_for
from policies.tenants.models import Member, Role


@require_safe
@org_page
@takes(WindowForm)
def overview(request: HttpRequest, member: Member) -> HttpResponse:
    window = window_for(member, request.GET)
    checklist = checklist_for(member) if member.holds(Role.ADMIN) else None
    version = version_of(checklist, window.counts())
    if unchanged(request, version):
        return HttpResponse(status=204)
    figures = figures_in(window)
    chart = chart_from([one.verdicts for one in figures["over_time"]], window.since, window.step)
    teams = list(teams_for(member))
    return show(
        request,
        member,
        "overview/overview.html",
        **figures,
        window=window,
        periods=PERIODS.items(),
        checklist=checklist,
        version=version,
        chart=chart,
        bars=[(bar, window.records_in(bar.since, bar.until)) for bar in chart.bars],
        tallest_band=max(band.count for band in figures["latency"].bands),
        findings=sum(figures["open_findings"].values()),
        teams=teams,
        reads_all=member.holds(Role.AUDITOR),
        reviewed=[team for team in teams if member.holds(Role.AUDITOR, team)],
        needs_password=not (member.user.has_usable_password() or through_provider(request)),
        silent_days=SILENT_AFTER.days,
    )


@require_POST
@org_page
def set_checklist(request: HttpRequest, member: Member) -> HttpResponse:
    hide_checklist("hidden" in request.POST, actor=member)
    return redirect("organization", member.organization.slug)
