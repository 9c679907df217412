import sys

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string

from approvals.health.database import diagnose


def server_error(request: HttpRequest) -> HttpResponse:
    """Render without the request, whose user and messages would need the database."""
    diagnosis = diagnose(sys.exception())
    page = render_to_string("500.html", {"diagnosis": diagnosis})
    return HttpResponse(page, status=503 if diagnosis else 500)
