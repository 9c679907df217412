"""Filters that the pages and the API share. They live in the URL."""

from django.db.models import Q, QuerySet
from django_filters import CharFilter, ChoiceFilter, FilterSet

from audit.models import Finding, Record
from policies.engine.verdicts import Outcome


class DecisionFilter(FilterSet):  # type: ignore[misc]
    q = CharFilter(method="search", label="Search")
    verdict = ChoiceFilter(
        choices=[(outcome.value, outcome.value) for outcome in Outcome], empty_label="any"
    )
    session = CharFilter(strip=False)
    team = CharFilter()
    person = CharFilter(lookup_expr="iexact")
    event = CharFilter()
    tool = CharFilter()
    rule = CharFilter()

    def search(self, records: QuerySet[Record], _: str, text: str) -> QuerySet[Record]:
        return records.filter(
            Q(payload__summary__icontains=text)
            | Q(payload__body__icontains=text)
            | Q(tool__iexact=text)
            | Q(session=text)
        )


class FindingFilter(FilterSet):  # type: ignore[misc]
    session = CharFilter(strip=False)
    rule = CharFilter()
    team = CharFilter()
    severity = ChoiceFilter(choices=Finding.Severity.choices, empty_label="any")
