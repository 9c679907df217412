from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.http import QueryDict

from approvals.mcp.servers import servers_for
from frontend.overview import attention
from frontend.overview.totals import PERIODS, Window
from policies.tenants.access import teams_for
from policies.tenants.models import Member


class WindowForm(forms.Form):
    period = forms.ChoiceField(required=False, choices=[(name, name) for name in PERIODS])
    team = forms.CharField(required=False, max_length=50)


def window_for(member: Member, query: QueryDict) -> Window:
    form = WindowForm(query)
    if not form.is_valid():
        raise ValidationError(form.errors.as_data())
    slug = form.cleaned_data["team"].lower()
    team = teams_for(member).filter(slug=slug).first() if slug else None
    if slug and team is None:
        raise ValidationError({"team": "There is no such team."})
    return Window(member, form.cleaned_data["period"] or "week", team)


def figures_in(window: Window) -> dict[str, Any]:
    return {
        "since": window.since,
        "until": window.until,
        "behind": window.is_behind(),
        "counts": window.counts(),
        "over_time": window.over_time(),
        "top_rules": window.top_rules(),
        "dry_run_rules": window.dry_run_rules(),
        "noisiest_rules": attention.noisiest_rules(window),
        "latency": window.latency(),
        "waiting": attention.waiting(window),
        "open_findings": attention.open_findings(window),
        "mcp_servers": list(servers_for(window.member)),
        "silent": attention.silence(window),
    }
