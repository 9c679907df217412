"""Looking up a leaked secret. No page or address repeats what was pasted."""

from urllib.parse import urlencode
from uuid import UUID

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST

from audit.lookup import Sighting
from frontend.pages.base import org_page, show, takes
from frontend.queries.parameters import cleaned
from frontend.queries.secrets import look_up, may_look_up, require_reader, secret_in
from policies.tenants.models import Member


class LookupForm(forms.Form):
    secret = forms.CharField(required=False)
    fingerprint = forms.CharField(required=False)
    after = forms.UUIDField(required=False)


class Prefilled(forms.Form):
    fingerprint = forms.RegexField(r"^[0-9a-f]{32}\Z", required=False)


@sensitive_post_parameters()
@require_http_methods(["GET", "HEAD", "POST"])
@org_page
@takes(Prefilled)
def lookup(request: HttpRequest, member: Member) -> HttpResponse:
    require_reader(member)
    if request.method != "POST":
        return show(request, member, "findings/lookup.html", **cleaned(Prefilled(request.GET)))
    try:
        given = cleaned(LookupForm(request.POST))
        return _results(request, member, given["secret"], given["fingerprint"], given["after"])
    except ValidationError as error:
        return show(request, member, "findings/lookup.html", status=400, problems=error.messages)


@sensitive_post_parameters()
@require_POST
@org_page
def search(request: HttpRequest, member: Member) -> HttpResponse:
    """The search box posts here what may be a secret. Anything else goes on to its list."""
    fields = request.POST.dict()
    listing = "changes" if fields.pop("list", "") == "changes" else "decisions"
    url = reverse(listing, args=[member.organization.slug])
    if not secret_in(member, text := fields.get("q", "")):
        fields.pop("csrfmiddlewaretoken", None)
        return redirect(f"{url}?{urlencode({name: one for name, one in fields.items() if one})}")
    if may_look_up(member):
        return _results(request, member, text, "")
    messages.warning(request, "That is a secret, which no search finds. A reviewer can look it up.")
    return redirect(url)


def instead_of_search(request: HttpRequest, member: Member) -> HttpResponse | None:
    """Leads a reviewer here from a search for a secret, and takes it out of the address."""
    if not (may_look_up(member) and (found := secret_in(member, request.GET.get("q", "")))):
        return None
    messages.warning(
        request,
        "You searched for a secret, and secrets are not stored. Look it up by its fingerprint."
        " It was in the address, so your browser's history or a proxy's log may have it.",
    )
    url = reverse("secret-lookup", args=[member.organization.slug])
    return redirect(f"{url}?fingerprint={found}")


def _results(
    request: HttpRequest, member: Member, secret: str, fingerprint: str, after: UUID | None = None
) -> HttpResponse:
    answer = look_up(member, secret, fingerprint, after)
    sessions: dict[object, list[Sighting]] = {}
    for one in answer.sightings:
        sessions.setdefault((one.record.person_id, one.record.session), []).append(one)
    return show(
        request,
        member,
        "findings/lookup.html",
        answer=answer,
        sessions=list(sessions.values()),
        gaps=answer.notices,
        continued=bool(after),
    )
