from datetime import timedelta
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils import timezone
from django.views.decorators.http import require_http_methods, require_POST

from frontend.pages.base import errors_shown_on, org_page, post_data, show
from policies.tenants.access import teams_run_by, tokens_for
from policies.tenants.models import Member, Token
from policies.tenants.rotation import OVERLAP_HOURS, require_rotator, rotate_token
from policies.tenants.tokens import issue_token, revoke_token, working


class Expiry(forms.TypedChoiceField):
    """Offers a number of days, and gives the time when they are over."""

    def __init__(self, otherwise: str = "Never") -> None:
        super().__init__(
            choices=[("", otherwise), *((days, f"In {days} days") for days in (7, 30, 90, 365))],
            coerce=lambda days: timezone.now() + timedelta(days=int(days)),
            empty_value=None,
            required=False,
            label="The token expires",
        )


class RotationForm(forms.Form):
    overlap_hours = forms.TypedChoiceField(
        choices=[(0, "At once"), (1, "In an hour"), (24, "In a day"), (168, "In a week")],
        coerce=int,
        initial=OVERLAP_HOURS,
        label="The old token stops",
        help_text="If it expires sooner, it stops then.",
    )
    expires_at = Expiry("After as long as the old one was made for")


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="Where it will live, such as a laptop.")
    kind = forms.ChoiceField(
        choices=[(Token.Kind.HOOK, "Hook: for an agent"), (Token.Kind.API, "API: for a script")]
    )
    expires_at = Expiry()

    def __init__(self, member: Member, data: Any = None) -> None:
        super().__init__(data, label_suffix="")
        if teams := teams_run_by(member):
            self.fields["service_team"] = forms.ModelChoiceField(
                teams,
                to_field_name="slug",
                required=False,
                label="For",
                empty_label="Me",
                help_text="A team's token acts as you. A service account is safer, and stays.",
            )


@require_http_methods(["GET", "HEAD", "POST"])
@org_page
def listing(request: HttpRequest, member: Member) -> HttpResponse:
    form = TokenForm(member, post_data(request))
    made, secret = None, ""
    if form.is_valid():
        made, secret = issue_token(member, **form.cleaned_data, actor=member)
        form = TokenForm(member)
    return show(
        request,
        member,
        "connect/tokens.html",
        form=form,
        made=made,
        secret=secret,
        tokens=tokens_for(member)
        .filter(revoked_at=None)
        .exclude(member__joined_by=Member.Way.SERVICE)
        .filter(working() | Q(rotated_at=None)),
    )


@require_POST
@org_page
def revoke(request: HttpRequest, member: Member, id: UUID) -> HttpResponse:
    token = get_object_or_404(tokens_for(member), id=id)
    revoke_token(token, actor=member)
    messages.success(request, f"Revoked {token}.")
    return redirect("tokens", member.organization.slug)


@require_http_methods(["GET", "HEAD", "POST"])
@org_page
def rotate(request: HttpRequest, member: Member, id: UUID) -> HttpResponse:
    token = get_object_or_404(tokens_for(member), id=id)
    require_rotator(token, member)
    form = RotationForm(post_data(request), label_suffix="")
    made, secret = None, ""
    with errors_shown_on(form):
        if form.is_valid():
            made, secret = rotate_token(token, **form.cleaned_data, actor=member)
    return show(
        request, member, "connect/rotate.html", form=form, made=made, secret=secret, name=token.name
    )
