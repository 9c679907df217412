from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_http_methods, require_POST

from approvals.holds import freezes
from approvals.holds.access import freezes_for
from approvals.holds.models import Freeze
from frontend.pages.base import errors_shown_on, org_page, post_data, show, takes
from policies.tenants import trail
from policies.tenants.access import require, runs_a_team
from policies.tenants.models import Member, Role


class FreezeForm(forms.Form):
    scope = forms.ChoiceField(label="What to freeze", choices=Freeze.Scope.choices)
    target = forms.CharField(
        required=False,
        label="Which",
        help_text="A session's id, a person's email, or a service account's or team's name.",
    )
    reason = forms.CharField(help_text="The agents are told this.")

    def __init__(self, member: Member, data: Any, initial: dict[str, Any]) -> None:
        super().__init__(data, initial=initial, label_suffix="")
        may = {Freeze.Scope.TEAM: runs_a_team(member)}
        may[Freeze.Scope.ORGANIZATION] = member.holds(Role.ADMIN)
        self.fields["scope"].widget.choices = [
            (scope.value, scope.label) for scope in Freeze.Scope if may.get(scope, True)
        ]


@require_http_methods(["GET", "HEAD", "POST"])
@org_page
@takes(FreezeForm)
def listing(request: HttpRequest, member: Member) -> HttpResponse:
    form = FreezeForm(member, post_data(request), request.GET.dict())
    with errors_shown_on(form):
        if form.is_valid():
            frozen = freezes.freeze(**form.cleaned_data, actor=member)
            messages.success(request, f"Froze {frozen}. It takes hold within a second.")
            return redirect(request.path)
    return show(
        request,
        member,
        "approvals/freezes.html",
        form=form,
        automatic=trail.settings_of(member.organization).freeze_on_critical,
        is_admin=member.holds(Role.ADMIN),
        reviews=member.holds(Role.REVIEWER) or member.teams_as(Role.REVIEWER),
        freezes=freezes_for(member).filter(lifted_at=None).order_by("-id"),
    )


@require_POST
@org_page
def lift(request: HttpRequest, member: Member, id: UUID) -> HttpResponse:
    frozen = get_object_or_404(freezes_for(member), id=id)
    freezes.lift(frozen, actor=member)
    messages.success(request, f"Lifted the freeze on {frozen}.")
    return redirect("freezes", member.organization.slug)


@require_POST
@org_page
def automatic(request: HttpRequest, member: Member) -> HttpResponse:
    require(member, Role.ADMIN)
    if (switch := request.POST.get("switch")) not in ("on", "off"):
        raise ValidationError("Automatic freezes are on or off.")
    trail.set_trail(member.organization, {"freeze_on_critical": switch == "on"}, actor=member)
    messages.success(request, f"Automatic freezes are {switch}.")
    return redirect("freezes", member.organization.slug)
