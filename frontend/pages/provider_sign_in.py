"""Signing in through an organization's provider."""

from allauth.account.utils import get_next_redirect_url
from allauth.decorators import rate_limit
from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_GET, require_http_methods

from audit.ingest.refusals import add_refusals
from frontend.auth.accounts import sign_in
from frontend.auth.oidc import Client
from frontend.auth.scope import IDENTITY, checks_scope
from frontend.pages.base import errors_shown_on, post_data
from frontend.submissions.middleware import repeatable
from policies.tenants.admission import OVERAGE, admit, groups_withheld
from policies.tenants.models import Provider


class OrganizationForm(forms.Form):
    organization = forms.CharField(
        max_length=50, help_text="Its short name, as in this site's addresses: /orgs/name."
    )

    def clean_organization(self) -> Provider:
        slug = self.cleaned_data["organization"]
        if provider := Provider.objects.filter(organization__slug=slug).first():
            return provider
        raise ValidationError("No organization of that name has single sign-on.")


@repeatable
@checks_scope
@require_http_methods(["GET", "HEAD", "POST"])
@rate_limit(action="login")  # type: ignore[untyped-decorator]
def begin(request: HttpRequest) -> HttpResponse:
    next = get_next_redirect_url(request) or ""
    parts = next.partition("?")[0].split("/")
    wanted = request.GET.get("org") or (parts[2] if next.startswith("/orgs/") else "")
    form = OrganizationForm(post_data(request), initial={"organization": wanted}, label_suffix="")
    with errors_shown_on(form):
        if form.is_valid():
            onward = Client(request, form.cleaned_data["organization"]).begin(next)
            # Browsers hold a form's redirects to `form-action 'self'`, so this is a page.
            response = render(request, "account/provider_onward.html", {"onward": onward})
            response["Refresh"] = f"0; url={onward}"
            return response
    context = {"form": form, "next": next}
    return render(request, "account/provider.html", context, status=400 if form.errors else 200)


@checks_scope
@require_GET
def callback(request: HttpRequest, org: str) -> HttpResponse:
    provider = get_object_or_404(Provider, organization__slug=org)
    try:
        claims, next = Client(request, provider).finish()
        identity = admit(provider, claims)
    except ValidationError as error:
        add_refusals("sign-in", provider.organization_id)
        context = {"problems": error.messages, "slug": org}
        return render(request, "account/provider_refused.html", context, status=403)
    response = sign_in(request, identity.member, "provider", {IDENTITY: str(identity.id)}, next)
    if groups_withheld(provider, claims):
        messages.warning(request, f"{OVERAGE} You keep the team, roles and groups that you had.")
    return response
