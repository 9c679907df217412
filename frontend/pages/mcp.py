from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_http_methods, require_POST

from approvals.mcp import servers
from frontend.pages.base import org_page, post_data, show
from policies.packs.checks import Check
from policies.tenants.access import decisions_for, require
from policies.tenants.models import Member, Role

_RECENT = 15


class ServerForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="As agents know it: mcp__NAME__tool.")
    url = forms.CharField(
        max_length=2000, label="Address", help_text="Its Streamable HTTP endpoint."
    )
    headers = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 2, "placeholder": "Authorization: Bearer …"}),
        help_text="Optional, one to a line. Sent with each probe.",
    )
    restart_url = forms.CharField(
        max_length=2000,
        required=False,
        label="Restart webhook",
        help_text="Optional. Called after a failure, before the handshake.",
    )
    restart_secret = forms.CharField(
        max_length=200,
        required=False,
        label="Webhook secret",
        widget=forms.PasswordInput({"autocomplete": "new-password"}, render_value=True),
    )

    def __init__(self, request: HttpRequest) -> None:
        super().__init__(post_data(request), label_suffix="")

    def clean_headers(self) -> dict[str, str]:
        lines = filter(str.strip, self.cleaned_data["headers"].splitlines())
        return {name: text for name, _, text in (line.partition(":") for line in lines)}


class ChangeForm(ServerForm):
    name = None  # type: ignore[assignment]
    no_headers = forms.BooleanField(required=False, label="Remove the stored headers")
    no_restart = forms.BooleanField(required=False, label="Remove the restart webhook")

    def __init__(self, request: HttpRequest) -> None:
        super().__init__(request)
        self.fields["url"].required = False

    def changes(self) -> dict[str, Any]:
        given = {name: value for name, value in self.cleaned_data.items() if value}
        if given.pop("no_headers", False):
            given["headers"] = {}
        if given.pop("no_restart", False):
            given["restart_url"] = ""
        return given


@require_http_methods(["GET", "HEAD", "POST"])
@org_page
def listing(request: HttpRequest, member: Member) -> HttpResponse:
    form = ServerForm(request)
    if form.is_bound:
        require(member, Role.ADMIN)
    if form.is_valid():
        access = dict(form.cleaned_data)
        try:
            server = servers.register_server(access.pop("name"), access, actor=member)
        except ValidationError as error:
            form.add_error(None, error)
        else:
            messages.success(request, f"Registered {server}. It is being checked.")
            return redirect("mcp-servers", member.organization.slug)
    return show(
        request,
        member,
        "mcp/list.html",
        form=form,
        servers=servers.servers_for(member),
        recent=decisions_for(member).filter(rule=Check.MCP_HEALTH).order_by("-id")[:_RECENT],
        is_admin=member.holds(Role.ADMIN),
    )


@require_http_methods(["GET", "HEAD", "POST"])
@org_page
def detail(request: HttpRequest, member: Member, id: UUID) -> HttpResponse:
    server, form = get_object_or_404(servers.servers_for(member), id=id), ChangeForm(request)
    if form.is_valid():
        try:
            servers.change_server(server, form.changes(), actor=member)
        except ValidationError as error:
            form.add_error(None, error)
        else:
            messages.success(request, f"Saved {server}. It is being checked.")
            return redirect("mcp-server", member.organization.slug, id)
    is_admin = member.holds(Role.ADMIN)
    return show(request, member, "mcp/detail.html", form=form, server=server, is_admin=is_admin)


@require_POST
@org_page
def reconnect(request: HttpRequest, member: Member, id: UUID) -> HttpResponse:
    server = get_object_or_404(servers.servers_for(member), id=id)
    servers.reconnect_now(server, actor=member)
    messages.success(request, f"Reconnecting to {server}.")
    return redirect("mcp-servers", member.organization.slug)


@require_POST
@org_page
def remove(request: HttpRequest, member: Member, id: UUID) -> HttpResponse:
    server = get_object_or_404(servers.servers_for(member), id=id)
    servers.remove_server(server, actor=member)
    messages.success(request, f"Removed {server}.")
    return redirect("mcp-servers", member.organization.slug)
