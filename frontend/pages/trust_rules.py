from typing import Any
from uuid import UUID

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_http_methods, require_POST

from approvals.fleet import trust_rules
from frontend.pages.base import errors_shown_on, org_page, post_data, show
from policies.tenants.access import runs_a_team, teams_run_by
from policies.tenants.models import Member, Team


class TrustRuleForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="What records call these jobs.")
    team = forms.ModelChoiceField(Team.objects.none())
    issuer = forms.CharField(
        max_length=500,
        help_text="https://token.actions.githubusercontent.com, or your GitLab's address.",
    )
    subject = forms.CharField(
        max_length=500, help_text="Such as repo:acme/shop:* or project_path:acme/*."
    )
    audience = forms.CharField(
        max_length=500, required=False, help_text="If empty, this service's address."
    )
    minutes = forms.IntegerField(
        min_value=1,
        max_value=trust_rules.MOST_MINUTES,
        initial=trust_rules.USUAL_MINUTES,
        help_text="How long a job's hook token works. After that its agent is denied.",
    )

    def __init__(self, member: Member, data: Any = None) -> None:
        super().__init__(data, label_suffix="")
        self.fields["team"] = forms.ModelChoiceField(
            teams_run_by(member), to_field_name="slug", help_text="Whose policy they follow."
        )


@require_http_methods(["GET", "HEAD", "POST"])
@org_page
def listing(request: HttpRequest, member: Member) -> HttpResponse:
    if not runs_a_team(member):
        raise PermissionDenied("Only admins see trust rules.")
    form = TrustRuleForm(member, post_data(request))
    if form.is_valid():
        with errors_shown_on(form):
            rule = trust_rules.add_rule(**form.cleaned_data, actor=member)
            messages.success(request, f"Added {rule}.")
            return redirect("trust-rules", member.organization.slug)
    rules = trust_rules.rules_for(member).order_by("account__key")
    return show(
        request,
        member,
        "connect/trust_rules.html",
        form=form,
        rules=rules,
        url=settings.HOOKGATE_URL,
    )


@require_POST
@org_page
def remove(request: HttpRequest, member: Member, id: UUID) -> HttpResponse:
    rule = get_object_or_404(trust_rules.rules_for(member), id=id)
    trust_rules.remove_rule(rule, actor=member)
    messages.success(request, f"Removed {rule}.")
    return redirect("trust-rules", member.organization.slug)
