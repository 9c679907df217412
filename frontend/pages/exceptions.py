from uuid import UUID

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_http_methods, require_safe

from approvals.holds import exceptions
from approvals.holds.access import exceptions_for
from audit.models import Record
from frontend.pages.base import org_page, post_data, show
from frontend.queries.paging import page_of
from policies.engine.effects import Access
from policies.tenants.access import decisions_for
from policies.tenants.models import Member, Role


class AskForm(forms.Form):
    reason = forms.CharField(label="Why is it needed?", widget=forms.Textarea(attrs={"rows": 3}))
    command = forms.CharField(
        required=False,
        label="Only for this command",
        help_text="A $ at the end allows no further arguments.",
    )
    path = forms.CharField(
        required=False,
        label="Only for this path",
        help_text="A glob works. With neither a command nor a path, it covers the whole rule.",
    )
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


@require_safe
@org_page
def listing(request: HttpRequest, member: Member) -> HttpResponse:
    return show(
        request, member, "exceptions/list.html", page=page_of(exceptions_for(member), request.GET)
    )


@require_http_methods(["GET", "HEAD", "POST"])
@org_page
def ask(request: HttpRequest, member: Member, id: UUID) -> HttpResponse:
    record = get_object_or_404(decisions_for(member), id=id)
    form = AskForm(post_data(request), initial=_narrowest(record), label_suffix="")
    try:
        if form.is_valid():
            asked = exceptions.ask_for_exception(
                record.rule, **form.cleaned_data, record=record, actor=member
            )
            messages.success(request, "Asked. It takes effect when a reviewer grants it.")
            return redirect("exception", member.organization.slug, asked.id)
    except ValidationError as error:
        form.add_error(None, error.messages)
    return show(request, member, "exceptions/ask.html", record=record, form=form)


def _narrowest(record: Record) -> dict[str, str]:
    """The command or path that the rule matched."""
    matched = record.content.get("why", {}).get("matched", "")
    access, _, path = matched.partition(" ")
    commands = record.content.get("trace", {}).get("effects", {}).get("commands", [])
    if any(isinstance(one, dict) and matched == one.get("text") for one in commands):
        return {"command": f"{matched} $"}
    return {"path": path} if access in list(Access) else {}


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
        locked=locked,
        why_not=why_not,
        reviews=member.holds(Role.REVIEWER, exception.team),
        record=decisions_for(member).filter(id=exception.record_id).first()
        if exception.record_id
        else None,
    )
