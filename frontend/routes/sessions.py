from django.urls import URLPattern, path

from frontend.api import mcp as mcp_api
from frontend.api import reviews as reviews_api
from frontend.api import tables
from frontend.pages import findings, mcp, reviews

pages: list[URLPattern] = [
    path("findings", findings.listing, name="findings"),
    path("findings/export.csv", findings.export, name="export-findings"),
    path("findings/<uuid:id>", findings.detail, name="finding"),
    path("mcp-servers", mcp.listing, name="mcp-servers"),
    path("mcp-servers/<uuid:id>", mcp.detail, name="mcp-server"),
    path("mcp-servers/<uuid:id>/reconnect", mcp.reconnect, name="reconnect-mcp-server"),
    path("mcp-servers/<uuid:id>/remove", mcp.remove, name="remove-mcp-server"),
    path("reviews", reviews.listing, name="reviews"),
]
api: list[URLPattern] = [
    path("findings/export.csv", tables.FindingTable.as_view()),
    path("mcp-servers", mcp_api.ServerList.as_view()),
    path("mcp-servers/<uuid:id>", mcp_api.ServerDetail.as_view()),
    path("mcp-servers/<uuid:id>/reconnect", mcp_api.Reconnect.as_view()),
    path("reviews", reviews_api.ReviewList.as_view()),
]
