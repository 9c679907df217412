"""The list of policy sets, and where each applies."""

from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.html import format_html
from django.views.decorators.http import require_http_methods, require_POST

from frontend.pages.base import errors_shown_on, org_page, post_data, show
from frontend.pages.edits import editing, require_unchanged
from policies.models import StoredSet
from policies.sets import drafts, publishing
from policies.sets.compiled import parsed
from policies.sets.library import starters
from policies.sets.publishing import can_edit, require_an_admin, sets_for
from policies.sets.vetting import warnings_of
from policies.sets.yaml_edits import written
from policies.tenants.access import runs_a_team, teams_for, teams_run_by
from policies.tenants.models import Member, Role

_MODES = {True: "dry run", False: "enforcing"}


def show_set(
    request: HttpRequest, member: Member, stored: StoredSet, template: str, **context: Any
) -> HttpResponse:
    editable = can_edit(stored, member)
    return show(request, member, template, stored=stored, can_edit=editable, **context)


def _starting_points() -> list[tuple[str, str]]:
    label = '<span>{}<span class="help">{}</span></span>'
    library = [
        (key, format_html(label, one.title, one.description)) for key, one in starters().items()
    ]
    return [("", "An empty set"), *library]


class NewSetForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="Decisions cite it, so it cannot change.")
    description = forms.CharField(required=False, max_length=2000, label="What it is for")
    start_from = forms.ChoiceField(
        choices=_starting_points, required=False, initial="", widget=forms.RadioSelect
    )

    def source(self) -> str:
        given = dict(self.cleaned_data)
        if starter := starters().get(given.pop("start_from")):
            return starter.named(**given)
        return written({key: text for key, text in given.items() if text})


@require_http_methods(["GET", "HEAD", "POST"])
@org_page
def listing(request: HttpRequest, member: Member) -> HttpResponse:
    form = NewSetForm(post_data(request))
    if form.is_bound:
        require_an_admin(member)
    if form.is_valid():
        try:
            stored = drafts.create_set(member.organization, form.source(), actor=member)
            return redirect("policy", member.organization.slug, stored.id)
        except ValidationError as error:
            form.add_error("name", error)
    return show(
        request,
        member,
        "policies/list.html",
        sets=[
            (one, parsed(one.current.source if one.current else one.draft))
            for one in sets_for(member)
        ],
        form=form,
        is_admin=runs_a_team(member),
    )


class AssignForm(forms.Form):
    team: forms.Field = forms.ModelChoiceField(None, to_field_name="slug", empty_label=None)
    repo_glob = forms.CharField(
        required=False,
        max_length=500,
        label="Only in these repositories",
        help_text="A glob such as github.com/corp/pay*. The set also applies wherever the"
        " repository is unknown: the machine does not report it, or the folder has no remote.",
    )
    workspace_glob = forms.CharField(
        required=False,
        max_length=500,
        label="Only in these workspaces",
        help_text="A glob such as **/payments. A set that is limited either way can only tighten.",
    )
    dry_run = forms.BooleanField(
        required=False, help_text="Record what this set would stop, and stop nothing."
    )

    def __init__(self, member: Member, data: Any) -> None:
        super().__init__(data)
        self.fields["team"].queryset = teams_run_by(member)  # type: ignore[attr-defined]


@require_http_methods(["GET", "HEAD", "POST"])
@org_page
def teams(request: HttpRequest, member: Member, id: UUID) -> HttpResponse:
    stored = get_object_or_404(sets_for(member), id=id)
    form = AssignForm(member, post_data(request))
    if form.is_bound:
        require_an_admin(member)
    if form.is_valid():
        with errors_shown_on(form):
            _assign(request, member, stored, dict(form.cleaned_data))
            return redirect("policy-teams", member.organization.slug, id)
    assignments = sorted(stored.assignments.all(), key=lambda one: one.team.slug)
    return show_set(
        request,
        member,
        stored,
        "policies/teams.html",
        assignments=[(one, member.holds(Role.ADMIN, one.team)) for one in assignments],
        form=form if runs_a_team(member) else None,
        warnings=warnings_of(stored),
        runs_all=member.holds(Role.ADMIN),
    )


def _assign(request: HttpRequest, member: Member, stored: StoredSet, given: dict[str, Any]) -> None:
    """A row's button sets its mode. The form below the rows only adds, so it ends no dry run."""
    team, dry_run = given.pop("team"), given.pop("dry_run")
    with editing(request, member):
        row = team.assignments.filter(policy_set=stored, **given).first()
        now = _MODES[row.dry_run] if row else "not assigned"
        require_unchanged(request, "mode", f"{stored} for {team}", now, _MODES[dry_run])
        mode = None if "add" in request.POST and not dry_run else dry_run
        made = publishing.assign(stored, team, **given, dry_run=mode, actor=member)
    if made.dry_run and not dry_run:
        messages.warning(request, f"{team} follows {stored} already, and it stays in dry run.")
    else:
        messages.success(request, f"{team} now follows {stored}{', in dry run' * dry_run}.")


@require_POST
@org_page
def unassign(request: HttpRequest, member: Member, id: UUID, team: str) -> HttpResponse:
    stored = get_object_or_404(sets_for(member), id=id)
    found = get_object_or_404(teams_for(member), slug=team)
    glob = forms.CharField(required=False, strip=False)
    names = {"workspace_glob", "repo_glob"} & request.POST.keys()
    where = {name: glob.clean(request.POST[name]) for name in names}
    publishing.unassign(stored, found, **where, actor=member)
    rest = found.assignments.filter(policy_set=stored).exists()
    there = " there. Its other rows stay" if rest else ""
    if stored.baseline:
        messages.warning(request, f"{team} still follows {stored}, which is a baseline.")
    else:
        messages.success(request, f"{team} no longer follows {stored}{there}.")
    return redirect("policy-teams", member.organization.slug, id)


@require_POST
@org_page
def baseline(request: HttpRequest, member: Member, id: UUID) -> HttpResponse:
    stored = get_object_or_404(sets_for(member), id=id)
    publishing.set_baseline(stored, request.POST.get("baseline") == "on", actor=member)
    messages.success(
        request, f"{stored} is {'now' if stored.baseline else 'no longer'} a baseline."
    )
    return redirect("policy-teams", member.organization.slug, id)
