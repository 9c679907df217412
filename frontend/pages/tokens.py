from typing import Any
from uuid import UUID

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_http_methods, require_POST

from frontend.pages.base import org_page, post_data, show
from policies.tenants.access import teams_run_by, tokens_for
from policies.tenants.models import Member, Token
from policies.tenants.tokens import issue_token, revoke_token


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="Where it will live, such as a laptop or CI.")
    kind = forms.ChoiceField(
        choices=[(Token.Kind.HOOK, "Hook: for an agent"), (Token.Kind.API, "API: for a script")]
    )

    def __init__(self, member: Member, data: Any = None) -> None:
        super().__init__(data, label_suffix="")
        if teams := teams_run_by(member):
            self.fields["service_team"] = forms.ModelChoiceField(
                teams,
                to_field_name="slug",
                required=False,
                label="For",
                empty_label="Me",
                help_text="Choose a team to make a token for one of its services.",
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
        url=settings.HOOKGATE_URL,
        tokens=tokens_for(member).filter(revoked_at=None),
    )


@require_POST
@org_page
def revoke(request: HttpRequest, member: Member, id: UUID) -> HttpResponse:
    token = get_object_or_404(tokens_for(member), id=id)
    revoke_token(token, actor=member)
    messages.success(request, f"Revoked {token}.")
    return redirect("tokens", member.organization.slug)
