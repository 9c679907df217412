from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST

from frontend.auth.oidc import callback_url
from frontend.pages.base import errors_shown_on, org_page, show, status_of
from frontend.pages.group_rows import GroupRows, RowsForm
from policies.tenants.access import require
from policies.tenants.models import Member, Role
from policies.tenants.providers import provider_of, remove_provider, set_provider


class ProviderForm(RowsForm):
    issuer = forms.CharField(max_length=500, help_text="Such as https://acme.okta.com.")
    client_id = forms.CharField(max_length=500)
    client_secret = forms.CharField(
        required=False,
        max_length=2000,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="Stored encrypted, and never shown. Leave it empty to keep the stored one.",
    )
    scopes = forms.CharField(
        required=False,
        max_length=200,
        label="More scopes",
        help_text="Besides openid, email and profile. Some providers need groups here.",
    )
    groups_claim = forms.CharField(max_length=200, initial="groups")
    trust_emails = forms.BooleanField(
        required=False,
        label="Trust addresses that come with no email_verified claim",
        help_text="Only if people cannot choose their own address at the provider.",
    )

    def clean(self) -> None:
        # A secret, or anything else that was meant for one provider, must not go to another.
        if "issuer" in self.moved and "issuer" not in self.edited:
            now = self.initial.get("issuer")
            what = f"changed the issuer to “{now}”" if now else "turned single sign-on off"
            self.refuse(None, f"Nothing was saved. After you opened this page, someone {what}.")


@sensitive_post_parameters()
@require_http_methods(["GET", "HEAD", "POST"])
@org_page
def edit(request: HttpRequest, member: Member) -> HttpResponse:
    require(member, Role.OWNER)
    org, provider = member.organization.slug, provider_of(member.organization)
    rows = GroupRows(request, member, provider.groups.all() if provider else ())
    initial = forms.model_to_dict(provider) | rows.initial if provider else None
    form = ProviderForm(rows.data, initial=initial, label_suffix="")
    with errors_shown_on(form):
        if rows.valid_with(form):
            del form.cleaned_data["rows"]
            set_provider(**form.cleaned_data, groups=rows.wanted, actor=member)
            messages.success(request, "Saved. The provider answered.")
            return redirect("sign-in-settings", org)
    ways = (Member.Way.PROVIDER, Member.Way.GROUP, Member.Way.DIRECTORY)
    return show(
        request,
        member,
        "people/sign_in_settings.html",
        status=200 if rows.data is None else max(400, status_of(form)),
        form=form,
        groups=rows.forms,
        provider=provider,
        callback=callback_url(org),
        url=settings.HOOKGATE_URL,
        dependants=member.organization.members.filter(joined_by__in=ways).count(),
    )


@require_POST
@org_page
def remove(request: HttpRequest, member: Member) -> HttpResponse:
    remove_provider(actor=member)
    messages.success(request, "Single sign-on is off.")
    return redirect("sign-in-settings", member.organization.slug)
