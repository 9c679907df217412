"""Accepting the built-in rules that came with an upgrade."""

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_http_methods

from frontend.pages.base import org_page, show
from policies.teams import new_rules
from policies.teams.rules import Switch
from policies.tenants.access import require
from policies.tenants.models import Member, Role


@require_http_methods(["GET", "HEAD", "POST"])
@org_page
def page(request: HttpRequest, member: Member) -> HttpResponse:
    if request.method == "POST":
        return _accept(request, member)
    upgrade = new_rules.upgrade_for(member)
    return show(
        request,
        member,
        "policies/new_rules.html",
        upgrade=upgrade,
        days=new_rules.DAYS,
        switches=Switch.choices,
    )


def _accept(request: HttpRequest, member: Member) -> HttpResponse:
    require(member, Role.ADMIN)
    version = forms.IntegerField().clean(request.POST.get("version"))
    chosen: dict[object, list[str]] = {switch: [] for switch in Switch.values}
    for name, switch in request.POST.items():
        if name.startswith("rule:"):
            if switch not in chosen:
                raise ValidationError("A rule is on, off or in dry run.")
            chosen[switch].append(name.removeprefix("rule:"))
    off, dry_run = chosen[Switch.OFF], chosen[Switch.DRY_RUN]
    if new_rules.accept_rules(member.organization, version, off, dry_run, actor=member):
        messages.success(request, "The new rules are accepted. Each team's switches now decide.")
    else:
        messages.warning(request, "These rules had been accepted already, so nothing was changed.")
    return redirect("new-rules", member.organization.slug)
