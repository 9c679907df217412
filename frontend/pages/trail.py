"""The trail as a whole: its proof, exports, retention, redaction and SIEMs."""

from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.defaultfilters import pluralize
from django.utils import timezone
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from audit.integrity import retention
from audit.models import Destination, TrailSettings
from audit.redaction.personal import PERSONAL
from frontend.pages.base import errors_shown_on, org_page, show, status_of
from frontend.pages.edits import Confirmation, EditForm, Lines, editing
from frontend.queries import downloads
from policies.tenants import destinations, trail
from policies.tenants.access import require
from policies.tenants.models import Member, Role


def _days(label: str, help_text: str) -> forms.IntegerField:
    return forms.IntegerField(
        required=False, min_value=1, max_value=trail.MOST_DAYS, label=label, help_text=help_text
    )


class RetentionForm(EditForm):
    payload_days = _days(
        "Days to keep payloads",
        "Commands, prompts, output and traces. Empty keeps them as long as their records.",
    )
    record_days = _days(
        "Days to keep records",
        "Empty keeps them for ever. Whole days past the limit go within a minute, for good.",
    )
    legal_hold = forms.BooleanField(required=False, help_text="Nothing expires while this is on.")

    def confirms(self, stored: TrailSettings) -> bool:
        """Whether it may be saved. If it would remove anything now, a page asks first."""
        wanted = TrailSettings(org_id=stored.org_id, **self.cleaned_data)
        records, payloads = retention.newly_due(stored, wanted, timezone.now())
        if not (records or payloads) or "initial-legal_hold" not in self.data:
            return True
        # The box is named for its numbers, so a tick does not carry over to a greater loss.
        name = f"remove-{records}-{payloads}"
        if name not in self.data:
            counts = {"record": records, "payload": payloads}
            what = " and ".join(f"{n:,} {noun}{pluralize(n)}" for noun, n in counts.items() if n)
            self.fields[name] = Confirmation(label=f"Remove {what} for good", required=False)
            self.add_error(None, f"Nothing was saved yet: this removes {what}. Confirm it below.")
        return name in self.data


class PatternsForm(EditForm):
    secret_patterns = Lines(
        required=False,
        label="Your own secret patterns",
        widget=forms.Textarea(attrs={"rows": 4, "spellcheck": "false"}),
        help_text="One RE2 pattern to a line, such as acme_[0-9a-f]{32}. With a group named secret,"
        " (?P<secret>…), only that part is taken out. They apply to new records, and count as"
        " secrets in rules.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for kind, name in PERSONAL.items():
            self.fields[f"redact_{kind}"] = forms.BooleanField(
                required=False, label=f"Redact {name}"
            )

    @property
    def changes(self) -> dict[str, Any]:
        changes = {name: new for name, new in super().changes.items() if name == "secret_patterns"}
        ticked = [kind for kind in PERSONAL if self.cleaned_data[f"redact_{kind}"]]
        return changes | {"redact_personal": ticked}


class DestinationForm(forms.Form):
    kind = forms.ChoiceField(choices=Destination.Kind.choices)
    url = forms.CharField(label="Address", max_length=2000)
    secret = forms.CharField(
        required=False,
        max_length=500,
        label="Token or signing secret",
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="Leave it empty for a webhook, and one is made for you. For OpenTelemetry"
        " it is optional: a bearer token, or a whole header such as Api-Key: value.",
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
    require(member, Role.AUDITOR)
    initial = _initial(trail.settings_of(member.organization))
    shown = {name: form(initial=initial, label_suffix="") for name, (form, _) in _FORMS.items()}
    made = ""
    if (name := request.POST.get("save", "")) in _FORMS:
        kind, role = _FORMS[name]
        require(member, role)
        form = shown[name] = kind(request.POST, label_suffix="")
        with errors_shown_on(form):
            if isinstance(form, EditForm):
                _save(request, member, form)
            else:
                made = _add_destination(member, form)
        if made:
            shown[name] = kind(label_suffix="")
        elif not form.errors:
            messages.success(request, "Saved.")
            return redirect("trail", member.organization.slug)
    is_admin = member.holds(Role.ADMIN)
    return show(
        request,
        member,
        "trail/settings.html",
        status=max(map(status_of, shown.values())),
        trail=trail.status_for(member),
        verification=trail.verification_for(member),
        forms=shown,
        made=made,
        is_admin=is_admin,
        is_owner=member.holds(Role.OWNER),
        destinations=destinations.destinations_for(member) if is_admin else (),
    )


def _initial(stored: TrailSettings) -> dict[str, Any]:
    initial = {name: getattr(stored, name) for name in trail.RETENTION}
    initial |= {f"redact_{kind}": kind in stored.redact_personal for kind in PERSONAL}
    return initial | {"secret_patterns": "\n".join(stored.secret_patterns)}


def _save(request: HttpRequest, member: Member, form: EditForm) -> None:
    with editing(request, member):
        stored = trail.settings_of(member.organization)
        form.initial = _initial(stored)
        if form.is_valid() and (not isinstance(form, RetentionForm) or form.confirms(stored)):
            trail.set_trail(member.organization, form.changes, actor=member)


def _add_destination(member: Member, form: forms.Form) -> str:
    """Return any new secret, which is shown once and kept in no session."""
    if not form.is_valid():
        return ""
    _, secret = destinations.add_destination(member, **form.cleaned_data)
    return "" if form.cleaned_data["secret"] else secret


@require_http_methods(["GET", "HEAD", "POST"])
@org_page
def verify(request: HttpRequest, member: Member) -> HttpResponse:
    verification = trail.verification_for(member)
    if request.method == "POST":
        trail.start_verifying(actor=member)
    elif "HX-Request" in request.headers:
        return show(request, member, "trail/_verification.html", verification=verification)
    return redirect("trail", member.organization.slug)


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
