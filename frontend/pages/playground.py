from dataclasses import replace
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_http_methods

from approvals.simulation import playground
from frontend.editor.trials import TrialForm, initial_for
from frontend.pages.base import org_page, post_data, show, takes
from frontend.pages.policies import show_set
from frontend.queries.parameters import cleaned
from frontend.submissions.middleware import repeatable
from policies.engine.rules.examples import USUAL_TIME
from policies.engine.rules.times import read_moment
from policies.models import StoredSet
from policies.scenarios.scenario import Scenario
from policies.sets import attaching
from policies.sets.compiled import parsed
from policies.sets.publishing import can_edit, require_editor, sets_for
from policies.tenants.access import decisions_for, people_for, runs_a_team, teams_for
from policies.tenants.models import Member


class Origin(forms.Form):
    decision = forms.UUIDField()


@repeatable
@require_http_methods(["GET", "HEAD", "POST"])
@org_page
@takes(Origin, "team", "rule")
def page(request: HttpRequest, member: Member) -> HttpResponse:
    return _trial(request, member, None)


@repeatable
@require_http_methods(["GET", "HEAD", "POST"])
@org_page
@takes(Origin, "team", "rule")
def of_draft(request: HttpRequest, member: Member, id: UUID) -> HttpResponse:
    stored = get_object_or_404(sets_for(member), id=id)
    require_editor(stored, member)
    return _trial(request, member, stored)


def _trial(request: HttpRequest, member: Member, stored: StoredSet | None) -> HttpResponse:
    """The text is posted, so that a secret in it stays out of addresses and access logs."""
    initial: dict[str, Any] = {"team": request.GET.get("team") or member.team.slug}
    context: dict[str, Any] = {"trial": None}
    if request.method != "POST" and "decision" in request.GET:
        id = cleaned(Origin(request.GET))["decision"]
        context["record"] = record = get_object_or_404(decisions_for(member), id=id)
        context["recalled"] = found = attaching.recalled(record)
        initial |= initial_for(found.scenario) if found else {}
    elif stored:
        initial |= _initial_for(stored, request.GET.get("rule", ""))
    context["form"] = form = TrialForm(post_data(request), initial=initial)
    fields: dict[str, Any] = form.fields
    fields["team"].queryset = teams_for(member)
    fields["draft"].queryset = member.organization.policy_sets.only("name", "organization")
    fields["draft"].label_from_instance = "Draft of {}".format
    if stored or not runs_a_team(member):
        del fields["draft"]
    if form.is_valid():
        team, draft = form.cleaned_data["team"], form.cleaned_data.get("draft", stored)
        try:
            scenario = form.scenario().with_groups(people_for(member))
            context["trial"] = trial = playground.try_call(scenario, team, draft, actor=member)
            context["saves"] = draft and can_edit(draft, member)
            if draft and "save" in request.POST:
                attaching.add_test(draft, scenario, team, trial.expectation, actor=member)
                messages.success(
                    request, f"The draft has a new test, which expects {trial.expectation}."
                )
                return redirect("policy", member.organization.slug, draft.id)
        except ValidationError as error:
            form.refuse(error)
    if stored:
        return show_set(request, member, stored, "policies/try.html", **context)
    return show(request, member, "playground/playground.html", **context)


def _initial_for(stored: StoredSet, rule_id: str) -> dict[str, Any]:
    """A team that follows the set, and a command from the rule's tests, with its session."""
    start = {"team": bound[0].team.slug} if (bound := stored.assignments.all()) else {}
    rules = [rule for rule in parsed(stored.draft).rules if rule_id in ("", rule.id)]
    for test in (test for rule in rules for test in rule.tests):
        if test.call.tool == "Bash" and isinstance(test.call.input, dict):
            asker = test.call.asker._replace(team="")
            if asker.now == read_moment(USUAL_TIME):
                asker = asker._replace(now=0)
            client = "claude" if test.call.client == "generic" else test.call.client
            call = replace(test.call, asker=asker, client=client)
            scenario = Scenario(call, test.before, test.context, (), test.marks, test.usage)
            return start | initial_for(scenario)
    return start
