from django.urls import path

from frontend.api import decisions as decisions_api
from frontend.api import secrets as secrets_api
from frontend.api import trail as trail_api
from frontend.pages import decisions, secrets, timeline, trail

pages = [
    path("decisions/volume", decisions.volume, name="volume"),
    path("decisions/export.<slug:ending>", decisions.export, name="export-decisions"),
    path("secrets/lookup", secrets.lookup, name="secret-lookup"),
    path("search", secrets.search, name="search"),
    path("timeline", timeline.timeline, name="timeline"),
    path("changes", decisions.changes, name="changes"),
    path("changes/<uuid:id>", decisions.change, name="change"),
    path("changes/export.<slug:ending>", decisions.export_changes, name="export-changes"),
    path("trail", trail.overview, name="trail"),
    path("trail/verification", trail.verify, name="verify-trail"),
    path("trail/export.<slug:ending>", trail.export, name="export-trail"),
    path("trail/destinations/<uuid:id>", trail.destination, name="destination"),
]
api = [
    path("decisions/export.<slug:ending>", trail_api.DecisionExport.as_view()),
    path("secrets/lookup", secrets_api.SecretLookup.as_view()),
    path("changes", decisions_api.ChangeList.as_view()),
    path("changes/<uuid:id>", decisions_api.ChangeDetail.as_view()),
    path("changes/export.<slug:ending>", trail_api.ChangeExport.as_view()),
    path("trail", trail_api.Status.as_view()),
    path("trail/settings", trail_api.Settings.as_view()),
    path("trail/verification", trail_api.Verifying.as_view()),
    path("trail/feed", trail_api.Feed.as_view()),
    path("trail/export.<slug:ending>", trail_api.WholeExport.as_view()),
    path("trail/destinations", trail_api.DestinationList.as_view()),
    path("trail/destinations/<uuid:id>", trail_api.DestinationDetail.as_view()),
]
