"""One shape for every error: `error` is a code, `detail` a sentence, `fields` what was wrong."""

import json
import logging
from http import HTTPStatus
from typing import Any

from django.core.exceptions import ValidationError as DjangoValidationError
from django.http import HttpRequest, HttpResponse
from rest_framework.exceptions import ParseError, ValidationError
from rest_framework.response import Response
from rest_framework.serializers import as_serializer_error
from rest_framework.views import exception_handler

from approvals.health import database
from approvals.holds.common import AlreadyDecided
from frontend.pages.headers import View

log = logging.getLogger(__name__)

_NOT_FOUND = {"error": "not_found", "detail": "Not found."}


def handle(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, DjangoValidationError | ValidationError):
        fields = {name: _messages(found) for name, found in as_serializer_error(error).items()}
        detail = " ".join(
            text if name == "non_field_errors" else f"{name}: {text}"
            for name, texts in fields.items()
            for text in texts
        )
        return Response({"error": "invalid", "detail": detail, "fields": fields}, status=400)
    if isinstance(error, RecursionError):
        error = ParseError("The body is nested too deeply.")
    if isinstance(error, AlreadyDecided):
        return Response({"error": "conflict", "detail": str(error)}, status=409)
    if detail := database.diagnose(error):
        log.error("An API request could not use the database: %s", error)
        return Response({"error": "unavailable", "detail": detail}, status=503)
    response = exception_handler(error, context)
    if response is not None:
        text = response.data["detail"]
        missing = response.status_code == 404
        response.data = _NOT_FOUND if missing else {"error": text.code, "detail": text}
    return response


def _messages(found: Any) -> list[str]:
    if isinstance(found, dict | list):
        items = found.values() if isinstance(found, dict) else found
        return [text for item in items for text in _messages(item)]
    return [str(found)]


def one_error_shape(get_response: View) -> View:
    """For what fails before or around an API view: an unknown route or host, or a crash."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if (
            response.status_code >= 400
            and f"{request.path}/".startswith("/api/")
            and response.get("Content-Type") != "application/json"
        ):
            phrase = HTTPStatus(response.status_code).phrase.capitalize()
            body = {"error": phrase.lower().replace(" ", "_"), "detail": f"{phrase}."}
            response.content = json.dumps(body)
            response["Content-Type"] = "application/json"
        return response

    return middleware
