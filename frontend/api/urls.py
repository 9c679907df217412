from django.urls import include, path

from frontend.api import decisions, findings
from frontend.api.policy_files import PolicySchema
from frontend.api.schema import Schema
from frontend.pages import reference
from frontend.routes import (
    erasures,
    fleet,
    holds,
    overview,
    people,
    policies,
    sessions,
    tokens,
    trail,
)

in_org = [
    *overview.api,
    path("decisions", decisions.DecisionList.as_view()),
    path("decisions/<uuid:id>", decisions.DecisionDetail.as_view()),
    path("findings", findings.FindingList.as_view()),
    path("findings/<uuid:id>", findings.FindingDetail.as_view()),
    *fleet.api,
    *holds.api,
    *people.api,
    *erasures.api,
    *policies.api,
    *sessions.api,
    *trail.api,
    *tokens.api,
]
urlpatterns = [
    path("orgs/<slug:org>/", include(in_org)),
    *fleet.site_api,
    path("schema", Schema.as_view(), name="api-schema"),
    path("policy-schema.json", PolicySchema.as_view()),
    path("reference", reference.public),
]
