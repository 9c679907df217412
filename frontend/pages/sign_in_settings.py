from collections.abc import Iterable
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST

from frontend.auth.oidc import callback_url
from frontend.pages.base import errors_shown_on, org_page, post_data, show, status_of
from frontend.pages.edits import EditForm
from policies.tenants.access import require, teams_for
from policies.tenants.models import Member, Role, Team
from policies.tenants.providers import MAX_GROUPS, provider_of, remove_provider, set_provider


class ProviderForm(EditForm):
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
    #: The rows of groups as one value, since their order counts.
    rows = forms.CharField(required=False, label="Groups", widget=forms.HiddenInput)

    def clean(self) -> None:
        # A secret, or anything else that was meant for one provider, must not go to another.
        if "issuer" in self.moved and "issuer" not in self.edited:
            now = self.initial.get("issuer")
            what = f"changed the issuer to “{now}”" if now else "turned single sign-on off"
            self.refuse(None, f"Nothing was saved. After you opened this page, someone {what}.")


class GroupForm(forms.Form):
    group = forms.CharField(required=False, max_length=200)
    role = forms.TypedChoiceField(
        choices=[(role.value, role.label) for role in Role if role != Role.OWNER],
        coerce=Role,
        initial=Role.DEVELOPER.value,
    )

    def __init__(self, *args: Any, teams: dict[str, Team], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["team"] = forms.TypedChoiceField(
            choices=[(slug, slug) for slug in teams], coerce=teams.__getitem__
        )
        self.order_fields(["group", "team", "role"])


GroupForms = forms.formset_factory(GroupForm, extra=3, max_num=MAX_GROUPS, validate_max=True)


def _in_words(rows: Iterable[tuple[str, Team, Role]]) -> str:
    return "; ".join(f"{group}: {role} in {team.slug}" for group, team, role in rows)


@sensitive_post_parameters()
@require_http_methods(["GET", "HEAD", "POST"])
@org_page
def edit(request: HttpRequest, member: Member) -> HttpResponse:
    require(member, Role.OWNER)
    org, provider = member.organization.slug, provider_of(member.organization)
    mapped = provider.groups.all() if provider else ()
    stored = wanted = [(one.group, one.team, Role(one.role)) for one in mapped]
    teams = {"teams": {team.slug: team for team in teams_for(member)}}
    groups = stored_groups = GroupForms(
        initial=[{"group": one.group, "team": one.team.slug, "role": one.role} for one in mapped],
        form_kwargs=teams,
    )
    if (data := post_data(request)) is not None:
        data, groups = data.copy(), GroupForms(data, form_kwargs=teams)
        if groups.is_valid():
            rows = [row for row in groups.cleaned_data if row.get("group")]
            wanted = [(row["group"], row["team"], row["role"]) for row in rows]
            data["rows"] = _in_words(wanted)
    initial = forms.model_to_dict(provider) | {"rows": _in_words(stored)} if provider else None
    form = ProviderForm(data, initial=initial, label_suffix="")
    sound = groups.is_valid()
    with errors_shown_on(form):
        valid = form.is_valid()
        if sound and "rows" not in form.edited:
            groups, wanted = stored_groups, stored
        elif data and not sound:  # these rows are still the old page's, so it keeps what it showed
            form.data["initial-rows"] = data.get("initial-rows", _in_words(stored))  # type: ignore[index]
        if valid and sound:
            del form.cleaned_data["rows"]
            set_provider(**form.cleaned_data, groups=wanted, actor=member)
            messages.success(request, "Saved. The provider answered.")
            return redirect("sign-in-settings", org)
    ways = (Member.Way.PROVIDER, Member.Way.GROUP)
    return show(
        request,
        member,
        "people/sign_in_settings.html",
        status=200 if data is None else max(400, status_of(form)),
        form=form,
        groups=groups,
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
