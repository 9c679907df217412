from pathlib import Path

from django import forms
from django.conf import settings
from django.core.exceptions import ValidationError
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.utils.http import content_disposition_header
from django.utils.text import get_text_list
from django.views.decorators.http import require_safe

from approvals.connect import bundle, doctor
from approvals.connect.agents import AGENTS
from approvals.fleet import rollout
from frontend.pages.base import org_page, show, takes
from frontend.queries.parameters import FlagBox, FlagField
from policies.tenants.access import teams_for
from policies.tenants.models import Member


class RolloutForm(forms.Form):
    system = forms.ChoiceField(choices=list(rollout.SYSTEMS.items()))
    private = FlagField(required=False, widget=FlagBox)
    lock = FlagField(required=False, widget=FlagBox)
    no_bypass = FlagField(required=False, widget=FlagBox)

    def __init__(self, member: Member, query: QueryDict) -> None:
        super().__init__({"system": "macos", "team": member.team.slug} | query.dict())
        self.fields["team"] = forms.ModelChoiceField(
            teams_for(member), to_field_name="slug", empty_label=None
        )

    def managed_files(self) -> list[rollout.ManagedFile]:
        if not self.is_valid():
            raise ValidationError(self.errors.as_data())
        choices = {name: one for name, one in self.cleaned_data.items() if name != "form"}
        return rollout.managed_files(**choices)


class DownloadForm(RolloutForm):
    form = forms.ChoiceField(choices=[(one, one) for one in ("plist", "registry")], required=False)


@require_safe
@org_page
@takes(RolloutForm, "team")
def page(request: HttpRequest, member: Member) -> HttpResponse:
    form, org = RolloutForm(member, request.GET), member.organization.slug
    files = form.managed_files()
    managed = {file.client for file in files}
    return show(
        request,
        member,
        "connect/setup.html",
        agents=get_text_list([agent.title for agent in AGENTS.values()], "and"),
        unmanaged=[agent.title for agent in AGENTS.values() if agent.name not in managed],
        files=files,
        form=form,
        token_command=rollout.command(org, "token"),
        command=rollout.command(org),
        windows_command=rollout.command(org, windows=True),
        probe=doctor.COMMAND,
        ca_name=settings.HOOKGATE_CA_FILE and rollout.CA_NAME,
    )


@require_safe
@org_page
@takes(DownloadForm, "team")
def managed_file(request: HttpRequest, member: Member, client: str) -> HttpResponse:
    form = request.GET.get("form")
    for file in DownloadForm(member, request.GET).managed_files():
        if file.client == client and not form:
            return _download(file.name, file.content)
        for other in file.alternatives:
            if (file.client, other.form) == (client, form):
                return _download(other.name, other.content)
    raise Http404


@require_safe
def script(request: HttpRequest) -> HttpResponse:
    return HttpResponse(bundle.script(), content_type="text/plain; charset=utf-8")


@require_safe
def authority(request: HttpRequest) -> HttpResponse:
    if not settings.HOOKGATE_CA_FILE:
        raise Http404
    return _download(rollout.CA_NAME, Path(settings.HOOKGATE_CA_FILE).read_text())


def _download(name: str, text: str) -> HttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return HttpResponse(text, content_type="text/plain; charset=utf-8", headers=headers)
