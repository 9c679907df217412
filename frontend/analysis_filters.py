"""Filters for findings and session reviews, shared by their pages and the API."""

from django_filters import CharFilter, ChoiceFilter, FilterSet

from audit.models import Finding
from frontend.filters import FindingFilter


class TriageFilter(FindingFilter):
    state = ChoiceFilter(choices=Finding.State.choices, empty_label="any")
    person = CharFilter(lookup_expr="iexact")


class ReviewFilter(FilterSet):  # type: ignore[misc]
    session = CharFilter(strip=False)
    team = CharFilter()
    person = CharFilter(lookup_expr="iexact")
