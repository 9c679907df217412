from django.urls import include, path

from frontend.pages import decisions, home, teams, tokens
from frontend.routes import holds, people, sessions, trail

in_org = [
    path("decisions", decisions.listing, name="decisions"),
    path("decisions/<uuid:id>", decisions.detail, name="decision"),
    path("teams", teams.listing, name="teams"),
    path("teams/<slug:team>", teams.detail, name="team"),
    *holds.pages,
    *people.pages,
    *sessions.pages,
    *trail.pages,
    path("tokens", tokens.listing, name="tokens"),
    path("tokens/<uuid:id>/revoke", tokens.revoke, name="revoke-token"),
]
urlpatterns = [
    path("", home.home, name="home"),
    path("orgs/<slug:org>", home.organization, name="organization"),
    path("orgs/<slug:org>/", include(in_org)),
    *people.site,
    path("api/v1/", include("frontend.api.urls")),
]
