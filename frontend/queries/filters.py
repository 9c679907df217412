"""The trail's filters, which the pages and the API share. They live in the URL."""

from enum import StrEnum
from itertools import product
from typing import Any

from django import forms
from django.db.models import Q

from audit.models import Record
from audit.rollups.models import BANDS, DECIDING, WAITING
from audit.search import Search
from frontend.queries.parameters import FlagField, UtcDateTimeField, cleaned
from policies.engine.checkouts import repo_name
from policies.engine.effects import Action, Target
from policies.engine.verdicts import Outcome
from policies.tenants.access import scopes_of, teams_for
from policies.tenants.models import Member

STOPPING = tuple(one.value for one in Outcome if one.stops)
_ENDS = dict(zip(BANDS, (*BANDS[1:], None), strict=True))
_EXACT = ("team", "person", "session", "event", "client", "tool", "verdict", "rule")


def _text(**options: Any) -> forms.CharField:
    return forms.CharField(required=False, max_length=1000, **options)


def _one_of(words: type[StrEnum], help_text: str = "") -> forms.ChoiceField:
    choices = [("", "any"), *((one.value, one.value) for one in words)]
    return forms.ChoiceField(required=False, choices=choices, help_text=help_text)


class RecordFilter(forms.Form):
    kind: Record.Kind

    q = _text(label="Search")
    since = UtcDateTimeField(required=False, label="From")
    until = UtcDateTimeField(required=False, label="Before")
    team = _text()
    person = _text()
    session = _text(strip=False)
    event = _text()

    def clean_team(self) -> str:
        return str(self.cleaned_data["team"]).lower()

    def clean_person(self) -> str:
        return str(self.cleaned_data["person"]).lower()

    @property
    def chosen(self) -> dict[str, Any]:
        return {name: value for name, value in cleaned(self).items() if value not in ("", None)}

    def search(self, member: Member) -> Search:
        chosen = self.chosen
        exact = {name: chosen[name] for name in _EXACT if name in chosen}
        if chosen.get("decided") and "event" not in chosen:
            exact["event__in"] = DECIDING
        scopes = scopes_of(member)
        if "team" in chosen and len(scopes) > 1:
            # Another team's scope would be read to its end, and give nothing.
            others = teams_for(member).exclude(slug=chosen["team"]).values_list("id", flat=True)
            empty = {Q(team_id=id) for id in others}
            scopes = [scope for scope in scopes if scope not in empty]
        return Search(
            Record.objects.filter(org_id=member.organization_id, kind=self.kind),
            scopes,
            exact,
            since=chosen.get("since"),
            until=chosen.get("until"),
            text=chosen.get("q", ""),
            path=chosen.get("path", ""),
            host=chosen.get("host", ""),
        )


class ChangeFilter(RecordFilter):
    kind = Record.Kind.CHANGE


class DecisionFilter(RecordFilter):
    kind = Record.Kind.HOOK

    verdict = _one_of(Outcome)
    action = _one_of(Action, "What the call does. Everyday programs' reads are left out")
    target = _one_of(Target, "What that action is done to")
    client = _text()
    tool = _text()
    rule = _text()
    path = _text(help_text="A file or folder, by whole names: .env, src/auth")
    host = _text(help_text="The developer's machine, or a domain that the call reaches")
    repo = _text(label="Repository", help_text="github.com/owner/name, owner/name or a clone URL")
    branch = _text(help_text="The one that was checked out")
    decided = FlagField(required=False, help_text="Only events that ask for a decision")
    enforced = FlagField(
        required=False,
        widget=forms.Select(choices=[("", "any"), ("true", "yes"), ("false", "no, in dry run")]),
    )
    stopped = forms.ChoiceField(
        required=False,
        choices=[("", "any"), ("enforced", "was stopped"), ("dry-run", "would have been")],
        help_text="Denied, held or put to the developer",
    )
    took = forms.ChoiceField(
        required=False,
        choices=[
            ("", "any"),
            *(
                (str(at), f"{at / 1000:g} to {end / 1000:g} ms" if end else "longer")
                for at, end in _ENDS.items()
            ),
        ],
        help_text="Without calls that can wait for a person",
    )

    def clean_repo(self) -> str:
        given: str = self.cleaned_data["repo"]
        return (":" in given and repo_name(given)) or given.lower().rstrip("/")

    def search(self, member: Member) -> Search:
        search, chosen = super().search(member), self.chosen
        search.repo, search.branch = chosen.get("repo", ""), chosen.get("branch", "")
        if "action" in chosen or "target" in chosen:
            actions = [one.value for one in Action if chosen.get("action", one) == one]
            targets = [one.value for one in Target if chosen.get("target", one) == one]
            search.actions = list(product(actions, targets))
        if stopped := chosen.get("stopped"):
            search.records = search.records.exclude(verdict="pass")  # as the index of verdicts does
            search.exact |= {"verdict__in": STOPPING, "enforced": stopped == "enforced"}
        if "enforced" in chosen:
            search.records = search.records.filter(enforced=chosen["enforced"])
        if took := chosen.get("took"):
            search.records = search.records.exclude(enforced=True, verdict__in=WAITING)
            search.exact["duration_us__gte"] = int(took)
            if end := _ENDS[int(took)]:
                search.exact["duration_us__lt"] = end
        return search
