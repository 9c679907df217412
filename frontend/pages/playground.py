from typing import Any
from uuid import UUID

from django import forms
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_http_methods

from approvals.clients import CLIENTS
from approvals.simulation import playground
from frontend.pages.base import org_page, post_data, show
from frontend.pages.policies import show_set
from policies.models import StoredSet
from policies.sets.compiled import parsed
from policies.sets.publishing import require_editor, sets_for
from policies.tenants.access import runs_a_team, teams_for
from policies.tenants.models import Member


class TrialForm(forms.Form):
    text = forms.CharField(
        max_length=playground.TEXT_LIMIT,
        label="Command or hook body",
        help_text="It is never run, and nothing is recorded.",
        widget=forms.Textarea(
            {"rows": 4, "spellcheck": "false", "placeholder": "git push --force origin main"}
        ),
    )
    team: forms.Field = forms.ModelChoiceField(None, to_field_name="slug", empty_label=None)
    draft: forms.Field = forms.ModelChoiceField(
        None, required=False, label="Policy", empty_label="Published"
    )
    shell = forms.ChoiceField(choices=[("bash", "Bash"), ("powershell", "PowerShell")])
    client = forms.ChoiceField(label="Agent", choices=[(name, name) for name in CLIENTS])
    cwd = forms.CharField(
        required=False,
        max_length=1000,
        label="Folder",
        widget=forms.TextInput({"placeholder": playground.SHELLS["bash"][1]}),
    )


def _trial_context(
    request: HttpRequest, member: Member, stored: StoredSet | None
) -> dict[str, Any]:
    """The text is posted, so that a secret in it stays out of addresses and access logs."""
    initial: dict[str, Any] = {"team": request.GET.get("team") or member.team.slug}
    if stored:
        initial |= _initial_for(stored, request.GET.get("rule", ""))
    form = TrialForm(post_data(request), initial=initial)
    fields: dict[str, Any] = form.fields
    fields["team"].queryset = teams_for(member)
    fields["draft"].queryset = member.organization.policy_sets.only("name", "organization")
    fields["draft"].label_from_instance = "Draft of {}".format
    if stored or not runs_a_team(member):
        del fields["draft"]
    trial = None
    if form.is_valid():
        given = dict(form.cleaned_data)
        team, draft = given.pop("team"), given.pop("draft", stored)
        try:
            trial = playground.try_call(playground.call_in(**given), team, draft, actor=member)
        except ValidationError as error:
            form.add_error("text", error)
    return {"form": form, "trial": trial}


def _initial_for(stored: StoredSet, rule_id: str) -> dict[str, Any]:
    """A team that follows the set, and a command from the rule's tests."""
    start = {"team": bound[0].team.slug} if (bound := stored.assignments.all()) else {}
    rules = [rule for rule in parsed(stored.draft).rules if rule_id in ("", rule.id)]
    for call in (test.call for rule in rules for test in rule.tests):
        if call.tool == "Bash" and isinstance(call.input, dict):
            return start | {"text": call.input.get("command"), "cwd": call.cwd}
    return start


@require_http_methods(["GET", "HEAD", "POST"])
@org_page
def page(request: HttpRequest, member: Member) -> HttpResponse:
    return show(
        request, member, "playground/playground.html", **_trial_context(request, member, None)
    )


@require_http_methods(["GET", "HEAD", "POST"])
@org_page
def of_draft(request: HttpRequest, member: Member, id: UUID) -> HttpResponse:
    stored = get_object_or_404(sets_for(member), id=id)
    require_editor(stored, member)
    return show_set(
        request, member, stored, "policies/try.html", **_trial_context(request, member, stored)
    )
