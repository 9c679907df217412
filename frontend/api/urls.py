from django.urls import include, path, re_path
from drf_spectacular.renderers import OpenApiJsonRenderer2, OpenApiYamlRenderer
from drf_spectacular.views import SpectacularAPIView

from frontend.api import decisions, errors, findings, teams, tokens
from frontend.routes import holds, people, sessions, trail

in_org = [
    path("teams", teams.TeamList.as_view()),
    path("teams/<slug:team>", teams.TeamDetail.as_view()),
    path("decisions", decisions.DecisionList.as_view()),
    path("decisions/<uuid:id>", decisions.DecisionDetail.as_view()),
    path("findings", findings.FindingList.as_view()),
    path("findings/<uuid:id>", findings.FindingDetail.as_view()),
    *holds.api,
    *people.api,
    *sessions.api,
    *trail.api,
    path("tokens", tokens.TokenList.as_view()),
    path("tokens/<uuid:id>", tokens.TokenDetail.as_view()),
]
schema = SpectacularAPIView.as_view(renderer_classes=[OpenApiJsonRenderer2, OpenApiYamlRenderer])
urlpatterns = [
    path("orgs/<slug:org>/", include(in_org)),
    path("schema", schema),
    re_path("", errors.no_such_route),
]
