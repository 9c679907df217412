"""The playground's form: a call, and folded away, its session and its asker."""

import json
import re
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from approvals.clients import CLIENTS
from approvals.simulation import typed
from policies.engine.calls import TOKEN_TOTALS
from policies.engine.history import CONTEXT_KEYS
from policies.scenarios.scenario import (
    STEPS_LIMIT,
    Scenario,
    command_in,
    written_steps,
    written_time,
)

_CODE = re.compile("`([^`]*)`")
_EXAMPLE_STEPS = "git checkout main\nkubectl config use-context prod"
#: Each fold's name in the page, its heading, and its fields.
_FOLDS = (
    ("steps", "Earlier steps", ("before", "marks", *TOKEN_TOTALS)),
    ("context", "Branch, cluster and project", ("workspace", *CONTEXT_KEYS)),
    ("asker", "Who asks, and when", ("person", "groups", "permission_mode", "model", "now")),
)


def _line(label: str, example: str = "", longest: int = 255, help_text: str = "") -> forms.Field:
    plain = {"placeholder": example, "autocapitalize": "off", "spellcheck": "false"}
    return forms.CharField(
        required=False,
        max_length=longest,
        label=label,
        help_text=help_text,
        widget=forms.TextInput(plain),
    )


def _lines(rows: int, example: str) -> forms.Textarea:
    return forms.Textarea({"rows": rows, "spellcheck": "false", "placeholder": example})


def _tokens(label: str) -> forms.Field:
    return forms.IntegerField(required=False, min_value=0, max_value=2**53 - 1, label=label)


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


class TrialForm(forms.Form):
    text = forms.CharField(
        max_length=typed.TEXT_LIMIT,
        label="Command or hook body",
        help_text='It is never run, and nothing is recorded. Give a prompt as {"prompt": "…"}.',
        widget=_lines(4, "git push --force origin main"),
    )
    team: forms.Field = forms.ModelChoiceField(None, to_field_name="slug", empty_label=None)
    draft: forms.Field = forms.ModelChoiceField(
        None, required=False, label="Policy", empty_label="Published"
    )
    shell = forms.ChoiceField(choices=[("bash", "Bash"), ("powershell", "PowerShell")])
    client = forms.ChoiceField(label="Agent", choices=[(name, name) for name in CLIENTS])
    cwd = _line("Folder", "infra/staging, or a whole path", 1000)

    before = forms.CharField(
        required=False,
        strip=False,
        max_length=STEPS_LIMIT,
        label="What the session ran before",
        widget=_lines(6, _EXAMPLE_STEPS),
    )
    marks = _line("Marks", "secret-read", 2000, "Besides those that the steps set.")
    input_tokens = _tokens("Input tokens")
    output_tokens = _tokens("Output tokens")
    cache_read_input_tokens = _tokens("Cache reads")
    cache_creation_input_tokens = _tokens("Cache writes")

    branch = _line("Branch", "main")
    kube_context = _line("Kubernetes context", "prod-eu")
    aws_profile = _line("AWS profile")
    gcp_project = _line("Google Cloud project")
    terraform_workspace = _line("Terraform workspace")
    workspace = _line("Project root", typed.SHELLS["bash"][1], 1000)
    repository_root = _line("Repository root", "The project root", 1000)
    remotes = forms.CharField(
        required=False,
        max_length=20_000,
        help_text="One to a line, as git remote -v prints them.",
        widget=_lines(2, "origin git@github.com:acme/web.git"),
    )

    person = _line("Email address", "dev@example.com", 254)
    groups = _line(
        "Groups", "contractors, payments", 5000, "Empty means that person's, if you may see them."
    )
    permission_mode = _line("Permission mode", "bypassPermissions", 200)
    model = _line("Model", "", 200)
    now = _line("Time", "2026-12-24 18:00 Europe/Berlin", 100, "Empty means now.")

    def clean_remotes(self) -> dict[str, str]:
        return typed.remotes_in(self.cleaned_data["remotes"])

    def clean_groups(self) -> list[str]:
        return _names(self.cleaned_data["groups"])

    def clean_marks(self) -> list[str]:
        return _names(self.cleaned_data["marks"].lower())

    def scenario(self) -> Scenario:
        given = self.cleaned_data
        context = {key: given[key] for key in CONTEXT_KEYS}
        usage = {key: given[key] for key in TOKEN_TOTALS if given[key]}
        return typed.scenario_in(given | {"context": context, "usage": usage})

    def refuse(self, error: ValidationError) -> None:
        """Shows each message beside its field, if it names one."""
        named = error.message_dict if hasattr(error, "error_dict") else {"": error.messages}
        for name, messages in named.items():
            quoted = [_CODE.sub(r"“\1”", message) for message in messages]
            self.add_error(name if name in self.fields else None, ValidationError(quoted))
        self._focus_on_error()

    def full_clean(self) -> None:
        super().full_clean()
        self._focus_on_error()

    def _focus_on_error(self) -> None:
        """The field may be far down the page."""
        for name in [name for name in self.fields if name in self.errors][:1]:
            self.fields[name].widget.attrs["autofocus"] = True

    @property
    def call_fields(self) -> list[forms.BoundField]:
        folded = {name for _, _, names in _FOLDS for name in names}
        return [field for field in self if field.name not in folded]

    @property
    def folds(self) -> list[dict[str, Any]]:
        """A fold is open if it holds anything, so that nothing unseen decides a verdict."""
        folds = []
        for name, heading, names in _FOLDS:
            fields = [field for field in self if field.name in names]
            used = any(str(field.value() or "").strip() or field.errors for field in fields)
            folds.append({"name": name, "heading": heading, "fields": fields, "open": used})
        return folds


def initial_for(scenario: Scenario) -> dict[str, Any]:
    """The form's values that give this scenario."""
    call, asker = scenario.call, scenario.call.asker
    text = command_in(call.tool, call.input)
    whole = call.input if call.prompt else {"tool": call.tool, "input": call.input}
    context = scenario.context.as_sent() if scenario.context else {}
    remotes = context.get("remotes", {})
    return {
        **context,
        **scenario.usage,
        "text": text or json.dumps(whole, indent=2, ensure_ascii=False),
        "shell": "powershell" if call.tool == "PowerShell" else "bash",
        "client": call.client if call.client in CLIENTS else "generic",
        "cwd": call.cwd,
        "workspace": call.workspace if call.workspace != call.cwd else "",
        "before": written_steps(scenario),
        "marks": ", ".join(scenario.marks),
        "remotes": "\n".join(f"{name} {url}" for name, url in remotes.items()),
        "person": asker.email,
        "groups": ", ".join(asker.groups),
        "permission_mode": asker.permission_mode,
        "model": asker.model,
        "now": written_time(asker.now) if asker.now else "",
    } | ({"team": asker.team} if asker.team else {})
