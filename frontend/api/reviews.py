from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.generics import ListAPIView

from approvals.analysis.models import SessionLog
from approvals.analysis.review import reviews_for
from frontend.api.base import AUDITED, OrgView
from frontend.queries.lists import ReviewFilter


class SessionReviewSerializer(serializers.ModelSerializer[SessionLog]):
    class Meta:
        model = SessionLog
        fields = (
            *("id", "session", "team", "person", "workspace"),
            *("started_at", "last_at", "closed_at", "totals", "candidates"),
        )


class ReviewList(OrgView, ListAPIView[SessionLog]):
    scopes = AUDITED
    queryset = SessionLog.objects.none()
    serializer_class = SessionReviewSerializer
    filterset_class = ReviewFilter

    def get_queryset(self) -> QuerySet[SessionLog]:
        return reviews_for(self.member)
