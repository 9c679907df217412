from uuid import UUID

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST, require_safe

from approvals.connect import bundle
from approvals.fleet.machines import machines_for
from frontend.pages.base import org_page, show, takes
from frontend.queries.paging import PageForm, page_of
from policies.tenants.access import teams_for
from policies.tenants.models import Member
from policies.tenants.tokens import revoke_token


class MachineFilter(forms.Form):
    q = forms.CharField(required=False)
    team = forms.ChoiceField(required=False)
    outdated = forms.ChoiceField(choices=[("", "Any"), ("true", "Outdated")], required=False)


@require_safe
@org_page
@takes(MachineFilter, PageForm)
def listing(request: HttpRequest, member: Member) -> HttpResponse:
    form = MachineFilter(request.GET)
    teams = [("", "All"), *teams_for(member).values_list("slug", "slug")]
    form.fields["team"] = forms.ChoiceField(choices=teams, required=False)
    if not form.is_valid():
        raise ValidationError(form.errors.as_data())
    given = form.cleaned_data
    found = machines_for(member, given["team"], given["q"], bool(given["outdated"]))
    page = page_of(found, request.GET)
    return show(
        request, member, "connect/machines.html", form=form, page=page, version=bundle.version()
    )


@require_POST
@org_page
def revoke(request: HttpRequest, member: Member, id: UUID) -> HttpResponse:
    machine = get_object_or_404(machines_for(member), id=id)
    revoke_token(machine.token, actor=member)
    messages.success(request, f"Revoked the token of {machine}.")
    return redirect("machines", member.organization.slug)
