import json
from typing import Any
from urllib.parse import urlencode

import msgspec
from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods, require_POST

from approvals.holds.slack import incoming, installation, links
from frontend.pages.base import errors_shown_on, org_page, post_data, show
from frontend.submissions.middleware import repeatable
from policies.tenants.access import require
from policies.tenants.models import Member, Role


class CredentialsForm(forms.Form):
    token = forms.CharField(
        label="Bot token",
        help_text="Under OAuth & Permissions, once the app is installed. It starts with xoxb-.",
        required=False,
        widget=forms.PasswordInput(attrs={"autocomplete": "off"}),
    )
    signing_secret = forms.CharField(
        help_text="Under Basic Information. Whoever knows it can decide as any linked member.",
        required=False,
        widget=forms.PasswordInput(attrs={"autocomplete": "off"}),
    )

    def __init__(self, data: Any = None) -> None:
        super().__init__(data, label_suffix="")


@require_http_methods(["GET", "HEAD", "POST"])
@org_page
def setup(request: HttpRequest, member: Member) -> HttpResponse:
    form = CredentialsForm(post_data(request))
    if form.is_bound:
        require(member, Role.OWNER)
    with errors_shown_on(form):
        if form.is_valid():
            app = installation.connect(**form.cleaned_data, actor=member)
            messages.success(request, f"Saved the credentials of {app}.")
            return redirect("slack", member.organization.slug)
    return _show(request, member, form)


@require_POST
@org_page
def disconnect(request: HttpRequest, member: Member) -> HttpResponse:
    installation.disconnect(actor=member)
    messages.success(request, "Disconnected Slack. You can now delete the app there.")
    return redirect("slack", member.organization.slug)


@require_POST
@org_page
def link(request: HttpRequest, member: Member) -> HttpResponse:
    if request.POST.get("action") == "unlink":
        links.unlink(actor=member)
        messages.success(request, "No Slack account is linked to you now.")
        return redirect("slack", member.organization.slug)
    command = f"{installation.COMMAND} link {links.new_code(actor=member)}"
    return _show(request, member, CredentialsForm(), command)


def _show(
    request: HttpRequest, member: Member, form: CredentialsForm, command: str = ""
) -> HttpResponse:
    manifest = installation.manifest(member.organization)
    query = urlencode({"new_app": 1, "manifest_json": json.dumps(manifest)})
    return show(
        request,
        member,
        "approvals/slack.html",
        form=form,
        command=command,
        app=installation.app_of(member.organization),
        link=links.link_of(member),
        owns=member.holds(Role.OWNER),
        manifest=json.dumps(manifest, indent=2),
        create_url=f"https://api.slack.com/apps?{query}",
        https=settings.HOOKGATE_URL.startswith("https://"),
    )


@repeatable  # a repeat is refused by its signature
@csrf_exempt
@require_POST
def from_slack(request: HttpRequest, org: str) -> HttpResponse:
    try:
        answer = incoming.receive(org, request.body, request.headers)
    except incoming.NotFromSlack:
        detail = "The signature is wrong, out of date or already used."
        return JsonResponse({"error": "unauthorized", "detail": detail}, status=401)
    except msgspec.DecodeError:
        detail = "This is neither a button press nor a command."
        return JsonResponse({"error": "invalid", "detail": detail}, status=400)
    return JsonResponse(answer) if answer else HttpResponse()
