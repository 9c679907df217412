from allauth.account import views as account
from django.urls import include, path

from frontend import accounts
from frontend.pages import decisions, home, teams, tokens
from frontend.routes import holds, sessions, trail

in_org = [
    path("decisions", decisions.listing, name="decisions"),
    path("decisions/<uuid:id>", decisions.detail, name="decision"),
    path("teams", teams.listing, name="teams"),
    path("teams/<slug:team>", teams.detail, name="team"),
    *holds.pages,
    *sessions.pages,
    *trail.pages,
    path("tokens", tokens.listing, name="tokens"),
    path("tokens/<uuid:id>/revoke", tokens.revoke, name="revoke-token"),
]
urlpatterns = [
    path("", home.home, name="home"),
    path("orgs/<slug:org>", home.organization, name="organization"),
    path("orgs/<slug:org>/", include(in_org)),
    path("sign-in", account.login, name="account_login"),
    path("sign-in/<str:secret>", accounts.follow_link, name="sign-in-link"),
    path("sign-out", account.logout, name="account_logout"),
    path("account/inactive", account.account_inactive, name="account_inactive"),
    path("account/password", account.password_change, name="account_change_password"),
    path("account/password/new", account.password_set, name="account_set_password"),
    path("api/v1/", include("frontend.api.urls")),
]
