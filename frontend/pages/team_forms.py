from typing import Any

from django import forms

from frontend.pages.edits import EditForm, Lines
from policies.engine.rules import Profile
from policies.teams.rules import Switch
from policies.teams.switches import METADATA_ONLY, RULE_LISTS, SWITCHES
from policies.tenants.models import Team

PROFILES = [
    ("minimal", "Minimal: stops only irreversible damage and skipped git hooks"),
    ("standard", "Standard: adds the safety packs and config protection"),
    ("strict", "Strict: adds workspace confinement, and fails closed"),
]
_UNCHANGED = ("", "unchanged")


class RuleList(Lines):
    """Ids typed one to a line, or with commas or spaces between them."""

    widget = forms.Textarea(attrs={"rows": 3, "spellcheck": "false"})

    def items(self, text: str) -> list[str]:
        return text.replace(",", " ").lower().split()


class SwitchesForm(EditForm):
    profile = forms.ChoiceField(widget=forms.RadioSelect, choices=PROFILES)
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

    def __init__(self, team: Team, data: Any = None) -> None:
        initial = {name: getattr(team, name) for name in SWITCHES}
        initial |= {name: "\n".join(initial[name]) for name in RULE_LISTS}
        super().__init__(data, initial=initial, label_suffix="")


class NewTeamForm(forms.Form):
    slug = forms.CharField(
        max_length=50, label="Name", help_text="Letters, digits and hyphens, such as payments."
    )
    profile = forms.ChoiceField(widget=forms.RadioSelect, choices=PROFILES, initial="standard")
    join = forms.BooleanField(
        required=False, label="Move me to it", help_text="Your own agents then follow its policy."
    )


class BulkForm(forms.Form):
    teams = forms.MultipleChoiceField(error_messages={"required": "Tick at least one team."})
    profile = forms.ChoiceField(
        required=False, choices=[_UNCHANGED, *((one.value, one.value) for one in Profile)]
    )
    dry_run = forms.TypedChoiceField(
        required=False,
        label="Mode",
        choices=[_UNCHANGED, ("true", "dry run"), ("false", "enforcing")],
        coerce=lambda value: value == "true",
    )
    assign = forms.ChoiceField(required=False, label="Add set")
    unassign = forms.ChoiceField(required=False, label="Remove set")

    def __init__(self, teams: list[str], sets: list[str], data: Any = None) -> None:
        super().__init__(data, label_suffix="")
        for name, values in (("teams", teams), ("assign", sets), ("unassign", sets)):
            field = self.fields[name]
            assert isinstance(field, forms.ChoiceField)
            field.choices = [("", "none"), *((value, value) for value in values)]

    @property
    def changes(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if value != ""}


class RuleSwitchForm(forms.Form):
    rule = forms.CharField(max_length=200)
    switch = forms.TypedChoiceField(choices=Switch.choices, coerce=Switch)
