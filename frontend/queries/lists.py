"""The filters of every list but the trail's. A list's page, API route and CSV share them."""

import json
from typing import Any

from django.db.models import QuerySet
from django_filters import BooleanFilter, CharFilter, ChoiceFilter, DateTimeFilter, FilterSet

from approvals.holds.models import Approval, Report, RuleException
from audit.models import Finding
from frontend.queries.parameters import FlagField, UtcDateTimeField, cleaned
from policies.tenants.models import Role


class Flag(BooleanFilter):  # type: ignore[misc]
    field_class = FlagField


class Time(DateTimeFilter):  # type: ignore[misc]
    field_class = UtcDateTimeField


class Name(CharFilter):  # type: ignore[misc]
    """The whole name in any letter case, or else every name that holds the text."""

    def filter(self, qs: QuerySet[Any], value: str) -> QuerySet[Any]:
        if not value:
            return qs
        whole = qs.filter(**{f"{self.field_name}__iexact": value})
        if is_address(value) or whole.exists():
            return whole
        return qs.filter(**{f"{self.field_name}__icontains": value})


def is_address(text: str) -> bool:
    """A whole address never stands for a longer one: dev@example.com is not webdev@example.com."""
    name, _, domain = text.partition("@")
    return bool(name) and "." in domain.strip(".")


class ListFilter(FilterSet):  # type: ignore[misc]
    @property
    def chosen(self) -> dict[str, Any]:
        """The filters that were given. One that is not valid raises."""
        given = cleaned(self.form).items()
        return {name: value for name, value in given if value not in ("", None)}

    @property
    def rows(self) -> QuerySet[Any]:
        rows: QuerySet[Any] = self.qs if self.chosen else self.queryset
        return rows


class InboxFilter(ListFilter):
    rule = CharFilter()
    team = CharFilter("team__slug", "iexact")
    since = Time("created_at", "gte")
    until = Time("created_at", "lt")


class ApprovalFilter(InboxFilter):
    state = ChoiceFilter(choices=Approval.State.choices)
    session = CharFilter(strip=False)
    held_by = CharFilter(method="_held_by", help_text="Any rule that held it, not only the first.")
    tool = Name()
    person = Name("person__email")

    def _held_by(self, approvals: QuerySet[Approval], _: str, rule: str) -> QuerySet[Approval]:
        # SQLite cannot look into a JSON list, but both databases write its text alike.
        return approvals.filter(demands__icontains=f'"rule": {json.dumps(rule)}')


class ExceptionFilter(InboxFilter):
    state = ChoiceFilter(choices=RuleException.State.choices)
    not_state = ChoiceFilter("state", choices=RuleException.State.choices, exclude=True)
    person = Name("requester__email")


class ReportFilter(InboxFilter):
    state = ChoiceFilter(choices=Report.State.choices)
    not_state = ChoiceFilter("state", choices=Report.State.choices, exclude=True)
    person = Name("reporter__email")


class FreezeFilter(ListFilter):
    active = Flag("lifted_at", "isnull")


class FindingFilter(ListFilter):
    state = ChoiceFilter(choices=Finding.State.choices, empty_label="any")
    severity = ChoiceFilter(choices=Finding.Severity.choices, empty_label="any")
    session = CharFilter(strip=False)
    rule = CharFilter()
    team = CharFilter(lookup_expr="iexact")
    since = Time("at", "gte")
    until = Time("at", "lt")
    person = Name()


class ReviewFilter(ListFilter):
    session = CharFilter(strip=False)
    team = CharFilter(lookup_expr="iexact")
    since = Time("last_at", "gte")
    until = Time("started_at", "lt")
    person = Name()


class PeopleFilter(ListFilter):
    q = CharFilter("user__email", "icontains", max_length=254, help_text="Part of the address.")
    team = CharFilter("team__slug", "iexact")
    role = ChoiceFilter(choices=Role.choices, help_text="Across the whole organization.")
