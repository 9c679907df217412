"""Making a rule from a decision."""

from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.views.decorators.http import require_http_methods

from frontend.editor.rule_form import CONDITIONS, EFFECTS
from frontend.pages.base import errors_shown_on, org_page, post_data, show
from policies.sets import suggestions
from policies.sets.publishing import can_edit, require_an_admin, sets_for
from policies.tenants.access import decisions_for
from policies.tenants.models import Member


class MakeRuleForm(forms.Form):
    match = forms.ChoiceField(
        widget=forms.RadioSelect,
        label="When a call",
        help_text="The narrowest comes first. A $ allows further flags, but no further arguments.",
    )
    effect = forms.ChoiceField(widget=forms.RadioSelect, label="Then")
    set_name = forms.CharField(
        max_length=100,
        label="In the set",
        help_text="A new name makes a new set.",
        widget=forms.TextInput({"list": "sets", "autocomplete": "off"}),
    )


@require_http_methods(["GET", "HEAD", "POST"])
@org_page
def make_rule(request: HttpRequest, member: Member, id: UUID) -> HttpResponse:
    record = get_object_or_404(decisions_for(member), id=id)
    require_an_admin(member)
    offered = {f"{one.key}:{one.pattern}": one for one in suggestions.suggestions_for(record)}
    sets = [one for one in sets_for(member) if can_edit(one, member)]
    followed = (
        s.name for s in sets for one in s.assignments.all() if one.team_id == record.team_id
    )
    initial = {"match": next(iter(offered), ""), "effect": "deny"}
    initial["set_name"] = next(followed, f"{record.team}-rules")
    form = MakeRuleForm(post_data(request), initial=initial)
    effects = {name: label for name, label in EFFECTS.items() if name != "pass"}  # needs a mark
    if builtin := suggestions.exemptable_rule(record):
        effects[suggestions.EXEMPT] = f"Exempt: {builtin} leaves it alone"
        if why_not := suggestions.why_not_exempted(record, member.organization):
            form.fields["effect"].help_text = why_not
            if not (form.is_bound or any(one.baseline for one in sets)):
                del effects[suggestions.EXEMPT]
    fields: dict[str, Any] = form.fields
    fields["effect"].choices = effects
    fields["match"].choices = {
        name: f"{CONDITIONS[one.key][0]}: {one.pattern}" for name, one in offered.items()
    }
    if form.is_valid():
        given = form.cleaned_data
        with errors_shown_on(form):
            stored, rule_id = suggestions.make_rule(
                given["set_name"], record, offered[given["match"]], given["effect"], actor=member
            )
            added = f"the rule {rule_id}" if rule_id else f"an exemption from {builtin}"
            messages.success(request, f"The draft now has {added}. Check it, then try it.")
            editor = reverse("policy", args=[member.organization.slug, stored.id])
            return redirect(f"{editor}?rule={rule_id}")
    context: dict[str, Any] = {"record": record, "form": form, "offered": offered, "sets": sets}
    return show(request, member, "decisions/make_rule.html", **context)
