from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.defaultfilters import pluralize
from django.utils.text import slugify
from django.views.decorators.http import require_http_methods

from frontend.overview.totals import Window
from frontend.pages.base import errors_shown_on, org_page, post_data, show, takes
from frontend.pages.edits import editing, require_unchanged
from frontend.pages.team_forms import BulkForm, NewTeamForm, RuleSwitchForm, SwitchesForm
from frontend.queries.parameters import cleaned
from policies.onboarding.checklist import FIRST_TEAM
from policies.teams.changes import change_teams, create_team, published_sets, teams_in_full
from policies.teams.locks import overruled
from policies.teams.rules import Switch, rules_of, switch_rule
from policies.teams.switches import set_switches
from policies.tenants.access import is_frozen, require, teams_for
from policies.tenants.membership import update_member
from policies.tenants.models import Member, Role

takes_a_form = require_http_methods(["GET", "HEAD", "POST"])


class RuleSearch(forms.Form):
    q = forms.CharField(required=False)
    switch = forms.ChoiceField(required=False, choices=Switch.choices)


@takes_a_form
@org_page
def listing(request: HttpRequest, member: Member) -> HttpResponse:
    teams, sets = list(teams_in_full(member)), list(published_sets(member.organization))
    runs = {team.slug for team in teams if member.holds(Role.ADMIN, team)}
    assignable = [one.name for one in sets if not one.baseline]
    form = BulkForm([team.slug for team in teams], assignable, post_data(request))
    if form.is_bound and not runs:
        require(member, Role.ADMIN)
    with errors_shown_on(form):
        if form.is_valid():
            saved = change_teams(**form.changes, actor=member)
            messages.success(request, f"Saved {len(saved)} team{pluralize(len(saved))}.")
            added = form.cleaned_data["assign"]
            trying = {"assignments__policy_set__name": added, "assignments__dry_run": True}
            if still := teams_for(member).filter(id__in=[one.id for one in saved], **trying):
                names = ", ".join(sorted({one.slug for one in still}))
                messages.warning(request, f"{added} stays in dry run for {names}.")
            return redirect("teams", member.organization.slug)
    return show(
        request,
        member,
        "teams/list.html",
        teams=teams,
        runs=runs,
        form=form,
        assignable=assignable,
        baselines=[one for one in sets if one.baseline],
        can_create=member.holds(Role.ADMIN),
    )


@takes_a_form
@org_page
def new(request: HttpRequest, member: Member) -> HttpResponse:
    require(member, Role.ADMIN)
    # Otherwise the first agent to connect would follow the first run's team, which enforces.
    initial = {"join": member.team.slug == FIRST_TEAM}
    form = NewTeamForm(post_data(request), initial=initial, label_suffix="")
    if not form.is_bound and is_frozen(member, unless=Role.OWNER):
        del form.fields["join"]
    with errors_shown_on(form):
        if form.is_valid():
            given = form.cleaned_data
            with transaction.atomic():
                team = create_team(
                    member.organization, given["slug"], given["profile"], actor=member
                )
                if given["join"]:
                    update_member(member, team=team, actor=member)
            messages.success(request, f"Made the team {team}.")
            return redirect("team", member.organization.slug, team.slug)
    return show(request, member, "teams/new.html", form=form)


@takes_a_form
@org_page
def detail(request: HttpRequest, member: Member, team: str) -> HttpResponse:
    with editing(request, member):
        found = get_object_or_404(teams_in_full(member), slug=team)
        form = SwitchesForm(found, post_data(request))
        if form.is_bound:
            require(member, Role.ADMIN, found)
        with errors_shown_on(form):
            if form.is_valid():
                set_switches(teams_for(member).get(id=found.id), form.changes, actor=member)
                messages.success(request, "Saved. Agents follow it within a second.")
                return redirect("team", member.organization.slug, team)
    week = Window(member, "week", found)
    return show(
        request,
        member,
        "teams/detail.html",
        team=found,
        form=form,
        overruled=overruled(found),
        week=week,
        counts=week.counts(),
        baselines=published_sets(member.organization).filter(baseline=True),
        can_edit=member.holds(Role.ADMIN, found),
        reads_all=member.holds(Role.AUDITOR, found),
    )


@takes_a_form
@org_page
@takes(RuleSearch)
def rules(request: HttpRequest, member: Member, team: str) -> HttpResponse:
    found = get_object_or_404(teams_for(member), slug=team)
    if request.method == "POST":
        require(member, Role.ADMIN, found)
        form = RuleSwitchForm(request.POST)
        if not form.is_valid():
            raise ValidationError(form.errors.as_data())
        rule, wanted = form.cleaned_data["rule"], form.cleaned_data["switch"]
        with editing(request, member):
            found.refresh_from_db()
            now = [one.switch for one in rules_of(found) if one.active.id == rule]
            # Two sets can each have a rule of this id.
            if now and request.POST.get("initial-switch") not in now:
                require_unchanged(request, "switch", rule, now[0], wanted)
            for glob in switch_rule(found, rule, wanted, actor=member):
                messages.info(request, f"{glob} was replaced by the other rules that it named.")
        return redirect(f"{request.get_full_path()}#rule-{slugify(rule)}")
    wanted = cleaned(RuleSearch(request.GET))
    text, switch = wanted["q"].lower(), wanted["switch"]
    return show(
        request,
        member,
        "teams/rules.html",
        team=found,
        rules=[
            one
            for one in rules_of(found)
            if text in f"{one.active.id} {one.active.source} {one.active.rule.reason}".lower()
            and (not switch or one.switch == switch)
        ],
        switches=Switch.choices,
        can_edit=member.holds(Role.ADMIN, found),
    )
