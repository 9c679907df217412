from django.urls import path

from frontend.api import overview as overview_api
from frontend.api import teams as teams_api
from frontend.pages import demo, overview, reference, signed_in, teams

front_page = path("orgs/<slug:org>", overview.overview, name="organization")
pages = [
    path("api-reference", reference.in_organization, name="api-reference"),
    path("checklist", overview.set_checklist, name="checklist"),
    path("demo/remove", demo.remove, name="remove-demo"),
    path("signed-in", signed_in.check, name="signed-in"),
    path("teams", teams.listing, name="teams"),
    path("new-team", teams.new, name="new-team"),
    path("teams/<slug:team>", teams.detail, name="team"),
    path("teams/<slug:team>/rules", teams.rules, name="team-rules"),
]
api = [
    path("overview", overview_api.Overview.as_view()),
    path("checklist", overview_api.Checklist.as_view()),
    path("teams", teams_api.TeamList.as_view()),
    path("team-changes", teams_api.TeamChanges.as_view()),
    path("teams/<slug:team>", teams_api.TeamDetail.as_view()),
    path("teams/<slug:team>/rules", teams_api.TeamRules.as_view()),
    path("teams/<slug:team>/rules/<str:rule>", teams_api.TeamRuleSwitch.as_view()),
]
