from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_http_methods, require_safe

from frontend.pages.base import org_page, show
from policies.effective import policy_of
from policies.switches import METADATA_ONLY, RULE_LISTS, SWITCHES, set_switches
from policies.tenants.access import require, teams_for
from policies.tenants.models import Member, Role


class RuleList(forms.CharField):
    """Ids typed one to a line, or with commas or spaces between them."""

    widget = forms.Textarea(attrs={"rows": 3, "spellcheck": "false"})

    def clean(self, value: str) -> list[str]:
        ids: list[str] = super().clean(value).replace(",", " ").split()
        return ids


class SwitchesForm(forms.Form):
    profile = forms.ChoiceField(
        widget=forms.RadioSelect,
        choices=[
            ("minimal", "Minimal: stops only irreversible damage and skipped git hooks"),
            ("standard", "Standard: adds the safety packs and config protection"),
            ("strict", "Strict: adds workspace confinement, and fails closed"),
        ],
    )
    dry_run = forms.BooleanField(
        required=False,
        label="Dry run",
        help_text="Record what would be stopped, and stop nothing. Locked rules still hold.",
    )
    on_error = forms.ChoiceField(
        required=False,
        label="If Hookgate itself fails",
        choices=[
            ("", "As the profile says (only strict denies)"),
            ("pass", "Let the call through"),
            ("deny", "Deny the call"),
        ],
    )
    metadata_only = forms.BooleanField(
        required=False, label="Store metadata only", help_text=METADATA_ONLY
    )
    disabled_rules = RuleList(
        required=False, max_length=50_000, help_text="One id to a line. A glob like git.* works."
    )
    enabled_rules = RuleList(
        required=False, max_length=50_000, help_text="On although the profile leaves them out."
    )
    trial_rules = RuleList(
        required=False,
        max_length=50_000,
        label="Rules in dry run",
        help_text="These are recorded but not enforced.",
    )


@require_safe
@org_page
def listing(request: HttpRequest, member: Member) -> HttpResponse:
    teams = teams_for(member).annotate(size=Count("members")).order_by("slug")
    return show(request, member, "teams", teams=teams)


@require_http_methods(["GET", "HEAD", "POST"])
@org_page
def detail(request: HttpRequest, member: Member, team: str) -> HttpResponse:
    found = get_object_or_404(teams_for(member), slug=team)
    initial = {name: getattr(found, name) for name in SWITCHES}
    initial |= {name: "\n".join(initial[name]) for name in RULE_LISTS}
    form = SwitchesForm(initial=initial, label_suffix="")
    if request.method == "POST":
        require(member, Role.ADMIN, found)
        form = SwitchesForm(request.POST, label_suffix="")
        try:
            if form.is_valid():
                set_switches(found, form.cleaned_data, actor=member)
                messages.success(request, "Saved. Agents follow it within a second.")
                return redirect("team", member.organization.slug, team)
        except ValidationError as error:
            form.add_error(None, error)
    return show(
        request,
        member,
        "team",
        status=400 if form.errors else 200,
        team=found,
        form=form,
        policy=policy_of(found),
        can_edit=member.holds(Role.ADMIN, found),
    )
