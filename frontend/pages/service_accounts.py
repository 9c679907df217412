from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_http_methods, require_POST

from frontend.pages.base import errors_shown_on, org_page, post_data, show
from frontend.pages.tokens import Expiry, RotationForm
from policies.tenants import rotation, service_accounts
from policies.tenants.access import (
    OWNERS_SCOPES,
    is_frozen,
    require_unfrozen,
    runs_a_team,
    teams_run_by,
    tokens_for,
)
from policies.tenants.models import Member, Role, Scope, Token


class AccountForm(forms.Form):
    """Makes an account, or with `token` converts that. It offers what the member may give."""

    name = forms.CharField(max_length=100, help_text="The trail shows it as the actor.")

    def __init__(self, member: Member, data: Any = None, token: Token | None = None) -> None:
        super().__init__(data, label_suffix="", initial={"name": token and token.name})
        if token and token.kind == Token.Kind.HOOK:
            return
        if not token:
            self.fields["team"] = forms.ModelChoiceField(
                teams_run_by(member),
                to_field_name="slug",
                empty_label=None,
                initial=member.team,
                help_text="Its hook calls follow this team's policy.",
            )
        barred = set() if member.holds(Role.OWNER) else set(OWNERS_SCOPES)
        barred |= {Scope.HOOKS} if token else set()
        self.fields["scopes"] = forms.MultipleChoiceField(
            choices=[(one.value, f"{one.label} ({one})") for one in Scope if one not in barred],
            widget=forms.CheckboxSelectMultiple,
        )
        if member.holds(Role.ADMIN):
            self.fields["org_wide"] = forms.BooleanField(
                required=False,
                initial=not token or token.member.holds(Role.ADMIN),
                label="Its scopes reach every team, not only its own",
            )
        if not token:
            self.fields["expires_at"] = Expiry()


@require_http_methods(["GET", "HEAD", "POST"])
@org_page
def listing(request: HttpRequest, member: Member) -> HttpResponse:
    if not runs_a_team(member):
        raise PermissionDenied("Only admins see service accounts.")
    form = AccountForm(member, post_data(request))
    made, secret = None, ""
    with errors_shown_on(form):
        if form.is_valid():
            account, secret = service_accounts.create_account(**form.cleaned_data, actor=member)
            made, form = account.member.tokens.get(), AccountForm(member)
    return show(
        request,
        member,
        "connect/service_accounts.html",
        form=form,
        made=made,
        secret=secret,
        accounts=service_accounts.accounts_for(member),
        may_make=form.is_bound or not is_frozen(member),
    )


@require_http_methods(["GET", "HEAD", "POST"])
@org_page
def rotate(request: HttpRequest, member: Member, id: UUID) -> HttpResponse:
    account = get_object_or_404(service_accounts.accounts_for(member), id=id)
    rotation.require_account_rotator(account, member)
    form = RotationForm(post_data(request), label_suffix="")
    made, secret = None, ""
    with errors_shown_on(form):
        if form.is_valid():
            made, secret = rotation.rotate_account(account, **form.cleaned_data, actor=member)
    context: dict[str, Any] = {"form": form, "made": made, "secret": secret, "account": account}
    return show(request, member, "connect/rotate.html", name=account.name, **context)


@require_POST
@org_page
def remove(request: HttpRequest, member: Member, id: UUID) -> HttpResponse:
    account = get_object_or_404(service_accounts.accounts_for(member), id=id)
    service_accounts.remove_account(account, actor=member)
    messages.success(request, f"Removed {account}.")
    return redirect("service-accounts", member.organization.slug)


@require_http_methods(["GET", "HEAD", "POST"])
@org_page
def convert(request: HttpRequest, member: Member, id: UUID) -> HttpResponse:
    token = get_object_or_404(tokens_for(member), id=id)
    service_accounts.require_converter(token, member)
    require_unfrozen(member)
    form = AccountForm(member, post_data(request), token)
    with errors_shown_on(form):
        if form.is_valid():
            account = service_accounts.convert_token(token, **form.cleaned_data, actor=member)
            messages.success(request, f"{account} is now a service account, with the same token.")
            return redirect("service-accounts", member.organization.slug)
    return show(request, member, "connect/convert.html", form=form, token=token)
