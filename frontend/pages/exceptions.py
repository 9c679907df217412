from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_http_methods, require_safe

from approvals.holds import exceptions, reach
from approvals.holds.access import exceptions_for, may_revoke
from frontend.pages.base import org_page, post_data, show, takes
from frontend.queries.lists import ExceptionFilter
from frontend.queries.paging import PageForm, page_of
from policies.tenants.access import decisions_for, team_of
from policies.tenants.models import Member, Role


class AskForm(forms.Form):
    reason = forms.CharField(label="Why is it needed?", widget=forms.Textarea(attrs={"rows": 3}))
    hours = forms.TypedChoiceField(
        label="For how long",
        coerce=int,
        initial=24,
        choices=[(1, "An hour"), (24, "A day"), (168, "A week"), (720, "30 days")],
    )
    max_uses = forms.IntegerField(
        required=False, min_value=1, max_value=10**6, label="At most this many times"
    )
    whole_team = forms.BooleanField(required=False, label="For the whole team")
    command = forms.CharField(
        required=False,
        label="Also every command like this",
        help_text="Leave it empty for the exact call. A $ at the end allows no further arguments.",
    )
    path = forms.CharField(
        required=False, label="Also every path like this", help_text="A glob works."
    )
    whole_rule = forms.BooleanField(required=False, label="Everything that the rule stops")

    def terms(self) -> dict[str, Any]:
        """With nothing wider asked for, it is for the exact call."""
        terms = dict(self.cleaned_data)
        whole_rule, pattern = terms.pop("whole_rule"), terms["command"] or terms["path"]
        if whole_rule and pattern:
            raise ValidationError("Give a command or a path, or ask for everything, but not both.")
        return terms | {"exact": not (whole_rule or pattern)}


@require_safe
@org_page
@takes(ExceptionFilter, PageForm)
def listing(request: HttpRequest, member: Member) -> HttpResponse:
    filters = ExceptionFilter(request.GET, exceptions_for(member))
    page = page_of(filters.rows, request.GET)
    records = decisions_for(member).filter(id__in=[one.record_id for one in page.rows if one.exact])
    calls = dict(records.values_list("id", "payload__summary"))
    suspensions = exceptions.Suspensions()
    rows = [
        (one, one.exact and one.record_id and calls.get(one.record_id), suspensions.of(one))
        for one in page.rows
    ]
    return show(request, member, "exceptions/list.html", page=page, rows=rows, filters=filters)


@require_http_methods(["GET", "HEAD", "POST"])
@org_page
def ask(request: HttpRequest, member: Member, id: UUID) -> HttpResponse:
    record = get_object_or_404(decisions_for(member), id=id)
    form = AskForm(post_data(request), label_suffix="")
    try:
        if form.is_valid():
            asked = exceptions.ask_for_exception(
                record.rule, **form.terms(), record=record, actor=member
            )
            messages.success(request, "Asked. It takes effect when a reviewer grants it.")
            return redirect("exception", member.organization.slug, asked.id)
    except ValidationError as error:
        form.add_error(None, error.messages)
    return show(
        request,
        member,
        "exceptions/ask.html",
        record=record,
        form=form,
        why_not=exceptions.why_no_exception(record, team_of(record.team_id, member)),
        why_not_exact=exceptions.why_not_exact(record),
    )


@require_http_methods(["GET", "HEAD", "POST"])
@org_page
def detail(request: HttpRequest, member: Member, id: UUID) -> HttpResponse:
    exception = get_object_or_404(exceptions_for(member), id=id)
    if request.method == "POST":
        action, note = request.POST.get("action"), request.POST.get("note", "")
        if action == "grant":
            exceptions.grant(exception, note, actor=member)
        elif action == "refuse":
            exceptions.refuse(exception, note, actor=member)
        elif action == "revoke":
            exceptions.revoke(exception, actor=member)
        return redirect(request.path)
    try:
        locked, why_not = exceptions.may_grant(exception, member), ""
    except PermissionDenied as refusal:
        locked, why_not = False, str(refusal)
    return show(
        request,
        member,
        "exceptions/detail.html",
        exception=exception,
        covers=reach.in_words(exception),
        examples=reach.examples_of(exception),
        locked=locked,
        suspended_for=exceptions.Suspensions().of(exception),
        why_not=why_not,
        may_revoke=may_revoke(exception, member),
        reviews=member.holds(Role.REVIEWER, exception.team),
        record=decisions_for(member).filter(id=exception.record_id).first()
        if exception.record_id
        else None,
    )
