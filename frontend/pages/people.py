from typing import Any
from uuid import UUID

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import (
    require_GET,
    require_http_methods,
    require_POST,
    require_safe,
)

from frontend.pages.base import errors_shown_on, org_page, post_data, show, takes
from frontend.pages.edits import EditForm, Lines, editing
from frontend.queries import downloads
from frontend.queries.lists import PeopleFilter
from frontend.queries.paging import PAGE_SIZE, PageForm, page_of
from frontend.queries.parameters import cleaned
from policies.tenants import invitations
from policies.tenants.access import invitations_for, people_for, runs_a_team, teams_run_by
from policies.tenants.membership import may_manage, may_remove, remove_member, update_member
from policies.tenants.models import TEAM_ROLES, Member, Role, Team

TEAM_HELP = "Their agents follow this team's policy."


class PageNumber(forms.Form):
    page = forms.IntegerField(required=False, min_value=1)


class InvitationForm(forms.Form):
    email = forms.EmailField(max_length=254)

    def __init__(self, actor: Member, data: Any = None) -> None:
        super().__init__(data, label_suffix="")
        self.fields["team"] = forms.ModelChoiceField(
            teams_run_by(actor),
            to_field_name="slug",
            empty_label=None,
            initial=actor.team,
            help_text=TEAM_HELP,
        )
        roles = [role for role in Role if role != Role.OWNER or actor.holds(role)]
        self.fields["role"] = forms.TypedChoiceField(
            choices=[(role.value, role.label) for role in roles], coerce=Role
        )
        if actor.holds(Role.ADMIN):
            self.fields["org_wide"] = forms.BooleanField(
                required=False, label="The role holds in every team, not only in this one"
            )


class MemberForm(EditForm):
    """Has a field for each thing that the actor may change about the person."""

    def __init__(self, person: Member, actor: Member, data: Any = None) -> None:
        super().__init__(data, label_suffix="")
        teams = teams_run_by(actor)
        if may_manage(person, actor):
            self.fields["team"] = forms.ModelChoiceField(
                teams, to_field_name="slug", initial=person.team, help_text=TEAM_HELP
            )
        if may_manage(person, actor) and actor.holds(Role.ADMIN):
            self.fields["role"] = forms.TypedChoiceField(
                choices=[(role.value, role.label) for role in Role if actor.holds(role)],
                coerce=Role,
                initial=person.role,
                label="Role in the whole organization",
            )
        held = {grant.team_id: grant.role for grant in person.team_roles.all()}
        self.teams: dict[str, Team] = {f"role-{team.slug}": team for team in teams}
        for name, team in self.teams.items():
            self.fields[name] = forms.TypedChoiceField(
                choices=[("", "Nothing more"), *((role.value, role.label) for role in TEAM_ROLES)],
                coerce=Role,
                empty_value=None,
                required=False,
                initial=held.get(team.id),
                label=f"Role in {team}",
            )
        if actor.holds(Role.ADMIN):
            self.fields["groups"] = Lines(
                required=False,
                initial="\n".join(group.name for group in person.groups.all()),
                widget=forms.Textarea({"rows": 3, "spellcheck": "false"}),
                help_text="One to a line. Rules read them as person.groups. They give no role.",
            )

    @property
    def changes(self) -> dict[str, Any]:
        given = super().changes
        team_roles = {team: given.pop(name) for name, team in self.teams.items() if name in given}
        return given | {"team_roles": team_roles}


@require_safe
@org_page
@takes(PeopleFilter, PageNumber)
def listing(request: HttpRequest, member: Member) -> HttpResponse:
    filters, number = PeopleFilter(request.GET, people_for(member)), PageNumber(request.GET)
    pages = Paginator(filters.rows.order_by("user__email"), PAGE_SIZE)
    return show(
        request,
        member,
        "people/list.html",
        page=pages.get_page(cleaned(number)["page"]),
        filters=filters,
        runs_a_team=runs_a_team(member),
    )


@require_GET
@org_page
@takes(PeopleFilter)
def export(request: HttpRequest, member: Member) -> Any:
    return downloads.table(request, member, "people", PeopleFilter(request.GET, people_for(member)))


@require_http_methods(["GET", "HEAD", "POST"])
@org_page
def detail(request: HttpRequest, member: Member, id: UUID) -> HttpResponse:
    with editing(request, member):
        person = get_object_or_404(people_for(member), id=id)
        form = MemberForm(person, member, post_data(request))
        with errors_shown_on(form):
            if form.is_valid():
                update_member(person, **form.changes, actor=member)
                messages.success(request, f"Saved {person}.")
                return redirect("people", member.organization.slug)
    return show(
        request,
        member,
        "people/detail.html",
        person=person,
        form=form,
        places=person.places.select_related("group").order_by("group__key"),
        tokens=person.tokens.filter(revoked_at=None).count(),
        removable=may_remove(person, member),
    )


@require_http_methods(["GET", "HEAD", "POST"])
@org_page
def remove(request: HttpRequest, member: Member, id: UUID) -> HttpResponse:
    person = get_object_or_404(people_for(member), id=id)
    if request.method == "POST":
        remove_member(person, actor=member)
        if person == member:
            return redirect("home")
        messages.success(request, f"Removed {person}.")
        return redirect("people", member.organization.slug)
    if not may_remove(person, member):
        raise PermissionDenied(f"You cannot remove {person}.")
    tokens = person.tokens.filter(revoked_at=None).select_related("service_team")
    return show(request, member, "people/remove.html", person=person, tokens=tokens)


@require_http_methods(["GET", "HEAD", "POST"])
@org_page
@takes(PageForm)
def invite(request: HttpRequest, member: Member) -> HttpResponse:
    if not runs_a_team(member):
        raise PermissionDenied("Only admins invite people.")
    form = InvitationForm(member, post_data(request))
    made, link = None, ""
    try:
        if form.is_valid():
            made, link = invitations.invite(**form.cleaned_data, actor=member)
            form = InvitationForm(member)
    except ValidationError as error:
        form.add_error("email", error)
    return show(
        request,
        member,
        "people/invitations.html",
        form=form,
        made=made,
        link=link,
        sends_mail=settings.HOOKGATE_SENDS_EMAIL,
        page=page_of(invitations_for(member), request.GET),
        runs_a_team=True,
    )


@require_POST
@org_page
def withdraw(request: HttpRequest, member: Member, id: UUID) -> HttpResponse:
    invitation = get_object_or_404(invitations_for(member), id=id)
    invitations.withdraw(invitation, actor=member)
    messages.success(request, f"Withdrew the invitation to {invitation}.")
    return redirect("invitations", member.organization.slug)
