"""The tools that no catalogue knows, and classifying one."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_http_methods, require_safe

from frontend.pages.base import errors_shown_on, org_page, post_data, show, takes
from policies.replay import runs
from policies.sets import unlisted
from policies.sets.publishing import can_edit, require_an_admin, sets_for
from policies.tenants.models import Member

KINDS = {
    "destroy": "Destroys data, resources or backups",
    "expose": "Makes something public",
    "grant": "Grants access, or makes a credential",
    "reveal": "Shows a secret",
    "send": "Sends code or data to outsiders",
    "weaken": "Turns off a protection, a check or a log",
    "change": "Harmless: it makes routine changes",
    "read": "Harmless: it only reads",
    unlisted.WRAPPER: "A wrapper: it runs the command that follows it",
}


class ClassifyForm(forms.Form):
    name = forms.CharField(
        max_length=200, label="Tool", widget=forms.TextInput({"autocapitalize": "off"})
    )
    subcommand = forms.CharField(
        required=False,
        max_length=200,
        help_text="Such as tenants purge. Leave it empty for every call that has no other entry.",
        widget=forms.TextInput({"autocapitalize": "off"}),
    )
    kind = forms.ChoiceField(choices=KINDS, widget=forms.RadioSelect, label="What it does")
    set_name = forms.CharField(
        max_length=100,
        label="In the set",
        help_text="A new name makes a new set.",
        widget=forms.TextInput({"list": "sets", "autocomplete": "off"}),
    )


@require_safe
@org_page
def listing(request: HttpRequest, member: Member) -> HttpResponse:
    return show(request, member, "policies/tools.html", survey=unlisted.survey(member))


@require_http_methods(["GET", "HEAD", "POST"])
@org_page
@takes("name")
def classify(request: HttpRequest, member: Member) -> HttpResponse:
    require_an_admin(member)
    initial: dict[str, Any] = {"name": request.GET.get("name", ""), "set_name": "tools"}
    form = ClassifyForm(post_data(request), initial=initial)
    if form.is_valid():
        with errors_shown_on(form):
            stored = unlisted.classify(**form.cleaned_data, actor=member)
            replay = runs.start(stored, actor=member)
            messages.success(request, "It is in the draft, which is yet to be published.")
            return redirect("replay", member.organization.slug, replay.id)
    sets = [one for one in sets_for(member) if can_edit(one, member)]
    return show(request, member, "policies/classify.html", form=form, sets=sets)
