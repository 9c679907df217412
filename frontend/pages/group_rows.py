"""The rows of a form that map groups to teams and roles."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.http import HttpRequest

from frontend.pages.base import post_data
from frontend.pages.edits import EditForm
from policies.tenants.access import teams_for
from policies.tenants.mappings import MAX_GROUPS
from policies.tenants.models import GroupMapping, Member, Role, Team


class RowsForm(EditForm):
    #: The rows of groups as one value, since their order counts.
    rows = forms.CharField(required=False, label="Groups", widget=forms.HiddenInput)


class GroupForm(forms.Form):
    group = forms.CharField(required=False, max_length=200)
    role = forms.TypedChoiceField(
        choices=[(role.value, role.label) for role in Role if role != Role.OWNER],
        coerce=Role,
        initial=Role.DEVELOPER.value,
    )

    def __init__(self, *args: Any, teams: dict[str, Team], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["team"] = forms.TypedChoiceField(
            choices=[(slug, slug) for slug in teams], coerce=teams.get
        )
        self.order_fields(["group", "team", "role"])


GroupForms = forms.formset_factory(GroupForm, extra=3, max_num=MAX_GROUPS, validate_max=True)


def _in_words(rows: Iterable[tuple[str, Team, Role]]) -> str:
    return "; ".join(f"{group}: {role} in {team.slug}" for group, team, role in rows)


class GroupRows:
    """`data` and `initial` go to a `RowsForm`, which tells whether others have changed the rows."""

    def __init__(
        self, request: HttpRequest, member: Member, mapped: Iterable[GroupMapping]
    ) -> None:
        self._stored = self.wanted = [(one.group, one.team, Role(one.role)) for one in mapped]
        teams = {"teams": {team.slug: team for team in teams_for(member)}}
        shown = [{"group": g, "team": team.slug, "role": r.value} for g, team, r in self._stored]
        self.forms = self._stored_forms = GroupForms(initial=shown, form_kwargs=teams)
        self.initial = {"rows": _in_words(self._stored)}
        self.data = sent = post_data(request)
        if sent is not None:
            self.data, self.forms = sent.copy(), GroupForms(sent, form_kwargs=teams)
            if self.forms.is_valid():
                rows = [row for row in self.forms.cleaned_data if row.get("group")]
                self.wanted = [(row["group"], row["team"], row["role"]) for row in rows]
                self.data["rows"] = _in_words(self.wanted)

    def valid_with(self, form: RowsForm) -> bool:
        valid, sound = form.is_valid(), self.forms.is_valid()
        if sound and "rows" not in form.edited:
            self.forms, self.wanted = self._stored_forms, self._stored
        elif self.data and not sound:  # these are the old page's rows, so it keeps what it showed
            form.data["initial-rows"] = self.data.get("initial-rows", self.initial["rows"])  # type: ignore[index]
        return valid and sound
