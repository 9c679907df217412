"""The trail's filters, which the pages and the API share. They live in the URL."""

import posixpath
import re
from enum import StrEnum
from functools import reduce
from itertools import product
from operator import or_
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet

from audit.models import Record
from audit.names import MOST_BRANCHES, Column, named
from audit.pairing import RESULTS, without_echoes
from audit.rollups.models import BANDS, DECIDING, WAITING, Sighting
from audit.search import Search
from frontend.queries.gaps import gaps_in
from frontend.queries.lists import is_address
from frontend.queries.parameters import FlagField, UtcDateTimeField, cleaned
from policies.engine.checkouts import repo_name
from policies.engine.effects import Action, Target
from policies.engine.verdicts import Outcome
from policies.tenants.access import scopes_of, teams_for
from policies.tenants.models import Member

STOPPING = tuple(one.value for one in Outcome if one.stops)
_ENDS = dict(zip(BANDS, (*BANDS[1:], None), strict=True))
_EXACT = ("team", "session", "event", "client", "verdict", "rule")
_IN_PART: tuple[Column, ...] = ("person", "tool")
_LEADING = re.compile(r"^(?:(?:~|\$HOME|\.\.?)?(?:/|$))+")
_HOST_IN_URL = re.compile(r"^\w+://(?:[^/@]*@)?([^/:?#]+)")


def _text(**options: Any) -> forms.CharField:
    return forms.CharField(required=False, max_length=1000, **options)


def _one_of(words: type[StrEnum], help_text: str = "") -> forms.ChoiceField:
    choices = [("", "any"), *((one.value, one.value) for one in words)]
    return forms.ChoiceField(required=False, choices=choices, help_text=help_text)


class RecordFilter(forms.Form):
    kind: Record.Kind
    columns: tuple[str, ...] = ()

    q = _text(label="Search")
    since = UtcDateTimeField(required=False, label="From")
    until = UtcDateTimeField(required=False, label="Before")
    team = _text()
    person = _text(help_text="An address, or part of one")
    session = _text(strip=False)
    event = _text()

    def clean_team(self) -> str:
        return str(self.cleaned_data["team"]).lower()

    def clean_person(self) -> str:
        return str(self.cleaned_data["person"]).lower()

    @property
    def chosen(self) -> dict[str, Any]:
        return {name: value for name, value in cleaned(self).items() if value not in ("", None)}

    def gaps(self, member: Member) -> list[str]:
        return gaps_in(member, self.chosen, of_calls=self.kind == Record.Kind.HOOK)

    def search(self, member: Member) -> Search:
        chosen = self.chosen
        exact = {name: chosen[name] for name in _EXACT if name in chosen}
        if chosen.get("decided") and "event" not in chosen:
            exact["event__in"] = DECIDING + RESULTS if "path" in chosen else DECIDING
        scopes = scopes_of(member)
        if "team" in chosen and len(scopes) > 1:
            # Another team's scope would be read to its end, and give nothing.
            others = teams_for(member).exclude(slug=chosen["team"]).values_list("id", flat=True)
            empty = {Q(team_id=id) for id in others}
            scopes = [scope for scope in scopes if scope not in empty]
        records = Record.objects.filter(org_id=member.organization_id, kind=self.kind)
        readable = [records.filter(scope) for scope in scopes_of(member)]
        for column in _IN_PART:
            if column not in chosen:
                continue
            names = self._named(member, readable, column)
            if len(names) > 1 and len(names) * len(scopes) > MOST_BRANCHES:
                names = [reduce(or_, names)]
            scopes = [scope & name for scope in scopes for name in names]
        if "path" in chosen and "event" not in chosen:
            records = without_echoes(records)
        return Search(
            records,
            scopes,
            exact,
            since=chosen.get("since"),
            until=chosen.get("until"),
            text=chosen.get("q", ""),
            path=chosen.get("path", ""),
            host=chosen.get("host", ""),
            columns=self.columns,
        )

    def _named(self, member: Member, readable: list[QuerySet[Record]], column: Column) -> list[Q]:
        text, org_id = self.chosen[column], member.organization_id
        if column == "person" and is_address(text):
            return [Q(person=text)]
        names = named(org_id, readable, column, text)
        if column == "person":  # lists show a service's name in place of its maker's
            services = Sighting.objects.filter(org_id=org_id, service__icontains=text)
            found = services.values_list("person_id", "service").distinct()
            names += [Q(person_id=maker, service=service) for maker, service in found]
        return names


class ChangeFilter(RecordFilter):
    kind = Record.Kind.CHANGE
    columns = ("event", "person", "team")


class DecisionFilter(RecordFilter):
    kind = Record.Kind.HOOK

    verdict = _one_of(Outcome)
    action = _one_of(Action, "What the call does. Everyday programs' reads are left out")
    target = _one_of(Target, "What that action is done to")
    client = _text()
    tool = _text(help_text="A name, or part of one")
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

    def clean_client(self) -> str:
        return str(self.cleaned_data["client"]).lower()

    def clean_path(self) -> str:
        """Records hold whole paths, so what a typed one is relative to is left out."""
        given: str = self.cleaned_data["path"]
        path = posixpath.normpath(given.strip("\"'`").replace("\\", "/"))
        path = _LEADING.sub("", path).removesuffix("/**").removesuffix("/*")
        if given and not path:
            raise ValidationError("Name a file or a folder.")
        return path

    def clean_host(self) -> str:
        given: str = self.cleaned_data["host"]
        return found[1] if (found := _HOST_IN_URL.match(given)) else given.removeprefix("*.")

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
