from django.urls import path

from frontend.api import erasures as erasures_api
from frontend.pages import erasures

pages = [
    path("people/former", erasures.former, name="former-people"),
    path("people/erasures", erasures.listing, name="erasures"),
    path("people/<uuid:id>/erase", erasures.person, name="erase-person"),
    path("decisions/<uuid:id>/erase", erasures.record, {"kind": "hook"}, name="erase-decision"),
    path("changes/<uuid:id>/erase", erasures.record, {"kind": "change"}, name="erase-change"),
]
api = [
    path("people/former", erasures_api.FormerPeople.as_view()),
    path("people/<uuid:id>/erase", erasures_api.ErasePerson.as_view()),
    path("decisions/<uuid:id>/erase", erasures_api.EraseDecision.as_view()),
    path("changes/<uuid:id>/erase", erasures_api.EraseChange.as_view()),
    path("erasures", erasures_api.ErasureList.as_view()),
    path("erasures/<uuid:id>", erasures_api.ErasureDetail.as_view()),
]
