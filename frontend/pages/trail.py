"""The trail as a whole: its proof, exports, retention, redaction and SIEMs."""

from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from audit.models import Destination
from frontend.pages.base import errors_shown_on, org_page, show
from frontend.queries import downloads
from policies.tenants import destinations, trail
from policies.tenants.access import require
from policies.tenants.models import Member, Role


def _days(label: str, help_text: str) -> forms.IntegerField:
    return forms.IntegerField(
        required=False, min_value=1, max_value=trail.MOST_DAYS, label=label, help_text=help_text
    )


class RetentionForm(forms.Form):
    payload_days = _days(
        "Days to keep payloads",
        "Commands, prompts, output and traces. Empty keeps them as long as their records.",
    )
    record_days = _days(
        "Days to keep records",
        "Empty keeps them for ever. Whole days past the limit go within a minute, for good.",
    )
    legal_hold = forms.BooleanField(required=False, help_text="Nothing expires while this is on.")


class PatternsForm(forms.Form):
    secret_patterns = forms.CharField(
        required=False,
        label="Your own secret patterns",
        widget=forms.Textarea(attrs={"rows": 4, "spellcheck": "false"}),
        help_text="One RE2 pattern to a line, such as acme_[0-9a-f]{32}. With a group named secret,"
        " (?P<secret>…), only that part is taken out. They apply to new records.",
    )

    def clean_secret_patterns(self) -> list[str]:
        return list(filter(None, map(str.strip, self.cleaned_data["secret_patterns"].splitlines())))


class DestinationForm(forms.Form):
    kind = forms.ChoiceField(choices=Destination.Kind.choices)
    url = forms.CharField(label="Address", max_length=2000)
    secret = forms.CharField(
        required=False,
        max_length=500,
        label="Token or signing secret",
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="Leave it empty for a webhook, and one is made for you.",
    )
    format = forms.ChoiceField(choices=Destination.Format.choices)
    history = forms.BooleanField(required=False, label="Send the records already stored too")


_FORMS: dict[str, tuple[type[forms.Form], Role]] = {
    "retention": (RetentionForm, Role.OWNER),
    "patterns": (PatternsForm, Role.ADMIN),
    "destination": (DestinationForm, Role.ADMIN),
}


@require_http_methods(["GET", "HEAD", "POST"])
@org_page
def overview(request: HttpRequest, member: Member) -> HttpResponse:
    require(member, Role.REVIEWER)
    chosen = trail.settings_of(member.organization)
    initial = {name: getattr(chosen, name) for name in trail.RETENTION}
    initial["secret_patterns"] = "\n".join(chosen.secret_patterns)
    shown = {name: form(initial=initial, label_suffix="") for name, (form, _) in _FORMS.items()}
    made = ""
    if (name := request.POST.get("save", "")) in _FORMS:
        kind, role = _FORMS[name]
        require(member, role)
        form = shown[name] = kind(request.POST, label_suffix="")
        with errors_shown_on(form):
            if form.is_valid():
                if not (made := _save(member, form)):
                    messages.success(request, "Saved.")
                    return redirect("trail", member.organization.slug)
                shown[name] = kind(label_suffix="")
    is_admin = member.holds(Role.ADMIN)
    return show(
        request,
        member,
        "trail/settings.html",
        status=400 if any(form.errors for form in shown.values()) else 200,
        trail=trail.status_for(member),
        forms=shown,
        made=made,
        is_admin=is_admin,
        is_owner=member.holds(Role.OWNER),
        destinations=destinations.destinations_for(member) if is_admin else (),
    )


def _save(member: Member, form: forms.Form) -> str:
    """Save the form, and return any new secret, which is shown once and kept in no session."""
    if isinstance(form, DestinationForm):
        _, secret = destinations.add_destination(member, **form.cleaned_data)
        return "" if form.cleaned_data["secret"] else secret
    trail.set_trail(member.organization, form.cleaned_data, actor=member)
    return ""


@require_POST
@org_page
def destination(request: HttpRequest, member: Member, id: UUID) -> HttpResponse:
    found = get_object_or_404(destinations.destinations_for(member), id=id)
    if request.POST.get("do") == "remove":
        destinations.remove_destination(found, actor=member)
    else:
        destinations.retry_now(found, actor=member)
    return redirect("trail", member.organization.slug)


@require_GET
@org_page
def export(request: HttpRequest, member: Member, ending: str) -> Any:
    return downloads.whole_trail(request, member, ending)
