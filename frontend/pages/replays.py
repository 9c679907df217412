from uuid import UUID

from django import forms
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from frontend.pages.base import org_page, post_data, takes
from frontend.pages.policies import show_set
from frontend.queries.paging import PageForm, page_of
from policies.engine.verdicts import Outcome
from policies.replay import report, runs
from policies.replay.models import Result
from policies.sets.publishing import require_an_admin, sets_for
from policies.tenants.access import teams_run_by
from policies.tenants.models import Member

LISTED = 20
OUTCOMES = [(one.value, one.value) for one in Outcome]


class ReplayForm(forms.Form):
    days = forms.IntegerField(min_value=1, max_value=runs.MOST_DAYS, label="Days of history")
    teams: forms.Field = forms.ModelMultipleChoiceField(
        None,
        to_field_name="slug",
        widget=forms.CheckboxSelectMultiple,
        help_text="A team that does not follow this set is judged as if it did.",
    )


class ResultFilter(forms.Form):
    kind = forms.ChoiceField(choices=Result.Kind.choices, required=False)
    rule = forms.CharField(required=False)
    team = forms.CharField(required=False)
    person = forms.CharField(required=False)
    published = forms.ChoiceField(choices=OUTCOMES, required=False)
    draft = forms.ChoiceField(choices=OUTCOMES, required=False)


@require_http_methods(["GET", "HEAD", "POST"])
@org_page
def listing(request: HttpRequest, member: Member, id: UUID) -> HttpResponse:
    stored = get_object_or_404(sets_for(member), id=id)
    require_an_admin(member)
    initial = {"days": runs.USUAL_DAYS, "teams": runs.usual_teams(stored, member)}
    form = ReplayForm(post_data(request), initial=initial)
    form.fields["teams"].queryset = teams_run_by(member)  # type: ignore[attr-defined]
    if form.is_valid():
        replay = runs.start(stored, **form.cleaned_data, actor=member)
        return redirect("replay", member.organization.slug, replay.id)
    replays = runs.replays_for(member).filter(policy_set=stored).order_by("-id")[:LISTED]
    return show_set(request, member, stored, "replays/list.html", form=form, replays=replays)


@require_safe
@org_page
@takes(ResultFilter, PageForm)
def detail(request: HttpRequest, member: Member, id: UUID) -> HttpResponse:
    replay = get_object_or_404(runs.replays_for(member), id=id)
    assert replay.policy_set  # only a plan's replay has none
    if "HX-Request" in request.headers:
        response = show_set(
            request, member, replay.policy_set, "replays/_progress.html", replay=replay
        )
        if not replay.running:
            response["HX-Refresh"] = "true"
        return response
    if not (wanted := ResultFilter(request.GET)).is_valid():
        raise ValidationError(wanted.errors.as_data())
    page = page_of(report.results_of(replay, wanted.cleaned_data), request.GET)
    records = report.records_of(page.rows, member)
    return show_set(
        request,
        member,
        replay.policy_set,
        "replays/detail.html",
        replay=replay,
        report=report.report_on(replay),
        page=page,
        examples=[(result, records.get(result.record_id)) for result in page.rows],
        narrowed=[text for text in wanted.cleaned_data.values() if text],
    )


@require_POST
@org_page
def cancel(request: HttpRequest, member: Member, id: UUID) -> HttpResponse:
    runs.cancel(get_object_or_404(runs.replays_for(member), id=id), actor=member)
    return redirect("replay", member.organization.slug, id)
