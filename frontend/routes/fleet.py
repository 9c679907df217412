from django.urls import URLPattern, path

from frontend.api import devices as devices_api
from frontend.api import fleet as fleet_api
from frontend.pages import connect, coverage, devices

pages: list[URLPattern] = [
    path("connect", connect.page, name="connect"),
    path("connect/<slug:client>", connect.managed_file, name="managed-settings"),
    path("coverage", coverage.listing, name="coverage"),
]
api: list[URLPattern] = [
    path("connect", fleet_api.Rollout.as_view()),
    path("coverage", fleet_api.CoverageList.as_view()),
]
#: These routes lie outside any organization.
site_pages: list[URLPattern] = [
    path("connect.py", connect.script, name="connect-script"),
    path("ca.pem", connect.authority, name="authority"),
    path("device", devices.page, name="device"),
]
site_api: list[URLPattern] = [
    path("connection", devices_api.ConnectionView.as_view()),
    path("device-codes", devices_api.DeviceCodes.as_view()),
    path("device-codes/claim", devices_api.Claim.as_view()),
]
