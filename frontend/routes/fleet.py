from django.urls import URLPattern, path

from frontend.api import devices as devices_api
from frontend.api import fleet as fleet_api
from frontend.api import jobs as jobs_api
from frontend.api import machines as machines_api
from frontend.pages import connect, coverage, devices, machines, trust_rules

pages: list[URLPattern] = [
    path("connect", connect.page, name="connect"),
    path("connect/<slug:client>", connect.managed_file, name="managed-settings"),
    path("coverage", coverage.listing, name="coverage"),
    path("machines", machines.listing, name="machines"),
    path("machines/<uuid:id>/revoke", machines.revoke, name="revoke-machine"),
    path("trust-rules", trust_rules.listing, name="trust-rules"),
    path("trust-rules/<uuid:id>/remove", trust_rules.remove, name="remove-trust-rule"),
]
api: list[URLPattern] = [
    path("connect", fleet_api.Rollout.as_view()),
    path("coverage", fleet_api.CoverageList.as_view()),
    path("machines", machines_api.MachineList.as_view()),
    path("machines/<uuid:id>", machines_api.MachineDetail.as_view()),
    path("trust-rules", jobs_api.TrustRuleList.as_view()),
    path("trust-rules/<uuid:id>", jobs_api.TrustRuleDetail.as_view()),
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
    path("enrolments", machines_api.Enrolments.as_view()),
    path("job-tokens", jobs_api.JobTokens.as_view()),
]
