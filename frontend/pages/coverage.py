from django import forms
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from approvals.connect import doctor
from approvals.fleet.coverage import STATES, coverage_of, people_for
from frontend.pages.base import org_page, show, takes
from frontend.queries.paging import PageForm, page_of
from policies.tenants.access import teams_for
from policies.tenants.models import Member


class CoverageForm(forms.Form):
    state = forms.ChoiceField(choices=[("", "Everyone"), *STATES.items()], required=False)


@require_safe
@org_page
@takes(CoverageForm, "team", PageForm)
def listing(request: HttpRequest, member: Member) -> HttpResponse:
    form = CoverageForm(request.GET)
    teams = [("", "All"), *teams_for(member).values_list("slug", "slug")]
    form.fields["team"] = forms.ChoiceField(choices=teams, required=False)
    if not form.is_valid():
        raise ValidationError(form.errors.as_data())
    page = page_of(people_for(member, **form.cleaned_data), request.GET)
    people = coverage_of(page.rows, member)
    return show(
        request,
        member,
        "connect/coverage.html",
        form=form,
        page=page,
        people=people,
        probe=doctor.COMMAND,
    )
