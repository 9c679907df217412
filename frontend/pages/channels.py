from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_http_methods, require_POST

from approvals.holds.access import channels_for
from approvals.holds.models import Channel
from approvals.holds.notifications import channels
from frontend.pages.base import org_page, post_data, show
from frontend.pages.edits import editing, require_unchanged
from policies.tenants.access import teams_run_by
from policies.tenants.models import Member, Role


class ChannelForm(forms.Form):
    name = forms.CharField(
        required=False,
        max_length=channels.NAME_LIMIT,
        help_text="Optional. It tells this channel from others, such as #security-alerts.",
    )
    kind = forms.ChoiceField(choices=Channel.Kind.choices)
    target = forms.CharField(
        required=False,
        max_length=2000,
        label="Address",
        help_text="A URL or an email address. With none, email goes to whoever can decide.",
    )

    def __init__(self, member: Member, data: Any = None) -> None:
        super().__init__(data, label_suffix="")
        everywhere = member.holds(Role.ADMIN)
        self.fields["team"] = forms.ModelChoiceField(
            teams_run_by(member),
            to_field_name="slug",
            required=not everywhere,
            empty_label="Every team" if everywhere else None,
        )


@require_http_methods(["GET", "HEAD", "POST"])
@org_page
def listing(request: HttpRequest, member: Member) -> HttpResponse:
    if not teams_run_by(member).exists():
        raise PermissionDenied("Only admins set up notifications.")
    form, secret = ChannelForm(member, post_data(request)), ""
    try:
        if form.is_valid():
            channel, secret = channels.add_channel(**form.cleaned_data, actor=member)
            messages.success(request, f"Added {channel}.")
            form = ChannelForm(member)
    except ValidationError as error:
        form.add_error("target", error)
    return show(
        request,
        member,
        "approvals/channels.html",
        form=form,
        secret=secret,
        channels=channels_for(member).order_by("id"),
    )


@require_POST
@org_page
def act(request: HttpRequest, member: Member, id: UUID) -> HttpResponse:
    channel = get_object_or_404(channels_for(member), id=id)
    if request.POST.get("action") == "remove":
        channels.remove_channel(channel, actor=member)
        messages.success(request, f"Removed {channel}.")
    elif request.POST.get("action") == "rename":
        with editing(request, member):
            channel = get_object_or_404(channels_for(member), id=id)
            name = request.POST.get("name", channel.name)
            require_unchanged(request, "name", "the channel's name", channel.name, name)
            channels.rename_channel(channel, name, actor=member)
        messages.success(request, f"It is now {channel}.")
    else:
        channels.try_channel(channel, actor=member)
        messages.success(
            request,
            f"A test is on its way to {channel}. Reload in a few seconds to see how it went.",
        )
    return redirect("channels", member.organization.slug)
