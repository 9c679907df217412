from django.urls import include, path, re_path

from frontend.pages import decisions, errors, home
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
from frontend.scim.endpoint import endpoint as scim

in_org = [
    path("decisions", decisions.listing, name="decisions"),
    path("decisions/<uuid:id>", decisions.detail, name="decision"),
    *overview.pages,
    *fleet.pages,
    *holds.pages,
    *people.pages,
    *erasures.pages,
    *policies.pages,
    *sessions.pages,
    *trail.pages,
    *tokens.pages,
]
urlpatterns = [
    path("", home.home, name="home"),
    overview.front_page,
    path("orgs/<slug:org>/", include(in_org)),
    *people.site,
    *fleet.site_pages,
    path("api/v1/", include("frontend.api.urls")),
    re_path(r"^scim/v2/(?P<org>[-\w]+)(?P<path>/.*)?$", scim),
]
handler500 = errors.server_error
