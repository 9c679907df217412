from typing import Any
from uuid import UUID

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_http_methods, require_POST

from approvals.holds.access import channels_for
from approvals.holds.models import Channel, Topic, default_topics
from approvals.holds.notifications import channels
from audit.models import Finding
from frontend.pages.base import errors_shown_on, org_page, post_data, show, status_of
from frontend.pages.edits import EditForm, Lines, editing, require_unchanged
from policies.tenants.access import teams_run_by
from policies.tenants.models import Member, Role


def _subscription_fields() -> dict[str, forms.Field]:
    """A box for each topic, so that two people's changes to different ones are both kept."""
    boxes = {
        topic: forms.BooleanField(label=label, required=False, initial=topic in default_topics())
        for topic, label in Topic.choices
    }
    return boxes | {
        "min_severity": forms.ChoiceField(
            choices=Finding.Severity.choices, required=False, label="Lowest severity of findings"
        ),
        "rules": Lines(
            required=False,
            label="Only these rules",
            widget=forms.Textarea(attrs={"rows": 2, "spellcheck": "false"}),
            help_text="One id to a line, such as analysis.secret or analysis.*. Empty means all."
            " Freezes and health have no rule, and are not narrowed.",
        ),
    }


def _subscription(form: forms.Form) -> dict[str, Any]:
    typed = form.cleaned_data
    return {
        "topics": [topic for topic in Topic.values if typed[topic]],
        "min_severity": typed["min_severity"] or Finding.Severity.LOW.value,
        "rules": typed["rules"],
    }


class TopicsForm(EditForm):
    def __init__(self, channel: Channel, data: Any = None) -> None:
        initial = {"min_severity": channel.min_severity, "rules": "\n".join(channel.rules)}
        ticked = {topic: topic in channel.topics for topic in Topic.values}
        super().__init__(data, initial={**initial, **ticked}, label_suffix="")
        self.fields |= _subscription_fields()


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
        help_text="A URL, a Slack channel's ID for the Slack app, or an email address."
        " With none, email goes to whoever can decide.",
    )

    def __init__(self, member: Member, data: Any = None) -> None:
        super().__init__(data, label_suffix="")
        if not settings.HOOKGATE_SENDS_EMAIL:
            kinds = [one for one in Channel.Kind.choices if one[0] != Channel.Kind.EMAIL]
            self.fields["kind"].widget.choices = kinds
            self.fields["target"].help_text = (
                "A URL, or a Slack channel's ID for the Slack app."
                " This service is not set up to send email."
            )
        everywhere = member.holds(Role.ADMIN)
        self.fields["team"] = forms.ModelChoiceField(
            teams_run_by(member),
            to_field_name="slug",
            required=not everywhere,
            empty_label="Every team" if everywhere else None,
        )
        self.fields |= _subscription_fields()

    @property
    def given(self) -> dict[str, Any]:
        given = {name: self.cleaned_data[name] for name in ("name", "kind", "target", "team")}
        chosen = _subscription(self)
        if not chosen["topics"] and "min_severity" not in self.data:
            del chosen["topics"]  # it was not this page that sent the form, so none was unticked
        return given | chosen


@require_http_methods(["GET", "HEAD", "POST"])
@org_page
def listing(request: HttpRequest, member: Member) -> HttpResponse:
    if not teams_run_by(member).exists():
        raise PermissionDenied("Only admins set up notifications.")
    form, secret = ChannelForm(member, post_data(request)), ""
    try:
        if form.is_valid():
            channel, secret = channels.add_channel(**form.given, actor=member)
            messages.success(request, f"Added {channel}.")
            form = ChannelForm(member)
    except ValidationError as error:
        about_topics = hasattr(error, "error_dict") or getattr(error, "code", "") == "topics"
        form.add_error(None if about_topics else "target", error)
    return show(
        request,
        member,
        "approvals/channels.html",
        form=form,
        secret=secret,
        channels=channels_for(member).order_by("id"),
    )


@require_http_methods(["GET", "HEAD", "POST"])
@org_page
def topics(request: HttpRequest, member: Member, id: UUID) -> HttpResponse:
    with editing(request, member):
        channel = get_object_or_404(channels_for(member), id=id)
        form = TopicsForm(channel, post_data(request))
        with errors_shown_on(form):
            if form.is_valid():
                channels.subscribe(channel, **_subscription(form), actor=member)
                messages.success(request, f"Saved the topics of {channel}.")
                return redirect("channels", member.organization.slug)
    template = "approvals/channel_topics.html"
    return show(request, member, template, status=status_of(form), form=form, channel=channel)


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
